/* The tables that dramstat.bash works from. */
#include "../man/describe.h"

static void add_command(struct text *text, const struct command *command)
{
    const struct flag *flags[MAX_FLAGS];
    char choices[128];

    command_flags(command, flags);
    text_format(text, "    '%s')\n        operands='%s'\n        options=(\n", command->name,
                command->max_operands ? command->synopsis : "");
    for (const struct flag **each = flags; *each; each++) {
        const struct flag *flag = *each;
        const char *value = command_choices(command, flag, " ", choices, sizeof choices)
                                ? choices
                                : flag->value ?: "";

        text_format(text, "            [--%s]='%s'", flag->name, value);
        if (flag->letter)
            text_format(text, " [-%c]='%s'", flag->letter, value);
        text_char(text, '\n');
    }
    text_add(text, "        )\n        ;;\n");
}

void describe_for_bash(struct text *text, const char *frame)
{
    const struct command *command;

    text_format(text, "%s\n\n_dramstat_tables() {\n    commands='", frame);
    for (size_t i = 1; (command = command_at(i)); i++)
        text_format(text, "%s ", command->name);
    text_add(text, "help'\n    case $1 in\n");
    for (size_t i = 0; (command = command_at(i)); i++)
        add_command(text, command);
    text_add(text, "    esac\n}\n");
}
