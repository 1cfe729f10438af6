#include "checks.h"

int check_direct(struct call *call, struct text *found, struct dramstat_error *error)
{
    int result = check_traffic(call, DRAMSTAT_DIRECT, found, error);

    /* That is no fault, so there is nothing to mend. */
    if (result == -EADDRINUSE)
        return fail(error, EADDRINUSE,
                    "not needed: the kernel's intel_uncore driver has the registers");
    return result;
}
