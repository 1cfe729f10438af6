/* The monitor from the inside: how groups, rows and chores join it, also while it runs. */
#ifndef MONITOR_H
#define MONITOR_H

#include "files.h"
#include "machine/machine.h"
#include "row.h"

/* Work of a source's own, and its clean-up. Any call may be NULL. */
struct chore {
    void *context;
    void (*run)(void *context); /* from dramstat_poll(), every `period_ns`; if that is 0, once */
    int64_t period_ns;
    void (*after_reads)(void *context); /* each time that all groups have been read */
    void (*release)(void *context);     /* after all groups have been released */
    int64_t due_ns;
};

struct tally_range {
    size_t first, count;
};

struct dramstat_monitor {
    struct dramstat_monitor_options options;
    struct dramstat_machine *machine;
    ARRAY(struct group *) groups;
    ARRAY(struct row *) rows;
    ARRAY(struct chore) chores;
    ARRAY(struct dramstat_counter) counters;
    ARRAY(struct dramstat_reading) readings;
    struct names texts;
    struct region_host *region_host; /* or NULL */

    struct dramstat_snapshot present, last_read;
    ARRAY(struct tally_range) free_tallies;
    uint32_t births;
    double *socket_bytes; /* by source and socket: what moved in the latest step */

    unsigned rounds; /* of the longest rotation */
    uint64_t turn;
    int64_t next_turn_ns, poll_ns, all_read_ns;
    int64_t epoch_ns, epoch_due_ns; /* Unix time at our clock's 0, and when to ask for it again */
    int64_t reads_took_ns;          /* in the latest step */
    int64_t suspended_ns;           /* the machine's time in suspend, as last seen */
    bool is_started, has_retired;
};

/* The monitor owns the group from here on, also on failure. If it runs, the group starts now. */
int monitor_add_group(struct dramstat_monitor *monitor, struct group *group,
                      struct dramstat_error *error);
/* NULL when memory has run out. Readings come in the order of the rows. */
struct row *monitor_add_row(struct dramstat_monitor *monitor, const struct dramstat_reading *shape);
/* On failure the chore is released. */
int monitor_add_chore(struct dramstat_monitor *monitor, struct chore chore,
                      struct dramstat_error *error);
/* A copy that lives as long as the monitor; NULL when memory has run out. */
PRINTF_LIKE(2) const char *monitor_text(struct dramstat_monitor *monitor, const char *format, ...);

/* For a scope that vanishes. The group is read once more and stopped now; both still show in the
 * next dramstat_read(), which frees them: so the row's strings must outlive that. Retire a group
 * only with all its rows. */
void monitor_retire_group(struct dramstat_monitor *monitor, struct group *group);
void monitor_retire_row(struct dramstat_monitor *monitor, struct row *row);

/* To take back a set-up that failed half way. */
struct monitor_mark {
    size_t groups, rows, chores, counters;
};
struct monitor_mark monitor_mark(const struct dramstat_monitor *monitor);
void monitor_roll_back(struct dramstat_monitor *monitor, struct monitor_mark mark);

/* Between the monitor's own files. */
void monitor_free_retired(struct dramstat_monitor *monitor);
int group_start(struct dramstat_monitor *monitor, struct group *group,
                struct dramstat_error *error);
void group_stop(struct group *group);
bool group_is_due(const struct dramstat_monitor *monitor, const struct group *group);
void group_step(struct dramstat_monitor *monitor, struct group *group, int64_t now);
void group_add_flaw(struct dramstat_monitor *monitor, struct group *group, const struct flaw *flaw);
int64_t time_in_suspend(void);
/* Reads every group that counts, and brings `present` up to date. */
void monitor_step(struct dramstat_monitor *monitor);
/* The same for the machine's counters alone, while a program waits at a region's edge. */
void monitor_step_machine(struct dramstat_monitor *monitor);

enum { SOURCE_COUNT = DRAMSTAT_BENCH + 1 };

#endif
