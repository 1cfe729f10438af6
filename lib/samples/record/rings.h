/* The open events, and the buffers in which the kernel leaves their records: one for each CPU. */
#ifndef RINGS_H
#define RINGS_H

#include "sampler.h"

struct ring {
    struct perf_event_mmap_page *page;
    const char *data;
    uint64_t head; /* how far it is being drained */
};

struct tap {
    int fd, leader, cpu;
    bool starts_itself; /* at exec */
    bool follows_task;
};

struct rings {
    ARRAY_FIELDS(struct ring);
    size_t size; /* of each one's data: a power of two */
    ARRAY(struct tap) taps;
    size_t living_taps; /* of those that follow a task */
    int epoll;
};

/* Opens every sampler on each of its CPUs, for each thread or, without any, for all; and gives the
 * samplers their ids. Threads that have ended are passed over. */
int rings_open(struct rings *rings, const struct dramstat_machine *machine,
               struct samplers *samplers, const struct ids *threads, struct dramstat_error *error);
int rings_enable(struct rings *rings, struct dramstat_error *error);
/* Returns how many records the kernel had no room for, if it keeps count. */
uint64_t rings_disable(struct rings *rings);
/* Until one is half full, a task ends or a signal comes. */
void rings_wait(struct rings *rings, int64_t ns);
void rings_close(struct rings *rings);

#endif
