#include "error.h"
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(struct dramstat_error *error, int code, const char *format, ...)
{
    char message[sizeof error->message];
    va_list arguments;

    if (!error)
        return;
    /* Through a copy, so that a new message can quote the old one. */
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, strlen(message) + 1);
    error->code = -code;
    error->remedy[0] = '\0';
}

void error_remedy(struct dramstat_error *error, const char *format, ...)
{
    va_list arguments;

    if (!error)
        return;
    va_start(arguments, format);
    vsnprintf(error->remedy, sizeof error->remedy, format, arguments);
    va_end(arguments);
}

int options_copy(void *ours, size_t our_size, const void *given, struct dramstat_error *error)
{
    enum { LARGEST = 4096 };
    size_t size;

    memset(ours, 0, our_size);
    if (!given)
        return 0;
    memcpy(&size, given, sizeof size);
    if (size < sizeof size || size > LARGEST)
        return fail(error, EINVAL, "the options' `size` is not set; use DRAMSTAT_OPTIONS()");
    for (size_t i = our_size; i < size; i++)
        if (((const char *)given)[i])
            return fail(error, EINVAL, "an option is set that this version does not have");
    memcpy(ours, given, MIN(size, our_size));
    return 0;
}
