#include "messages.h"
#include "call.h"
#include "files.h"
#include "output/text.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char latest_notice[1024];

/* Wrapped for a person; whole lines for a log, where they are searched. */
static void say(const char *message, bool may_wrap)
{
    AUTO_FREE struct text text = {0};
    const char prefix[] = "dramstat: ";

    text_add(&text, prefix);
    text_wrapped(&text, message, sizeof prefix - 1,
                 may_wrap && isatty(STDERR_FILENO) ? LINE_WIDTH : SIZE_MAX);
    write_all(STDERR_FILENO, text.items, text.count);
}

void notice(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(latest_notice, sizeof latest_notice, format, arguments);
    va_end(arguments);
    say(latest_notice, true);
}

bool was_noticed(const char *words)
{
    return strstr(latest_notice, words);
}

void log_to_stderr(void *context, enum dramstat_log_level level, const char *message)
{
    (void)context;
    if (level == DRAMSTAT_TRACE)
        say(message, false);
    else if (!was_noticed(message))
        notice("%s", message);
}

int report_error(const struct dramstat_error *error)
{
    if (error->code == -EPIPE)
        return EXIT_SUCCESS;
    notice("%s%s%s", error->message, *error->remedy ? "\n" : "", error->remedy);
    return error->code == -EINVAL ? EXIT_WRONG_CALL : EXIT_FAILURE;
}
