#include "perf.h"
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>

struct perf_group {
    struct group group;
    const struct dramstat_machine *machine;
    struct perf_request request;
    unsigned open_count;
    bool is_lent, awaits_exec;
    /* By how much the last read may have followed the monitor's look at the clock. */
    int64_t late_ns;
    int fds[MAX_GROUP];
    struct perf_event_attr attrs[];
};

static void close_events(struct group *group)
{
    struct perf_group *perf = (struct perf_group *)group;

    /* A borrower's descriptor would keep the leader on its counter. */
    if (perf->is_lent)
        ioctl(perf->fds[0], PERF_EVENT_IOC_DISABLE, 0);
    perf->is_lent = false;
    while (perf->open_count)
        close(perf->fds[--perf->open_count]);
}

/* A task's events stay open, for the next start to enable again: new ones would miss the threads
 * and children that it has had since. */
static void stop_group(struct group *group)
{
    struct perf_group *perf = (struct perf_group *)group;

    perf->awaits_exec = false;
    /* Disabled events would come back on when a CPU goes offline. */
    if (perf->request.target.pid == ANY_TASK)
        close_events(group);
}

static int die_of(const struct dramstat_machine *machine, int cpu)
{
    long long die = DRAMSTAT_NONE;

    read_number(machine->root, &die, CPU_FOLDER "/cpu%d/topology/die_id", cpu);
    return (int)die;
}

int perf_die_of(const struct dramstat_machine *machine, const struct pmu *pmu, int cpu)
{
    return pmu->cpus.count > machine->sockets.count ? die_of(machine, cpu) : DRAMSTAT_NONE;
}

/* When a CPU goes offline, the kernel names another of the same die in the PMU's mask. */
static bool follow_mask(struct perf_group *perf)
{
    AUTO(pmus_free) struct pmus pmus = {0};
    struct perf_request *request = &perf->request;

    pmus_find(perf->machine, request->what, &pmus, NULL);
    ARRAY_EACH (pmu, &pmus)
        ARRAY_EACH (cpu, &pmu->cpus) {
            long long socket = DRAMSTAT_NONE;

            read_number(perf->machine->root, &socket,
                        CPU_FOLDER "/cpu%d/topology/physical_package_id", *cpu);
            if ((socket != perf->group.socket && perf->group.socket != DRAMSTAT_NONE) ||
                *cpu == request->target.cpu ||
                (request->die != DRAMSTAT_NONE && die_of(perf->machine, *cpu) != request->die))
                continue;
            request->target.cpu = *cpu;
            return true;
        }
    return false;
}

static int open_events(struct perf_group *perf, unsigned count, struct dramstat_error *error)
{
    while (perf->open_count < count) {
        unsigned next = perf->open_count;
        int fd = perf_open(perf->machine, perf->request.what, &perf->attrs[next],
                           perf->request.target, next ? perf->fds[0] : NO_LEADER, error);

        if (fd >= 0) {
            perf->fds[perf->open_count++] = fd;
            continue;
        }
        close_events(&perf->group);
        if (fd != -ENODEV || !perf->request.follows_mask || !follow_mask(perf))
            return fd;
    }
    return 0;
}

static bool read_events(const struct perf_group *perf, struct sample *sample)
{
    return perf_read_group(perf->fds[0], perf->open_count, sample);
}

static int open_and_enable(struct perf_group *perf, unsigned count, struct dramstat_error *error)
{
    TRY(open_events(perf, count, error));
    if (!perf->awaits_exec && ioctl(perf->fds[0], PERF_EVENT_IOC_ENABLE, 0) < 0)
        return fail(error, EIO, "cannot start %s: %m", perf->request.what);
    return 0;
}

/* A group that waited may be on the counters now only because the kernel is taking turns. */
enum place { NO_PLACE, AFTER_WAITING, AT_ONCE };

static enum place place_on_counters(const struct perf_group *perf)
{
    struct sample sample;

    if (!read_events(perf, &sample) || sample.running_ns <= 0)
        return NO_PLACE;
    return sample.running_ns == sample.enabled_ns ? AT_ONCE : AFTER_WAITING;
}

static int start_group(struct group *group, struct dramstat_error *error)
{
    struct perf_group *perf = (struct perf_group *)group;
    unsigned count = group->count;

    TRY(open_and_enable(perf, count, error));
    if (!perf->request.clock_is_optional)
        return 0;
    group->clock = (int)count - 1;
    if (place_on_counters(perf) == AT_ONCE)
        return 0;
    /* A box has one clock counter. If that is all we wait for, as beside a second dramstat, exact
     * counts for both are worth more than the clock. */
    close_events(group);
    TRY(open_and_enable(perf, count - 1, error));
    if (place_on_counters(perf) == AT_ONCE) {
        group->clock = NO_CLOCK;
        return 0;
    }
    close_events(group);
    return open_and_enable(perf, count, error);
}

/* The kernel stops an event, and its times too, for good when it has no CPU left for it. */
static const struct flaw *check_stall(struct perf_group *perf, struct sample *sample, int64_t now)
{
    enum { NOTICEABLE_NS = 500 * MILLISECOND };
    static const struct flaw socket_offline = {DRAMSTAT_NOT_COUNTED,
                                               "all CPUs of its socket were offline", true};
    static const struct flaw cpu_offline = {DRAMSTAT_NOT_COUNTED, "its CPU went offline", true};
    const struct group *group = &perf->group;

    if (!group->has_baseline || perf->request.target.pid != ANY_TASK) {
        perf->late_ns = sample->enabled_ns;
        return NULL;
    }
    int64_t enabled_ns = sample->enabled_ns - group->last_enabled_ns;
    int64_t elapsed_ns = now - group->last_read_ns;
    int64_t least_ns = elapsed_ns - elapsed_ns / 100 - perf->late_ns - NOTICEABLE_NS;

    perf->late_ns = MAX(enabled_ns - elapsed_ns, 0);
    if (enabled_ns > MAX(least_ns, 0))
        return NULL;
    return perf->request.is_uncore ? &socket_offline : &cpu_offline;
}

static const struct flaw *read_group(struct group *group, struct sample *sample)
{
    static const struct flaw lost = {
        DRAMSTAT_NOT_COUNTED,
        "the kernel took its counters away: a CPU went offline, or a pinned "
        "event lost its place",
        true};
    struct perf_group *perf = (struct perf_group *)group;
    int64_t now = sample->enabled_ns;

    sample->values[group->count - 1] = 0; /* a clock that was left out */
    if (read_events(perf, sample))
        return check_stall(perf, sample, now);
    /* For a moment, while a task forks or exits, its copies of the group differ. */
    for (int tries = 0; errno == ECHILD && tries < 1000; tries++) {
        usleep(100);
        if (read_events(perf, sample))
            return NULL;
    }
    return &lost;
}

static const struct source perf_source = {DRAMSTAT_PERF, start_group, read_group, stop_group,
                                          close_events};

int perf_make_group(const struct dramstat_machine *machine, const struct perf_request *request,
                    const struct group *model, struct group **group, struct dramstat_error *error)
{
    struct perf_group *perf = calloc(1, sizeof *perf + model->count * sizeof *perf->attrs);

    if (!perf)
        return fail_memory(error);
    perf->group = *model;
    perf->group.source = &perf_source;
    perf->group.is_of_one_cpu = request->target.pid == ANY_TASK && !request->is_uncore;
    perf->group.is_lost_in_suspend = request->target.pid == ANY_TASK;
    perf->awaits_exec = request->from_exec;
    perf->machine = machine;
    perf->request = *request;
    perf->request.attrs = perf->attrs;
    for (unsigned i = 0; i < model->count; i++) {
        struct perf_event_attr *attr = &perf->attrs[i];

        *attr = request->attrs[i];
        attr->read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        /* Only the leader is disabled: disabled siblings escape the kernel's check that they fit.
         */
        attr->disabled = i == 0;
        attr->pinned = attr->pinned && i == 0;
        attr->enable_on_exec = request->from_exec && i == 0;
        attr->inherit = request->target.pid != ANY_TASK;
    }
    /* Later rounds open in their turn, or a sweep would hold thousands of descriptors. */
    int result =
        machine->info.is_live && !model->round ? open_events(perf, model->count, error) : 0;
    if (result < 0)
        free(perf);
    else
        *group = &perf->group;
    return result;
}

const struct perf_request *perf_request_of(const struct group *group)
{
    return group->source == &perf_source ? &((const struct perf_group *)group)->request : NULL;
}

int perf_lend(struct group *group, unsigned *count)
{
    struct perf_group *perf = (struct perf_group *)group;

    if (group->source != &perf_source)
        return -1;
    perf->is_lent = true;
    *count = perf->open_count;
    return perf->fds[0];
}

int perf_add_group(struct dramstat_monitor *monitor, const struct perf_request *request,
                   const struct group *model, struct group **group, struct dramstat_error *error)
{
    TRY(perf_make_group(monitor->machine, request, model, group, error));
    return monitor_add_group(monitor, *group, error);
}

bool perf_group_runs(const struct dramstat_machine *machine, const char *what,
                     const struct perf_event_attr *attrs, unsigned count, struct perf_target target)
{
    struct perf_request request = {what, attrs, .target = target};
    struct group model = {.count = count, .clock = NO_CLOCK};
    AUTO_FREE struct group *group = NULL;

    if (perf_make_group(machine, &request, &model, &group, NULL) < 0)
        return false;
    bool runs =
        start_group(group, NULL) == 0 && place_on_counters((struct perf_group *)group) != NO_PLACE;
    close_events(group);
    return runs;
}
