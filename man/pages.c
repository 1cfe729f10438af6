/* A command's man page. The frame has the sections that only dramstat(1) has. */
#include "describe.h"

static void add_roff(struct text *text, const char *words, size_t length)
{
    text_add(text, "\\&");
    for (const char *end = words + length; words < end; words++) {
        const char *escaped = *words == '\\'   ? "\\e"
                              : *words == '-'  ? "\\-"
                              : *words == '\'' ? "\\(aq"
                              : *words == '`'  ? "\\(ga"
                                               : NULL;
        text_bytes(text, escaped ?: words, escaped ? strlen(escaped) : 1);
    }
}

static void add_words(struct text *text, const char *before, const char *words, const char *after)
{
    text_add(text, before);
    add_roff(text, words, strlen(words));
    text_add(text, after);
}

static void add_options(struct text *text, const struct command *command)
{
    const struct flag *flags[MAX_FLAGS];
    char choices[128];

    text_add(text, ".SH OPTIONS\n");
    command_flags(command, flags);
    for (const struct flag **flag = flags; *flag; flag++) {
        text_add(text, ".TP\n");
        if ((*flag)->letter)
            text_format(text, "\\fB\\-%c\\fR, ", (*flag)->letter);
        add_words(text, "\\fB\\-\\-", (*flag)->name, "\\fR");
        if ((*flag)->value)
            add_words(text, " \\fI", (*flag)->value, "\\fR");
        add_words(text, "\n", (*flag)->help, "");
        if (command_choices(command, *flag, ", ", choices, sizeof choices))
            add_words(text, ": ", choices, "");
        text_char(text, '\n');
    }
}

/* Lines that the help indents are laid out already; the others are prose. */
static void add_details(struct text *text, const char *details, const char *end)
{
    for (const char *line = details, *next; line < end; line = next + 1) {
        bool is_laid_out = *line == ' ';

        next = strchrnul(line, '\n');
        if (next == line) {
            text_add(text, ".PP\n");
            continue;
        }
        line += is_laid_out ? MIN(strspn(line, " "), 2) : 0;
        text_add(text, is_laid_out ? ".EX\n" : "");
        add_roff(text, line, next - line);
        text_add(text, is_laid_out ? "\n.EE\n" : "\n");
    }
}

void describe_page(struct text *text, const struct command *command, const char *frame)
{
    const char heading[] = "Examples:\n", *details = command->details ?: "";
    const char *examples = strstr(details, heading), *dash = *command->name ? "\\-" : "";
    const struct command *other;

    text_format(text, ".TH dramstat%s%s 1 \"\" \"dramstat %s\"\n.nh\n.ad l\n", dash, command->name,
                dramstat_version());
    text_format(text, ".SH NAME\ndramstat%s%s", dash, command->name);
    add_words(text, " \\- ", command->summary, "\n");
    text_format(text, ".SH SYNOPSIS\n.B dramstat %s\n", command->name);
    add_words(text, "", command->synopsis, "\n.SH DESCRIPTION\n");
    add_words(text, "", command->summary, "\n.PP\n");
    add_details(text, details, examples ?: strchr(details, '\0'));
    add_options(text, command);
    if (examples) {
        text_add(text, ".SH EXAMPLES\n");
        add_details(text, examples + strlen(heading), strchr(examples, '\0'));
    }
    if (*command->name) {
        text_add(text, ".SH SEE ALSO\n.BR dramstat (1),\n.BR libdramstat (3)\n");
        return;
    }
    text_add(text, ".SH COMMANDS\n");
    for (size_t i = 1; (other = command_at(i)); i++) {
        text_format(text, ".TP\n.BR dramstat\\-%s (1)\n", other->name);
        add_words(text, "", other->summary, "\n");
    }
    text_format(text, "%s\n", frame);
}
