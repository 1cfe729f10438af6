/* The tables that dramstat.zsh works from. */
#include "../man/describe.h"

/* Inside single quotes, and inside the brackets of an _arguments specification. */
static void add_description(struct text *text, const char *words)
{
    for (; *words; words++) {
        text_add(text, *words == '\'' ? "'\\'" : strchr("[]:\\", *words) ? "\\" : "");
        text_char(text, *words);
    }
}

static void add_flag(struct text *text, const struct command *command, const struct flag *flag)
{
    char choices[128];

    text_add(text, "            '*'");
    if (flag->letter)
        text_format(text, "{-%c%s,", flag->letter, flag->value ? "+" : "");
    text_format(text, "--%s%s%s'[", flag->name, flag->value ? "=" : "", flag->letter ? "}" : "");
    add_description(text, flag->help);
    text_char(text, ']');
    if (flag->value) {
        text_char(text, ':');
        add_description(text, flag->value);
        if (command_choices(command, flag, " ", choices, sizeof choices))
            text_format(text, ":(%s)", choices);
        else
            text_format(text, ":{_dramstat_value \"%s\"}", flag->value);
    }
    text_add(text, "'\n");
}

void describe_for_zsh(struct text *text, const char *frame)
{
    const struct flag *flags[MAX_FLAGS];
    const struct command *command;

    text_format(text, "%s\n\n_dramstat_tables() {\n    subcommands=(\n", frame);
    for (size_t i = 1; (command = command_at(i)); i++) {
        text_format(text, "        '%s:", command->name);
        add_description(text, command->summary);
        text_add(text, "'\n");
    }
    text_add(text, "    )\n    case $1 in\n");
    for (size_t i = 0; (command = command_at(i)); i++) {
        text_format(text, "    '%s')\n        operands='%s'\n        specs=(\n", command->name,
                    command->max_operands ? command->synopsis : "");
        command_flags(command, flags);
        for (const struct flag **flag = flags; *flag; flag++)
            add_flag(text, command, *flag);
        text_add(text, "        )\n        ;;\n");
    }
    text_add(text, "    esac\n}\n\n_dramstat \"$@\"\n");
}
