/* Readings over time, for the views that show more than one interval. Time is cut into a fixed
 * number of slots, so memory does not grow with it. */
#ifndef HISTORY_H
#define HISTORY_H

#include "output.h"

/* What a series had in one slot, or in several. Its levels are those of reading_level(). */
struct slot {
    float integral, seconds; /* of the time that had a value */
    float highest;
    enum dramstat_status status; /* the worst that had a value */
};

/* The rows that make a sum. A run gives them at one level: system, socket or channel. */
struct parts {
    unsigned known[3], most_taken[3]; /* by level: in all, and in the fullest interval */
    unsigned taken, level;            /* in the latest interval */
    bool are_totals;                  /* likewise */
};

/* One metric of one scope. */
struct series {
    struct dramstat_reading latest;
    const char *host;
    const char *reason; /* the latest that was given */
    /* Not a row, but traffic added up: `read`, `write` or `total`, of a socket or of the system. */
    bool is_sum;
    uint64_t count;     /* all its bytes or events so far */
    double gap_seconds; /* all its time without a value */

    uint64_t identity, interval;
    struct series *sums[4];
    struct parts parts;
    struct slot slots[];
};

struct history {
    size_t width; /* in slots */
    /* When it is full, the oldest slot is dropped; or else all become twice as long. */
    bool slides;
    int64_t step_ns; /* of a slot; 0: as long as the first interval */

    ARRAY(struct series *) series; /* in the order of their arrival */
    int64_t origin_ns, grain_ns;   /* where slot 0 begins, and the first step */
    int64_t first, end;            /* the slots in use */
    uint64_t interval;
    size_t next;                      /* the series that the next reading is likely to be of */
    const struct series *last_taken;  /* of the interval that has not ended */
    ARRAY(struct series *) open_sums; /* likewise */
};

/* Intervals may come in any order, but the readings of each must be adjacent. End the last. */
int history_take(struct history *history, const char *host, const struct dramstat_reading *reading,
                 struct dramstat_error *error);
void history_end_interval(struct history *history);
/* Whether some sum never had all its rows in one interval, as when they were not adjacent. */
bool history_is_scattered(const struct history *history);
/* One whole interval. */
int history_add(struct history *history, const char *host, const struct dramstat_reading *readings,
                size_t count, struct dramstat_error *error);
/* Forgets the slots, and keeps the latest readings. */
void history_restart(struct history *history, int64_t step_ns);
void history_free(struct history *history);

/* A sum; DRAMSTAT_NONE is the system's. NULL if there is none. */
const struct series *history_sum(const struct history *history, int socket, const char *metric);

static inline bool is_metric(const struct series *series, const char *metric)
{
    return strcmp(series->latest.metric, metric) == 0;
}

/* Whether the latest interval had it. */
static inline bool is_current(const struct history *history, const struct series *series)
{
    return series->interval == history->interval;
}

/* Bytes or events a second; or a latency, ratio or occupancy as it is. NaN if there is none. */
double reading_level(const struct dramstat_reading *reading);

/* Empty outside the history, and where there is a gap. */
struct slot series_slot(const struct history *history, const struct series *series, int64_t index);
/* All its slots as one. */
struct slot series_whole(const struct history *history, const struct series *series);
/* NaN if it is empty. */
double slot_mean(struct slot slot);
/* Whether at least one interval in it had no value. */
bool slot_has_gap(const struct history *history, struct slot slot);

#endif
