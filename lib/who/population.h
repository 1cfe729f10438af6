/* Processes, or cgroups: which tasks belong to each, and which of them are busy. */
#ifndef POPULATION_H
#define POPULATION_H

#include "who.h"

/* A process or a cgroup that has a row. It stands for all below it that has no row of its own. */
struct subject {
    struct account *account;
    uint64_t birth; /* tells a process from a later one with its pid */
    /* What the latest round of tagging found. */
    unsigned counted, missed;
    bool was_late, is_chosen;
    char holder[NAME_SIZE]; /* the group of another program that has some of its tasks */
    int holder_tid;
};

struct subjects {
    ARRAY_FIELDS(struct subject *);
};

struct member {
    int tid;
    struct subject *subject;
};

struct members {
    ARRAY_FIELDS(struct member);
};

/* Its strings last until the next call on the population. */
struct candidate {
    struct dramstat_scope scope;
    uint64_t birth;
    int64_t busy_ns;
};

struct candidates {
    ARRAY_FIELDS(struct candidate);
};

/* Each kind allocates a struct that begins with this one. */
struct population {
    const struct dramstat_machine *machine;
    /* Tasks come and go without being born or ending, so inheritance is not enough. */
    bool has_moves;
    /* The `index`th that the options name. */
    int (*identify)(struct population *population, const struct dramstat_who_options *options,
                    size_t index, struct candidate *found, struct dramstat_error *error);
    /* All, with the CPU time that each has used since the last call. */
    int (*rank)(struct population *population, struct candidates *candidates);
    /* Unless `is_thorough`, one thread may stand for its process. */
    int (*list)(struct population *population, const struct subjects *subjects, bool is_thorough,
                struct members *members);
    void (*release)(struct population *population);
};

/* NULL when memory has run out. */
struct population *processes_open(const struct dramstat_machine *machine);
struct population *cgroups_open(const struct dramstat_machine *machine);

/* Appends the tasks that a file lists. One that has vanished lists none. */
int members_read(struct members *members, int folder, const char *path, struct subject *subject);
/* Whether it has ended, or is about to. */
bool task_is_ending(const struct dramstat_machine *machine, int tid);

#endif
