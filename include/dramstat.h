/* dramstat: how much DRAM traffic a Linux machine has, who makes it, and where loads wait.
 *
 * Errors. A call that can fail returns a negative errno and, if `error` is not NULL, names the
 * cause there. -EINVAL always means that the caller asked for something wrong; every other code
 * means that the machine could not give it.
 *
 * Options. Each options struct starts with its own size, so that it can grow. Fill it in with
 * DRAMSTAT_OPTIONS(); a field left at zero, or a NULL struct, takes the default. C++ wants the
 * fields in their order.
 *
 * Threads. A handle is used by one thread at a time, but many may share a machine. The library
 * never prints or exits, and installs no signal handler. It starts no thread but a benchmark's, and
 * no process but a `watcher`.
 */
#ifndef DRAMSTAT_H
#define DRAMSTAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#ifdef __cplusplus
/* The same, without warnings about the fields that are left out. */
/* clang-format off */
#define DRAMSTAT_OPTIONS(type, name, ...) \
    _Pragma("GCC diagnostic push") \
    _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") \
    __extension__ struct type name = {.size = sizeof name, __VA_ARGS__}; \
    _Pragma("GCC diagnostic pop") static_assert(true, "")
/* clang-format on */
#endif
#ifndef __cplusplus
#define DRAMSTAT_OPTIONS(type, name, ...) struct type name = {.size = sizeof name, __VA_ARGS__}
#endif

const char *dramstat_version(void);

struct dramstat_error {
    int code;
    char message[320]; /* the cause */
    char remedy[256];  /* what would mend it; may be empty */
};

/* Readings */

#define DRAMSTAT_NONE (-1) /* in a number of a reading's scope: does not apply */

enum dramstat_unit { DRAMSTAT_BYTES, DRAMSTAT_EVENTS, DRAMSTAT_NS, DRAMSTAT_RATIO };

/* From best to worst. From DRAMSTAT_NOT_COUNTED on, a reading has no value. */
enum dramstat_status {
    DRAMSTAT_OK,
    DRAMSTAT_SCALED,
    DRAMSTAT_ESTIMATED,
    DRAMSTAT_NOT_COUNTED,
    DRAMSTAT_UNAVAILABLE,
    DRAMSTAT_INVALID,
};

enum dramstat_source {
    DRAMSTAT_BEST_SOURCE,
    DRAMSTAT_PERF,
    DRAMSTAT_DIRECT,
    DRAMSTAT_RESCTRL,
    DRAMSTAT_MSR,
    DRAMSTAT_CORE,
    DRAMSTAT_PROBE,
    DRAMSTAT_BENCH,
};

enum dramstat_level {
    DRAMSTAT_BY_DEFAULT,
    DRAMSTAT_BY_SYSTEM,
    DRAMSTAT_BY_SOCKET,
    DRAMSTAT_BY_CHANNEL,
    DRAMSTAT_BY_PMU,
    DRAMSTAT_BY_CPU,
    DRAMSTAT_BY_PROCESS,
    DRAMSTAT_BY_CGROUP,
};

/* The names that the formats use; NULL past the last value. */
const char *dramstat_unit_name(enum dramstat_unit unit);
const char *dramstat_status_name(enum dramstat_status status);
const char *dramstat_source_name(enum dramstat_source source);
const char *dramstat_level_name(enum dramstat_level level);

struct dramstat_scope {
    int socket, channel, node, cpu, pid;
    const char *pmu, *cgroup, *region, *name; /* NULL: does not apply */
};

/* clang-format off */
#define DRAMSTAT_WHOLE_SYSTEM {-1, -1, -1, -1, -1, NULL, NULL, NULL, NULL}
/* clang-format on */

struct dramstat_reading {
    int64_t time_ns;     /* end of the interval, since 1970 */
    int64_t duration_ns; /* its measured length */
    const char *metric;
    struct dramstat_scope scope;
    double value;   /* the amount in this interval, not a rate; NaN if there is none */
    uint64_t count; /* for bytes and events, the same amount exactly */
    enum dramstat_unit unit;
    enum dramstat_status status;
    enum dramstat_source source;
    bool vacant;        /* a channel without a DIMM */
    double coverage;    /* the share of the time that it was counted */
    const char *reason; /* from DRAMSTAT_ESTIMATED on */
    double peak;        /* bytes a second that this scope can reach, if known; else 0 */
    uint64_t size;      /* benchmarks: the working set in bytes; else 0 */
    unsigned threads;   /* benchmarks; else 0 */
    unsigned reserved[7];
};

bool dramstat_same_scope(const struct dramstat_scope *a, const struct dramstat_scope *b);

/* The machine */

struct dramstat_machine;

enum dramstat_log_level {
    DRAMSTAT_NOTICE, /* something that the user should hear once */
    DRAMSTAT_TRACE,  /* a system call's arguments, or a register write */
};

struct dramstat_machine_options {
    size_t size;
    const char *root; /* a folder with a captured sys/ and proc/, in place of this machine's */
    const char *cpu;  /* a generation such as "clx", in place of this machine's */
    void (*log)(void *context, enum dramstat_log_level level, const char *message);
    void *log_context;
    bool trace; /* whether `log` gets DRAMSTAT_TRACE too */
};

int dramstat_machine_open(struct dramstat_machine **machine,
                          const struct dramstat_machine_options *options,
                          struct dramstat_error *error);
void dramstat_machine_close(struct dramstat_machine *machine);

struct dramstat_cpu {
    int id, socket, node; /* DRAMSTAT_NONE where the kernel does not say */
};

struct dramstat_machine_info {
    const char *model;      /* as the CPU names itself */
    const char *generation; /* "clx"; NULL if there is no table for it */
    const char *generation_title;
    bool is_guest; /* under a hypervisor */
    bool is_live;  /* neither a capture nor another generation: it can be measured */
    const struct dramstat_cpu *cpus; /* those online, in order */
    const int *sockets, *nodes;
    size_t cpu_count, socket_count, node_count;
};

const struct dramstat_machine_info *dramstat_machine_info(const struct dramstat_machine *machine);

/* What this process may do: perf_event_paranoid, capabilities, seccomp and lockdown, as text. */
void dramstat_machine_rights(const struct dramstat_machine *machine, char *text, size_t size);

/* Writes the files that describe the machine, and none that identify it, to a new tar archive. */
int dramstat_machine_capture(const struct dramstat_machine *machine, const char *path,
                             struct dramstat_error *error);

/* The monitor: open it, add what to measure, start it, then read it as often as you like. */

struct dramstat_monitor;

struct dramstat_monitor_options {
    size_t size;
    struct dramstat_machine *machine; /* must outlive the monitor; default: this machine */
    int64_t interval_ns;              /* how often you will read, so that a rotation fits in it */
    int64_t dwell_ns; /* how long each round of a rotation counts, if that is to be fixed */
    bool watcher; /* a source that changes the machine starts a process to undo that after a kill */
};

int dramstat_open(struct dramstat_monitor **monitor, const struct dramstat_monitor_options *options,
                  struct dramstat_error *error);
void dramstat_close(struct dramstat_monitor *monitor);

struct dramstat_traffic_options {
    size_t size;
    enum dramstat_level by;      /* system, socket (default) or channel */
    enum dramstat_source source; /* insist on this one, and do not step down */
    bool detail;                 /* add queue latency, row shares and bus utilisation */
    bool probe;                  /* add the latency probe, whatever the source */
    bool force;                  /* DRAMSTAT_DIRECT: even if the registers are in use */
};

/* Adds `read` and `write`. Returns the source that it settled on. */
int dramstat_add_traffic(struct dramstat_monitor *monitor,
                         const struct dramstat_traffic_options *options,
                         struct dramstat_error *error);

struct dramstat_count_options {
    size_t size;
    enum dramstat_level by;      /* system, socket (default), channel, pmu or cpu */
    enum dramstat_source source; /* perf (default) or direct */
    /* Core and software events count on all CPUs, unless one of these narrows them. */
    const char *cpus; /* a list such as "0-3,8" */
    const int *pids;  /* processes, with all their threads and later children; 0 is the caller */
    size_t pid_count;
    bool from_exec;           /* the processes are waiting to exec, and count from then */
    bool force;               /* as for traffic */
    const char *event_folder; /* Intel perfmon or Linux pmu-events JSON, for more names */
};

/* Adds a comma-separated list of events, in any tool's spelling. */
int dramstat_add_events(struct dramstat_monitor *monitor, const char *events,
                        const struct dramstat_count_options *options, struct dramstat_error *error);

#define DRAMSTAT_ALL_ROUNDS (-1)

/* Adds every memory-controller event that matches `pattern` (NULL: all), in rotation; or only those
 * of one `round`, which then count all the time. Returns the number of rounds in a whole pass. */
int dramstat_add_sweep(struct dramstat_monitor *monitor, const char *pattern, int round,
                       const struct dramstat_count_options *options, struct dramstat_error *error);

struct dramstat_counter {
    const char *pmu, *metric;
    uint32_t type;
    uint64_t config;
    int cpu, socket, channel;
    int bytes; /* that one count stands for */
};

/* The counters behind the traffic readings; on a capture, those that would be opened. */
size_t dramstat_counters(const struct dramstat_monitor *monitor,
                         const struct dramstat_counter **counters);

int dramstat_start(struct dramstat_monitor *monitor, struct dramstat_error *error);

/* The clock of all deadlines: CLOCK_MONOTONIC, in nanoseconds. */
int64_t dramstat_now(void);

#define DRAMSTAT_NEVER INT64_MAX

/* Call dramstat_poll() by this time, so that it can rotate counters and read them before they wrap.
 * It returns the number of rounds that have ended since the start. */
int64_t dramstat_next_poll(const struct dramstat_monitor *monitor);
uint64_t dramstat_poll(struct dramstat_monitor *monitor);

/* Sleeps for this long, polling as needed. */
void dramstat_wait(struct dramstat_monitor *monitor, double seconds);

/* The readings since the last call, or since the start; returns their number. They are valid until
 * the next call on this monitor. A counter that fails shows in their status. */
size_t dramstat_read(struct dramstat_monitor *monitor, const struct dramstat_reading **readings);

/* Snapshots give readings over any span, apart from dramstat_read()'s intervals. */
struct dramstat_snapshot;

/* Makes `*snapshot` if it is NULL, and else reuses it. */
int dramstat_snapshot_take(struct dramstat_monitor *monitor, struct dramstat_snapshot **snapshot,
                           struct dramstat_error *error);
size_t dramstat_difference(struct dramstat_monitor *monitor, const struct dramstat_snapshot *from,
                           const struct dramstat_snapshot *to,
                           const struct dramstat_reading **readings);
void dramstat_snapshot_free(struct dramstat_snapshot *snapshot);

#include "dramstat/bench.h"
#include "dramstat/events.h"
#include "dramstat/regions.h"
#include "dramstat/samples.h"
#include "dramstat/who.h"

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
