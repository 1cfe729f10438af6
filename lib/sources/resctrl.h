/* The kernel's resctrl file system: what it offers, and its counter files. */
#ifndef RESCTRL_H
#define RESCTRL_H

#include "monitor/group.h"
#include "who/hardware.h"

#define RESCTRL_FOLDER "sys/fs/resctrl"

/* An L3 cache; or with sub-NUMA clustering, one node's part of it. */
struct resctrl_domain {
    char folder[64];
    int id;
};

struct resctrl {
    const struct dramstat_machine *machine;
    int root; /* -1: not open */
    unsigned events;
    int rmids;
    bool is_by_node;
    bool skips_idle; /* a group is Unavailable in a cache where it has not run, or not lately */
    bool assigns_counters; /* a group counts only with one of a few counters in each cache */
    bool is_configurable;  /* what an event counts can be changed */
    ARRAY(struct resctrl_domain) domains;
};

extern const char *const resctrl_events[MBM_EVENTS];

/* Anywhere, as far as can be seen: in another mount namespace too. */
bool resctrl_is_mounted(const struct dramstat_machine *machine);
/* Whether it is mounted where we can use it. */
bool resctrl_is_at_hand(const struct dramstat_machine *machine);
/* Fails with the reason if a mount would not bring monitoring. It changes nothing. */
int resctrl_foresee(const struct dramstat_machine *machine, struct dramstat_error *error);
int resctrl_mount(const struct dramstat_machine *machine, struct dramstat_error *error);

int resctrl_open(struct resctrl *resctrl, const struct dramstat_machine *machine,
                 struct dramstat_error *error);
void resctrl_close(struct resctrl *resctrl);
/* The index of a CPU's domain, or -1. */
int resctrl_domain_of(const struct resctrl *resctrl, int cpu);
/* Fails with what the kernel has to say about the call that has just set errno. */
int resctrl_refusal(const struct resctrl *resctrl, const char *action,
                    struct dramstat_error *error);

/* In the cache that has fewest; INT_MAX unless counters are assigned. */
int resctrl_free_counters(const struct resctrl *resctrl);
/* Leaves a new group with one counter in each cache, for its total. */
int resctrl_assign_counters(const struct resctrl *resctrl, const char *group,
                            struct dramstat_error *error);
/* Whether its total has none in some cache. Its control group's sum then leaves it out. */
bool resctrl_lacks_counters(const struct resctrl *resctrl, const char *group);
/* Whether someone has set the event to count other kinds of traffic than its name says. */
bool resctrl_is_redefined(const struct resctrl *resctrl, enum mbm_event event);

/* The counter files of one group in one domain. */
struct meter {
    const struct resctrl *resctrl;
    const char *group; /* its path below the mount; NULL: the meter is closed */
    const struct resctrl_domain *domain;
    int fds[MBM_EVENTS];
    uint64_t last[MBM_EVENTS];
    const struct flaw *gaps[MBM_EVENTS]; /* why `last` is no baseline */
};

/* Counts from now. `is_new`: the group has counted nothing in this domain that is not wanted. */
int meter_open(struct meter *meter, const struct resctrl *resctrl, const char *group, size_t domain,
               bool is_new, struct dramstat_error *error);
void meter_close(struct meter *meter);
/* The bytes since the last read, or the occupancy now; or else why they are not known. */
const struct flaw *meter_read(struct meter *meter, enum mbm_event event, uint64_t *amount);
/* A counter that has just begun to count says Unavailable once, and a control group's sum then
 * leaves it out in silence. This read takes that word, so that the next one is whole. */
void meter_prime(const struct meter *meter, enum mbm_event event);
/* Forgets what has been counted, and counts from now. */
void meter_rebase(struct meter *meter);

extern const struct flaw counter_fell;

#endif
