/* How a history cuts time into slots. For history.c alone. */
#ifndef HISTORY_SLOTS_H
#define HISTORY_SLOTS_H

#include "history.h"

int64_t slot_index_at(const struct history *history, int64_t time_ns);
/* Slides the slots, or makes them longer, until they hold this interval. */
int slots_make_room(struct history *history, int64_t from_ns, int64_t to_ns,
                    struct dramstat_error *error);
/* Shares the latest reading among the slots that it overlaps. */
void slots_spread(const struct history *history, struct series *series);

#endif
