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

/* Who makes the traffic */

struct dramstat_who_options {
    size_t size;
    enum dramstat_level by;      /* cpu (default), process or cgroup */
    enum dramstat_source source; /* resctrl (default) or msr */
    /* Without any of these: every CPU, or the busiest processes or cgroups. */
    const char *cpus; /* a list such as "0-3,8" */
    const int *pids;  /* with all their threads and descendants; 0 is the caller */
    size_t pid_count;
    const char *const *cgroups; /* paths below /sys/fs/cgroup, or whole ones */
    size_t cgroup_count;
    unsigned max_rmids; /* default: half of those that are free */
};

/* Adds `total`, `local`, `remote` and `llc_occupancy`. The rows of one scope are adjacent. They end
 * with the scope named `other` and, where the memory controllers can be counted, `unattributed`;
 * add traffic first, and their counters are shared. The busiest come and go, so a monitor that
 * follows them needs a dramstat_read() now and then, which frees those that went. */
int dramstat_add_who(struct dramstat_monitor *monitor, const struct dramstat_who_options *options,
                     struct dramstat_error *error);

/* Says in `found` what the source would give, or fails with the cause. It changes nothing. */
int dramstat_check_who(const struct dramstat_machine *machine, enum dramstat_source source,
                       char *found, size_t size, struct dramstat_error *error);

/* Undoes what killed runs left behind: resctrl groups, tagged CPUs and programmed counters. Returns
 * how many changes that were. */
int dramstat_repair(const struct dramstat_machine *machine, struct dramstat_error *error);

/* Regions: named parts of a program, which `dramstat -- ./app` and `dramstat count` report on.
 *
 * Any thread may call these at any time, outside a signal handler. Regions may nest, overlap and
 * recur; each ends on the thread that began it. In a program that runs alone they do nothing.
 * They keep errno. They return 0, or a negative errno whose cause dramstat tells its user. */

#define DRAMSTAT_LONGEST_REGION_NAME 255

int dramstat_region_begin(const char *name);
int dramstat_region_end(const char *name);

/* The other side, for a program that runs another as dramstat does. Call it after adding what to
 * measure, and put `*variable` (NAME=value) in the other's environment. dramstat_read() then ends
 * with `calls`, `time` and the other readings of each region that was in use. Events that were
 * added `from_exec` are counted for the threads inside the region, and the rest while any is.
 *
 * Returns a descriptor, which stays the monitor's. When it is readable, the program is waiting for
 * a dramstat_poll(); dramstat_wait() sees to that by itself. */
int dramstat_add_regions(struct dramstat_monitor *monitor, const char **variable,
                         struct dramstat_error *error);

/* A meter counts core and software events for the thread that opens it, at the least cost: without
 * a system call where the kernel allows that. It does not survive fork(). */

struct dramstat_meter;

struct dramstat_meter_options {
    size_t size;
    struct dramstat_machine *machine; /* must outlive the meter; default: this machine */
    const char *event_folder;         /* as for dramstat_add_events() */
};

/* Starts to count a list of events, as for dramstat_add_events(). Returns their number. */
int dramstat_meter_open(struct dramstat_meter **meter, const char *events,
                        const struct dramstat_meter_options *options, struct dramstat_error *error);
void dramstat_meter_close(struct dramstat_meter *meter);

/* Each event's count since the last read, or since the opening, in the list's order; they are valid
 * until the next read. Returns the worst of their statuses, so DRAMSTAT_OK (0) if all are exact. */
enum dramstat_status dramstat_meter_read(struct dramstat_meter *meter, const uint64_t **counts);
/* The same counts as readings, each with its name, status and reason; they have no times. */
size_t dramstat_meter_readings(struct dramstat_meter *meter,
                               const struct dramstat_reading **readings);

/* Event names: what one means, bit by bit, and which ones there are. */

#define DRAMSTAT_TYPE_OF_PMU UINT32_MAX

/* Some bits of an event's register, or of one of its other config words. */
struct dramstat_event_field {
    const char *name;
    const char *meaning; /* may be NULL */
    uint64_t mask, value;
    unsigned word;   /* 0 for the register, N for configN */
    bool is_kernels; /* the kernel sets it, whatever `config` says */
};

/* A text that is not known, or does not apply, is NULL. */
struct dramstat_event {
    const char *spelling; /* as it was asked for, or its name= */
    const char *name;     /* the vendor's, as EVENT.MASK; else the kernel's */
    const char *description;
    const char *origin; /* of the name: "kernel", "table", "folder" or "libpfm" */
    const char *generation, *generation_title;

    /* For perf_event_open(). */
    const char *pmu; /* "uncore_imc_*" stands for all instances */
    uint32_t type;   /* PERF_TYPE_*; or DRAMSTAT_TYPE_OF_PMU, which sysfs has for each instance */
    uint64_t config[4];
    bool is_uncore; /* it counts for a part of the machine, on the CPUs of its cpumask */

    /* The rest comes from dramstat_explain() alone. */
    bool exclude_user, exclude_kernel, exclude_hv, exclude_guest, exclude_host;
    bool needs_sampling; /* the CPU counts it only while it samples precisely */
    unsigned precise;    /* what was asked for, or is needed: 0 to 3 */
    uint64_t period;     /* 0 unless given */
    uint64_t leader;     /* the config of an event that must lead its group; or 0 */
    int cpu;             /* from :cpu=N; else DRAMSTAT_NONE */

    bool has_register, is_fixed_counter;
    uint64_t register_value; /* of the control register while it counts */
    const struct dramstat_event_field *fields;
    size_t field_count;

    /* The same event for other tools. libpfm's and LIKWID's are for one instance. */
    const char *perf, *perf_raw, *libpfm, *intel, *likwid, *pcm_raw;
    const char *synonyms; /* its other names, with spaces between them */
};

struct dramstat_events;

struct dramstat_event_options {
    size_t size;
    const char *event_folder; /* Intel perfmon or Linux pmu-events JSON, for more names */
};

/* `list` is as for dramstat_add_events(), and may also have codes such as 0x5301cd. Unless the
 * machine was opened as a given generation, a libpfm prefix chooses any other. A code gives an
 * event for each of the core and the memory controllers that has a name for it. */
int dramstat_explain(const struct dramstat_machine *machine, const char *list,
                     const struct dramstat_event_options *options, struct dramstat_events **events,
                     struct dramstat_error *error);

/* Those of the PMU `pattern`, or with it in their name; a shell pattern must match all of it, and
 * NULL matches any. Sorted by PMU, the memory controllers first. -ENOENT if there are none. */
int dramstat_list_events(const struct dramstat_machine *machine, const char *pattern,
                         const struct dramstat_event_options *options,
                         struct dramstat_events **events, struct dramstat_error *error);

/* NULL past the last. It lasts as long as `events`. */
const struct dramstat_event *dramstat_event_at(const struct dramstat_events *events, size_t index);
void dramstat_events_free(struct dramstat_events *events);

/* Where loads wait: making recordings, and reading them. A recording is a perf.data file. */

/* Recording: open, start, poll until you have enough, finish. */

struct dramstat_recorder;

struct dramstat_recorder_options {
    size_t size;
    struct dramstat_machine *machine; /* required; must outlive the recorder */
    const char *event;                /* in any tool's spelling; default: the best sampler here */
    uint64_t period;                  /* one sample in this many events */
    int min_latency;                  /* keep slower loads only: 30 cycles; DRAMSTAT_NONE: all */
    bool call_chains;
    /* Without either of these: everything, on every CPU. */
    const char *cpus; /* a list such as "0-3,8" */
    const int *pids;  /* processes, with all their threads and later children; 0 is the caller */
    size_t pid_count;
    bool from_exec; /* the processes are waiting to exec, and are sampled from then */
};

struct dramstat_recorder_info {
    const char *sampler; /* in words, or the event that was named */
    uint64_t period;
    int min_latency; /* DRAMSTAT_NONE if there is no threshold */
    /* Why the sampler is page faults, which have no latency; NULL if it is not, or by request. */
    const struct dramstat_error *stepped_down;
    bool is_user_only;        /* the kernel's own accesses are not to be seen */
    const char *earlier_path; /* where the start moved a file that was in its way; or NULL */
    uint64_t samples, lost, throttles, bytes;
};

/* Picks the sampler and opens it, but writes nothing: this alone tells what would work. For a
 * machine that is not live, it only picks. */
int dramstat_recorder_open(struct dramstat_recorder **recorder,
                           const struct dramstat_recorder_options *options,
                           struct dramstat_error *error);
const struct dramstat_recorder_info *
dramstat_recorder_info(const struct dramstat_recorder *recorder);

/* A file that is at `path` already is renamed, never overwritten. "-" is stdout. */
int dramstat_recorder_start(struct dramstat_recorder *recorder, const char *path,
                            struct dramstat_error *error);
/* Waits for samples, but not past the deadline, a signal or a quarter of a second, and writes them.
 * Returns 1 while there may be more, and 0 when all the processes have ended. The file is readable
 * at all times, also after a failure. */
int dramstat_recorder_poll(struct dramstat_recorder *recorder, int64_t deadline_ns,
                           struct dramstat_error *error);
int dramstat_recorder_finish(struct dramstat_recorder *recorder, struct dramstat_error *error);
/* Without a poll or a finish before it, this undoes the start: the earlier file is put back. */
void dramstat_recorder_close(struct dramstat_recorder *recorder);

/* Reading. Every string is valid until the recording is closed, unless it says otherwise. */

struct dramstat_recording;

struct dramstat_recording_options {
    size_t size;
    const char *root; /* the folder that stands for / when binaries are looked for */
    /* Hears of binaries that are missing, or have been rebuilt. */
    void (*log)(void *context, enum dramstat_log_level level, const char *message);
    void *log_context;
};

struct dramstat_recorded_event {
    const char *name;
    uint64_t samples;
};

struct dramstat_recording_info {
    const struct dramstat_recorded_event *events;
    size_t event_count;
    uint64_t samples, lost, throttles;
    /* If so, only the loads among the samples are grouped. */
    bool has_latency;
    bool has_addresses, has_call_chains, is_page_faults;
    int min_latency;    /* faster loads were not recorded; DRAMSTAT_NONE if it does not say */
    const char *damage; /* where and why reading stopped early; NULL if the file is whole */
};

/* Takes perf's file form and pipe form, compressed or not. "-" is stdin. */
int dramstat_recording_open(struct dramstat_recording **recording, const char *path,
                            const struct dramstat_recording_options *options,
                            struct dramstat_error *error);
const struct dramstat_recording_info *
dramstat_recording_info(const struct dramstat_recording *recording);
void dramstat_recording_close(struct dramstat_recording *recording);

/* Where a load found its data. */
enum dramstat_memory {
    DRAMSTAT_L1,
    DRAMSTAT_LFB,
    DRAMSTAT_L2,
    DRAMSTAT_L3,
    DRAMSTAT_PEER, /* modified in another cache */
    DRAMSTAT_REMOTE_CACHE,
    DRAMSTAT_DRAM,
    DRAMSTAT_REMOTE_DRAM,
    DRAMSTAT_PMEM,
    DRAMSTAT_CXL,
    DRAMSTAT_IO,
    DRAMSTAT_UNKNOWN_MEMORY,
};

enum dramstat_key {
    DRAMSTAT_KEY_FUNCTION,
    DRAMSTAT_KEY_LINE,
    DRAMSTAT_KEY_LEVEL,
    DRAMSTAT_KEY_DATA,
    DRAMSTAT_KEY_CACHELINE,
    DRAMSTAT_KEY_THREAD,
    DRAMSTAT_KEY_CPU,
    DRAMSTAT_KEY_DSO,
    DRAMSTAT_KEY_EVENT,
    DRAMSTAT_KEY_STACK,
};

/* The names that the formats use; NULL past the last value. */
const char *dramstat_memory_name(enum dramstat_memory memory);
const char *dramstat_key_name(enum dramstat_key key);

/* What one thread did at one offset of a cache line. */
struct dramstat_access {
    int thread;
    unsigned offset;
    const char *function, *data; /* of its first sample */
    uint64_t samples;
};

enum dramstat_sharing {
    DRAMSTAT_NO_SHARING_SEEN, /* one thread, or no load that found the line modified */
    DRAMSTAT_FALSE_SHARING,   /* each thread has offsets of its own */
    DRAMSTAT_TRUE_SHARING,
    DRAMSTAT_MIXED_SHARING, /* some offsets are shared, and some are not */
};

/* The samples that agree in some keys. Shares, the mean and percentiles weigh each sample by its
 * period. */
struct dramstat_group {
    /* The keys. Those that were not asked for are NULL, 0 or DRAMSTAT_NONE. */
    const char *function, *line, *level, *data, *dso, *event, *thread_name;
    uint64_t cacheline; /* its address; 0 for samples that have none */
    int thread, cpu;
    const char *const *stack; /* from the thread's name to the sampled function */
    size_t stack_depth;

    uint64_t samples, cycles;
    double sample_share;
    double wait_share, mean, p50, p90, p99; /* NaN without latency */
    /* What rows are ranked by: `cycles`, or without latency `samples`, had the period been even. */
    double weight;

    /* With DRAMSTAT_KEY_CACHELINE: */
    uint64_t peer_samples;
    const struct dramstat_access *accesses; /* by offset, then thread */
    size_t access_count;
    enum dramstat_sharing sharing;
};

struct dramstat_groups;

/* Goes through the samples. `keys` has a bit, 1u << key, for each key. Free the groups before the
 * recording is closed. */
int dramstat_recording_group(struct dramstat_recording *recording, unsigned keys,
                             struct dramstat_groups **groups, struct dramstat_error *error);
size_t dramstat_groups_count(const struct dramstat_groups *groups);
uint64_t dramstat_groups_samples(const struct dramstat_groups *groups);
/* Rank 0 waited longest; NULL past the last. Valid, with its arrays, until the next call. */
const struct dramstat_group *dramstat_groups_at(struct dramstat_groups *groups, size_t rank);
void dramstat_groups_free(struct dramstat_groups *groups);

struct dramstat_latency_bin {
    uint64_t from, below; /* cycles */
    double sample_share, wait_share;
};

enum { DRAMSTAT_TOP_ROWS = 20 };

struct dramstat_summary {
    struct dramstat_group all;
    const struct dramstat_group *levels;           /* nearest first */
    const struct dramstat_group *functions, *data; /* by rank, at most DRAMSTAT_TOP_ROWS */
    const struct dramstat_latency_bin *bins;       /* each twice as wide as the one before */
    size_t level_count, function_count, data_count, bin_count;
};

/* What `dramstat report` shows by default. The summary belongs to the recording. */
int dramstat_recording_summarize(struct dramstat_recording *recording,
                                 const struct dramstat_summary **summary,
                                 struct dramstat_error *error);

/* Benchmarks: open one, which takes and touches its memory; then run it. */

struct dramstat_bench;

struct dramstat_bench_options {
    size_t size;
    struct dramstat_machine *machine; /* must outlive the benchmark; default: this machine */
    unsigned threads;                 /* default: one, and then one on every allowed CPU */
    uint64_t working_set;             /* bytes, of all threads together; default: from the caches */
    const char *nodes;                /* a list such as "0,2"; default: every allowed node */
    const char *only;                 /* "read", "write", "copy", "triad" or "latency" */
    /* Called between measurements, on the caller's thread. False stops the run with -ECANCELED. */
    bool (*progress)(void *context, const char *label, double share);
    void *progress_context;
};

int dramstat_bench_open(struct dramstat_bench **bench, const struct dramstat_bench_options *options,
                        struct dramstat_error *error);
void dramstat_bench_close(struct dramstat_bench *bench);

struct dramstat_bench_node {
    int node;         /* DRAMSTAT_NONE on a kernel without NUMA */
    int socket;       /* DRAMSTAT_NONE unless it has CPUs, and all are in one socket */
    unsigned threads; /* that run on this node */
};

struct dramstat_bench_info {
    const char *instructions; /* "AVX-512", "AVX2", "SSE2", "NEON" or "plain C" */
    unsigned threads;
    double huge_share;  /* of its memory that is in huge pages */
    uint64_t caches[4]; /* the first thread's data caches in bytes, from level 1; 0: none */
    const struct dramstat_bench_node *nodes; /* those that it has memory on */
    size_t node_count;
    bool covers_machine; /* those are all the nodes that have CPUs and memory */
};

const struct dramstat_bench_info *dramstat_bench_info(const struct dramstat_bench *bench);

enum dramstat_bench_kind {
    /* Each kernel's bandwidth, and idle latency. With several nodes, `read` and `latency` follow
     * for each pair: `node` has the memory, `name` is "from node N", and `cpu` is in node N. */
    DRAMSTAT_BENCH_PEAK,
    /* `latency`, for each `size` in rising order. */
    DRAMSTAT_BENCH_LATENCY,
    /* A kernel's bandwidth and then `latency`, for each `name` from "load 0%" to "load 100%". */
    DRAMSTAT_BENCH_LOADED,
};

/* Returns the number of readings, which are valid until the next run. Each is one trial. The trials
 * of one figure are adjacent, and alike in metric, scope, threads and size. */
int dramstat_bench_run(struct dramstat_bench *bench, enum dramstat_bench_kind kind,
                       const struct dramstat_reading **readings, struct dramstat_error *error);

/* Keeps each socket's peak from the last run, for the `peak` of later traffic readings; and gives
 * the file's name. -ENODATA unless that was a whole DRAMSTAT_BENCH_PEAK on the whole machine. */
int dramstat_bench_save_peak(struct dramstat_bench *bench, const char **path,
                             struct dramstat_error *error);

/* Known traffic, to hold counters against: the threads of `nodes[index]` read its memory, or write
 * it with non-temporal stores, at least once and for at least `seconds`. Returns the bytes. */
int64_t dramstat_bench_move(struct dramstat_bench *bench, size_t index, bool writes, double seconds,
                            struct dramstat_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
