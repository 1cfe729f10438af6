/* A group of counters on one unit, as the monitor reads it. */
#ifndef COUNTERS_H
#define COUNTERS_H

#include "sources/box.h"

/* As struct box_source has it; the box's handle is its unit. */
int direct_make_group(struct dramstat_monitor *monitor, const struct box *box,
                      const struct group *model, const struct selector *selectors,
                      bool clock_is_optional, struct group **group, struct dramstat_error *error);

#endif
