/* The worst status wins. */
#ifndef STATUS_H
#define STATUS_H

#include "dramstat.h"
#include <math.h>

static inline void worsen(struct dramstat_reading *reading, enum dramstat_status status,
                          const char *reason)
{
    if (status <= reading->status)
        return;
    reading->status = status;
    reading->reason = reason;
}

/* The last step in making a reading: with some statuses there is no value. */
static inline void drop_unknown_value(struct dramstat_reading *reading)
{
    if (reading->status < DRAMSTAT_NOT_COUNTED)
        return;
    reading->value = NAN;
    reading->count = 0;
}

#endif
