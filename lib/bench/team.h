/* Pinned threads that start together. */
#ifndef TEAM_H
#define TEAM_H

#include "error.h"
#include "ids.h"

struct team {
    const int *cpus;
    size_t count;
    /* `start_ns` is the same for all members. */
    void (*work)(void *context, size_t member, int64_t start_ns);
    void *context;
};

/* Returns when all have ended. Either all members work, or none does. */
int team_run(const struct team *team, struct dramstat_error *error);

/* The CPUs that the calling thread may run on. */
int allowed_cpus(struct ids *cpus, struct dramstat_error *error);

#endif
