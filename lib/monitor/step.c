/* One read of the counters: from raw values to tallies, and the checks that make them trustworthy.
 */
#include "clock.h"
#include "monitor.h"
#include <string.h>

#define IMPOSSIBLE_BYTES_PER_NS 4000.0 /* 4 TB/s, on one socket */
#define IMPOSSIBLE_TICKS_PER_NS 20.0
#define HOLD_UP_NS (100 * MILLISECOND)

static const struct flaw impossible_rate = {
    DRAMSTAT_INVALID, "the counters show more than 4 TB/s on one socket, which is impossible",
    true};
static const struct flaw counter_jumped = {
    DRAMSTAT_INVALID, "a counter jumped: another program has reset or reprogrammed it", true};
static const struct flaw clock_stopped = {
    DRAMSTAT_INVALID,
    "the channel's clock ran and now stands still: another program has stopped "
    "the counters",
    true};
static const struct flaw not_started = {
    DRAMSTAT_NOT_COUNTED, "its counters could not be started: the CPU or socket may be offline",
    false};
/* Never tallied: an offline CPU makes no events, so its zero is true. */
static const struct flaw cpu_is_offline = {DRAMSTAT_OK, NULL, false};
static const struct flaw cpu_came_back = {DRAMSTAT_NOT_COUNTED,
                                          "a CPU came online, and was not counted at once", false};

int group_start(struct dramstat_monitor *monitor, struct group *group, struct dramstat_error *error)
{
    int result = group->source->start ? group->source->start(group, error) : 0;

    if (result < 0) {
        bool is_offline = result == -ENODEV && group->is_of_one_cpu;

        if (!group->flaw && !is_offline)
            group_add_flaw(monitor, group, &not_started);
        group->flaw = is_offline ? &cpu_is_offline : &not_started;
        return result;
    }
    group->is_started = true;
    group->has_baseline = false;
    group->flaw = NULL;
    group->clock_ticks = 0;
    group->clock_ns = 0;
    return 0;
}

void group_stop(struct group *group)
{
    if (group->is_started && group->source->stop)
        group->source->stop(group);
    group->is_started = false;
}

bool group_is_due(const struct dramstat_monitor *monitor, const struct group *group)
{
    return !group->is_retired &&
           (group->rounds <= 1 || monitor->turn % group->rounds == group->round);
}

void group_add_flaw(struct dramstat_monitor *monitor, struct group *group, const struct flaw *flaw)
{
    struct tally *tallies = monitor->present.tallies.items + group->first_tally;

    for (unsigned i = 0; i < group->count; i++) {
        tallies[i].flaws++;
        tallies[i].last_flaw = flaw;
    }
    group->flaw = flaw;
}

static const struct flaw *read_sample(struct group *group, struct sample *sample, int64_t now)
{
    sample->enabled_ns = sample->running_ns = now;
    return group->source->read(group, sample);
}

static uint64_t width_mask(const struct group *group)
{
    return group->width ? UINT64_MAX >> (64 - group->width) : UINT64_MAX;
}

static bool clock_is_moving(struct group *group, const struct sample *sample, int64_t now)
{
    struct sample again;

    return read_sample(group, &again, now + 1) != NULL || again.running_ns == sample->running_ns ||
           again.values[group->clock] != sample->values[group->clock];
}

/* A channel's clock runs evenly, so it gives away a program that meddles with the counters. */
static const struct flaw *check_clock(struct group *group, const struct sample *sample, int64_t now)
{
    enum { JITTER_NS = 20 * MILLISECOND };
    uint64_t ticks =
        (sample->values[group->clock] - group->last_values[group->clock]) & width_mask(group);
    int64_t running_ns = sample->running_ns - group->last_running_ns;

    if (running_ns <= 0)
        return NULL;
    if ((double)ticks > IMPOSSIBLE_TICKS_PER_NS * (double)(running_ns + SECOND))
        return &counter_jumped;
    if (!ticks) {
        if (group->clock_state == CLOCK_RUNS)
            return &clock_stopped;
        group->clock_state = CLOCK_STILL;
        return NULL;
    }
    group->clock_state = CLOCK_RUNS;
    /* Too few ticks may also be DRAM that slept, so look again. */
    bool is_behind = !group->clock_ticks ||
                     (double)ticks * (double)group->clock_ns / (double)group->clock_ticks <
                         0.99 * (double)running_ns - JITTER_NS;
    if (is_behind && !clock_is_moving(group, sample, now))
        return &clock_stopped;
    group->clock_ticks += ticks;
    group->clock_ns += running_ns;
    return NULL;
}

static bool is_impossible(double bytes, int64_t since_ns)
{
    return bytes > IMPOSSIBLE_BYTES_PER_NS * (double)SECOND &&
           bytes > IMPOSSIBLE_BYTES_PER_NS * (double)(dramstat_now() - since_ns);
}

static double *socket_bytes_of(const struct dramstat_monitor *monitor, const struct group *group)
{
    const struct ids *sockets = &monitor->machine->sockets;
    int place = group->bytes ? ids_find(sockets, group->socket) : -1;

    return place < 0 ? NULL : &monitor->socket_bytes[place * SOURCE_COUNT + group->source->id];
}

static const struct flaw *check_traffic(struct dramstat_monitor *monitor, const struct group *group,
                                        const struct sample *sample)
{
    double bytes = 0, *socket_bytes = socket_bytes_of(monitor, group);

    for (unsigned i = 0; i < group->count; i++)
        bytes += (double)((sample->values[i] - group->last_values[i]) & width_mask(group)) *
                 group->bytes[i];
    if (is_impossible(bytes, group->last_read_ns))
        return &impossible_rate;
    if (socket_bytes)
        *socket_bytes += bytes;
    return NULL;
}

static const struct flaw *add_to_tallies(struct dramstat_monitor *monitor, struct group *group,
                                         const struct sample *sample, int64_t now)
{
    struct tally *tallies = monitor->present.tallies.items + group->first_tally;
    const struct flaw *flaw = group->clock == NO_CLOCK ? NULL : check_clock(group, sample, now);
    uint64_t mask = width_mask(group), all_bits = 0;

    if (!flaw && group->bytes)
        flaw = check_traffic(monitor, group, sample);
    if (flaw)
        return flaw;
    for (unsigned i = 0; i < group->count; i++) {
        uint64_t change = (sample->values[i] - group->last_values[i]) & mask;

        tallies[i].total += change;
        tallies[i].enabled_ns += sample->enabled_ns - group->last_enabled_ns;
        tallies[i].running_ns += sample->running_ns - group->last_running_ns;
        all_bits |= change;
    }
    return all_bits >> 63 ? &counter_jumped : NULL;
}

void group_step(struct dramstat_monitor *monitor, struct group *group, int64_t now)
{
    struct sample sample;
    const struct flaw *flaw = read_sample(group, &sample, now);
    bool has_baseline = !flaw;

    if (!flaw && group->is_gauge) {
        for (unsigned i = 0; i < group->count; i++)
            monitor->present.tallies.items[group->first_tally + i].total = sample.values[i];
    } else if (!flaw) {
        /* After a gap, this read only gives a new baseline: the gap lasts until now. */
        flaw = group->has_baseline ? add_to_tallies(monitor, group, &sample, now) : group->flaw;
        memcpy(group->last_values, sample.values, group->count * sizeof *sample.values);
        group->last_enabled_ns = sample.enabled_ns;
        group->last_running_ns = sample.running_ns;
        group->last_read_ns = now;
    }
    group->has_baseline = has_baseline;
    group->flaw = NULL;
    if (flaw)
        group_add_flaw(monitor, group, flaw);
}

/* Channels may each look sane, and together not. */
static void check_sockets(struct dramstat_monitor *monitor)
{
    int64_t since_ns = monitor->present.taken_ns;
    size_t count = SOURCE_COUNT * monitor->machine->sockets.count;
    double most = 0;

    for (size_t i = 0; i < count; i++)
        most = MAX(most, monitor->socket_bytes[i]);
    if (is_impossible(most, since_ns))
        ARRAY_EACH (group, &monitor->groups) {
            const double *bytes = socket_bytes_of(monitor, *group);

            if (bytes && is_impossible(*bytes, since_ns))
                group_add_flaw(monitor, *group, &impossible_rate);
        }
    for (size_t i = 0; most > 0 && i < count; i++)
        monitor->socket_bytes[i] = 0;
}

/* In this order, being held up between the two can only make it too small. */
int64_t time_in_suspend(void)
{
    int64_t since_boot_ns = clock_ns(CLOCK_BOOTTIME);

    return since_boot_ns - dramstat_now();
}

static void check_suspend(struct dramstat_monitor *monitor)
{
    static const struct flaw suspended = {DRAMSTAT_NOT_COUNTED, "the machine was suspended", true};
    int64_t suspended_ns = time_in_suspend();

    if (suspended_ns > monitor->suspended_ns + HOLD_UP_NS)
        ARRAY_EACH (group, &monitor->groups)
            if ((*group)->is_started && (*group)->is_lost_in_suspend)
                group_add_flaw(monitor, *group, &suspended);
    monitor->suspended_ns = MAX(monitor->suspended_ns, suspended_ns);
}

static void mend(struct dramstat_monitor *monitor, struct group *group)
{
    const struct flaw *flaw = group->flaw;

    if (flaw->restart)
        group_stop(group);
    if (group->is_started || !group_is_due(monitor, group))
        return;
    if (flaw == &not_started)
        group_add_flaw(monitor, group, flaw);
    if (group_start(monitor, group, NULL) < 0)
        return;
    if (flaw == &cpu_is_offline)
        group_add_flaw(monitor, group, &cpu_came_back);
    group->flaw = NULL;
    group_step(monitor, group, dramstat_now());
}

static void step_groups(struct dramstat_monitor *monitor, bool all)
{
    int64_t now = dramstat_now();

    ARRAY_EACH (group, &monitor->groups)
        if ((*group)->is_started && (all || group_is_machines_counter(*group)))
            group_step(monitor, *group, now);
    int64_t end = clock_ns(CLOCK_MONOTONIC_COARSE); /* the cheapest, and fine enough */
    monitor->reads_took_ns = MAX(end - now, 0);
    /* No suspend is over as quickly as that. */
    if (end - monitor->present.taken_ns > MILLISECOND)
        check_suspend(monitor);
    check_sockets(monitor);
    monitor->present.taken_ns = now;
    for (size_t i = 0; i < monitor->chores.count; i++)
        if (monitor->chores.items[i].after_reads)
            monitor->chores.items[i].after_reads(monitor->chores.items[i].context);

    ARRAY_EACH (group, &monitor->groups)
        if ((*group)->flaw)
            mend(monitor, *group);
}

/* Counts that were read long after the step's time, as we were stopped or throttled, would give two
 * wrong rates. */
static void step_promptly(struct dramstat_monitor *monitor, bool all)
{
    int64_t usual_ns = monitor->reads_took_ns;

    step_groups(monitor, all);
    if (monitor->reads_took_ns > 2 * usual_ns + HOLD_UP_NS)
        step_groups(monitor, all);
}

void monitor_step(struct dramstat_monitor *monitor)
{
    step_promptly(monitor, true);
    monitor->all_read_ns = monitor->present.taken_ns;
}

void monitor_step_machine(struct dramstat_monitor *monitor)
{
    step_promptly(monitor, false);
}
