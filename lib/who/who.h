/* The parts of dramstat_add_who(). A way of counting (CPUs by resctrl, CPUs by MSR, tasks) credits
 * what its counters show to accounts. An account is four rows, whatever counters are behind it. */
#ifndef WHO_H
#define WHO_H

#include "hardware.h"
#include "journal/journal.h"
#include "monitor/monitor.h"

enum { ACCOUNT_ROWS = 4, NAME_SIZE = 64 };

/* A journal's claim: held by whoever writes the registers, and for a moment to mount resctrl. */
#define MONITORING_REGISTERS "the bandwidth-monitoring registers"

struct account {
    struct who *who;
    struct dramstat_scope scope;
    uint64_t amounts[MBM_EVENTS]; /* bytes so far; and the occupancy, summed anew in each update */
    struct group *groups[MBM_EVENTS], *doubts;
    struct row *rows[ACCOUNT_ROWS];
    unsigned held_groups; /* that the monitor has not released yet */
    char name[NAME_SIZE];
    char cgroup[];
};

struct way {
    void *context;
    void (*update)(void *context); /* reads the counters */
    /* Optional: slow work, once the controllers have been read too. It may flag, open and close
     * accounts. `is_reading`: an interval ends here. */
    void (*review)(void *context, bool is_reading);
    void (*release)(void *context);
};

struct who {
    struct dramstat_monitor *monitor;
    const struct dramstat_machine *machine;
    const struct mbm_quirks *quirks;
    enum dramstat_source source;
    unsigned events; /* a bit for each that can be counted */
    bool wants_watcher, is_ready;
    struct journal *journal;
    struct way way;
    ARRAY(struct account *) accounts;
    struct account *other, *everyone; /* `everyone` has no rows */
    int64_t last_reading_ns;
};

/* Each sets `events` and `way`, and calls the two below. */
int cpus_by_resctrl(struct who *who, const struct dramstat_who_options *options,
                    struct dramstat_error *error);
int cpus_by_msr(struct who *who, const struct dramstat_who_options *options,
                struct dramstat_error *error);
int tasks_by_resctrl(struct who *who, const struct dramstat_who_options *options,
                     struct dramstat_error *error);

/* Fails if the kernel or another program is using the registers. */
int msr_check_free(const struct dramstat_machine *machine, struct dramstat_error *error);

int who_open_journal(struct who *who, struct dramstat_error *error);
/* Once `events` is known: opens `other`, `everyone` and the row `unattributed`. */
int who_open_books(struct who *who, struct dramstat_error *error);
/* How many RMIDs may be taken; fails if that is fewer than `needed`. */
int rmid_allowance(int free_rmids, unsigned asked, size_t needed, struct dramstat_error *error);

/* Its rows come before those of `other`. The scope's strings are copied. */
int account_open(struct who *who, struct dramstat_scope scope, struct account **account,
                 struct dramstat_error *error);
int account_open_for_cpu(struct who *who, int cpu, struct account **account,
                         struct dramstat_error *error);
/* One without rows. */
int account_make(struct who *who, struct dramstat_scope scope, struct account **account,
                 struct dramstat_error *error);
/* It shows in the next reading, and is freed after that. */
void account_close(struct account *account);
void account_hide(struct account *account, bool is_hidden);

/* What one counter showed: an amount, or else a gap. `everyone` gets it too. */
void account_credit(struct account *account, enum mbm_event event, uint64_t amount,
                    const struct flaw *gap);
/* A flaw of this account alone, in all its rows, for the present interval. */
void account_flag(struct account *account, const struct flaw *flaw);

extern const struct flaw cpu_came_online, cpu_was_reset;

#endif
