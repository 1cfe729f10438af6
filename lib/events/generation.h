/* What is known about a CPU generation. Each has a data file in tables/. */
#ifndef GENERATION_H
#define GENERATION_H

#include "machine/machine.h"

/* Events below are lists of terms, as pmu_encode() takes them. */

enum { MAX_SUMMANDS = 2, MAX_QUEUES = 2, MAX_CONTROLLERS = 3, MAX_MODEL_RANGES = 12 };

struct summand {
    const char *event;
    int bytes; /* 0: the event is an alias, whose scale says */
};

/* Events for `--detail`; NULL where the CPU has none. */
struct diagnostics {
    const char *dram_clock;
    const char *activates, *conflicts;
    const char *conflicts_caveat; /* if `conflicts` counts more than that */
    struct queue {
        const char *occupancy, *inserts;
    } queues[MAX_QUEUES];
    int clocks_per_access;
};

/* One way to count a memory controller's traffic. */
struct controller {
    const char *pmu;   /* a pattern */
    unsigned counters; /* general ones in each instance; 0 if its events run free */
    struct summand read[MAX_SUMMANDS], write[MAX_SUMMANDS];
    struct summand total[MAX_SUMMANDS]; /* where it cannot tell the direction */
    const char *clock;                  /* on a counter of its own; stands still without a DIMM */
    const char *const *channels;  /* where one instance serves all: each one's terms, then NULL */
    bool numbered_across_sockets; /* instances belong to one socket each */
    const char *notice;           /* what users should know about these figures */
    const char *estimate;         /* why they are no more than an estimate */
    const struct diagnostics *diagnostics;
};

struct model_range {
    enum vendor vendor;
    int family, first_model, last_model;
    int first_stepping, last_stepping; /* both 0: any */
};

struct generation {
    const char *name; /* as --cpu takes it */
    const char *title;
    struct model_range models[MAX_MODEL_RANGES];
    /* Best first. They see the same traffic, so only the first that the kernel offers is used. */
    const struct controller *controllers[MAX_CONTROLLERS];
    const char *driver;          /* the kernel module that offers them */
    const char *last_level_miss; /* a core event, for the estimate of reads */
};

const struct generation *generation_of(const struct cpu_identity *identity);
int generation_named(const char *name, const struct generation **generation,
                     struct dramstat_error *error);

/* For any CPU: ways that rest on the kernel's aliases alone. Ends with one whose `pmu` is NULL. */
extern const struct controller alias_controllers[];

#endif
