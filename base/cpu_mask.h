/* For sched_setaffinity, on machines with more CPUs than a cpu_set_t holds. */
#ifndef CPU_MASK_H
#define CPU_MASK_H

#include <sched.h>

enum { MOST_CPUS = 8192 };

struct cpu_mask {
    cpu_set_t words[MOST_CPUS / CPU_SETSIZE];
};

#endif
