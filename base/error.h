/* Filling in a struct dramstat_error. Each function takes NULL for it. */
#ifndef ERROR_H
#define ERROR_H

#include "dramstat.h"
#include "macros.h"
#include <errno.h>

PRINTF_LIKE(3) void error_set(struct dramstat_error *error, int code, const char *format, ...);
PRINTF_LIKE(2) void error_remedy(struct dramstat_error *error, const char *format, ...);

/* Gives -code. EINVAL is for a wrong call alone: pass the kernel's EINVAL on as another code. */
#define fail(error, code, ...)                                                                     \
    ({                                                                                             \
        int failure = (code);                                                                      \
        error_set(error, failure, __VA_ARGS__);                                                    \
        failure > 0 ? -failure : -EIO;                                                             \
    })

#define fail_memory(error) fail(error, ENOMEM, "out of memory")

/* Leaves the function if the call gives a negative errno; else gives the call's result. */
#define TRY(call)                                                                                  \
    ({                                                                                             \
        typeof(call) outcome = (call);                                                             \
        if (outcome < 0)                                                                           \
            return (int)outcome;                                                                   \
        outcome;                                                                                   \
    })

/* Copies a caller's options, which may be older or newer than ours, over `*ours`. */
#define OPTIONS_COPY(ours, given, error) options_copy(ours, sizeof *(ours), given, error)
int options_copy(void *ours, size_t our_size, const void *given, struct dramstat_error *error);

#endif
