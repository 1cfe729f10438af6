/* The machine's counters, lent to the program's processes, and the edges that these note. */
#ifndef LOAN_H
#define LOAN_H

#include "protocol.h"
#include "sharing.h"

struct loan;

struct noted_edge {
    int process;
    uint32_t kind, region;
    const struct dramstat_snapshot *counters; /* as they were then; valid until the next edge */
};

/* NULL if the counters cannot be lent: they must be perf's, and all count all the time. */
struct loan *loan_open(struct dramstat_monitor *monitor, struct board *board);
void loan_close(struct loan *loan);

/* The first of `fds`, the logbook's, is the caller's to close. */
int loan_add_borrower(struct loan *loan, int process, struct descriptors *fds);
void loan_drop_borrower(struct loan *loan, int process);

/* Empties the logbooks, in the order of the edges. The counters must have been read just before:
 * only that shows whether they have failed meanwhile. */
void loan_take_edges(struct loan *loan, void (*take)(void *context, const struct noted_edge *edge),
                     void *context);

#endif
