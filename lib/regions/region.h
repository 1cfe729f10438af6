/* One region's sums since it was last reported, and their readings. */
#ifndef REGION_H
#define REGION_H

#include "ids.h"
#include "monitor/monitor.h"

/* Why the threads' own events lack a call. */
enum loss { NO_LOSS, ENDED_INSIDE, NO_DESCRIPTORS, NO_COUNTERS };

struct region {
    char *name;
    uint64_t calls, ends;
    int64_t time_ns;    /* with any thread inside */
    int64_t unended_ns; /* the same, of earlier intervals in which no call ended */
    uint64_t stopwatch; /* as it was last read */
    enum loss loss;
    bool has_refused, had_stray_end;

    struct ids processes;          /* that are inside */
    struct dramstat_snapshot mark; /* of the machine's counters: `sum` is settled up to here */
    struct dramstat_snapshot sum;  /* `taken_ns` is the time that the machine's share took */
};

/* It has a share in the monitor's first `tallies` counters; the rows of later ones say so. */
bool region_init(struct region *region, const char *name, size_t tallies);
void region_free(struct region *region);

/* `counters` are as they were at that edge; with NULL, they are read now if need be. */
int region_enter(struct region *region, int process, struct dramstat_monitor *monitor,
                 const struct dramstat_snapshot *counters);
/* Does nothing if that process is not inside. */
void region_leave(struct region *region, int process, struct dramstat_monitor *monitor,
                  const struct dramstat_snapshot *counters);

/* Adds to the monitor's `count` readings, returns their new number, and starts the sums anew. */
size_t region_add_readings(struct region *region, struct dramstat_monitor *monitor, size_t count);

#endif
