/* A series of trials. All threads work without a pause, and the clock cuts their work into windows:
 * so none waits for another, and a slow machine takes no longer than a fast one. */
#ifndef SERIES_H
#define SERIES_H

#include "array.h"
#include "chain.h"
#include "error.h"

enum { MOST_WINDOWS = 64, SMALLEST_SLICE = 16 << 10 };

/* One thread's part. It follows `chain` if there is one, and else runs the kernel. */
struct task {
    int cpu, socket; /* of its memory */
    struct chain *chain;
    char *memory;
    size_t size; /* from SMALLEST_SLICE / 2 */
    double pace; /* bytes a nanosecond; 0: as fast as it can */

    double amounts[MOST_WINDOWS]; /* bytes, or loads */
    uint64_t total;               /* exact, and with what came after the last window */
    double cpu_share;             /* of the time, in which it had its CPU */
    bool is_wrong;
};

struct series {
    ARRAY_FIELDS(struct task);
    const struct instruction_set *set;
    enum kernel kernel;
    const struct shape *shapes[MOST_WINDOWS];
    size_t windows; /* the first is for warming up, and for threads that wake late */
    int64_t window_ns;
    bool is_known_traffic; /* every byte is moved at least once, and no check adds to it */

    int64_t unix_start_ns;
};

/* Fails if a kernel's result is wrong. */
int series_run(struct series *series, struct dramstat_error *error);
/* The bytes that the kernels moved in a window: on one socket, or with DRAMSTAT_NONE on all. */
double series_bytes(const struct series *series, size_t window, int socket);
/* Whether other programs took so much of the CPUs that the figures are too bad. */
bool series_was_disturbed(const struct series *series);

#endif
