#include "region.h"
#include "status.h"
#include <string.h>

bool region_init(struct region *region, const char *name, size_t tallies)
{
    *region = (struct region){strdup(name)};
    region->mark.tallies.items = calloc(tallies + 1, sizeof(struct tally));
    region->sum.tallies.items = calloc(tallies + 1, sizeof(struct tally));
    region->mark.tallies.count = region->sum.tallies.count = tallies;
    if (region->name && region->mark.tallies.items && region->sum.tallies.items)
        return true;
    region_free(region);
    return false;
}

void region_free(struct region *region)
{
    free(region->name);
    free(region->processes.items);
    free(region->mark.tallies.items);
    free(region->sum.tallies.items);
}

static void add_change(struct tally *sum, const struct tally *change)
{
    sum->total += change->total;
    sum->enabled_ns += change->enabled_ns;
    sum->running_ns += change->running_ns;
    if (change->flaws && (!sum->flaws || change->last_flaw->status > sum->last_flaw->status))
        sum->last_flaw = change->last_flaw;
    sum->flaws |= change->flaws;
}

/* The mark never goes back: an edge that is noted late must not count a moment twice. */
static void move_mark(struct region *region, const struct dramstat_monitor *monitor,
                      const struct dramstat_snapshot *to, bool was_inside)
{
    ARRAY_EACH (each, &monitor->groups) {
        const struct group *group = *each;
        size_t end = MIN(group->first_tally + group->count, region->sum.tallies.count);

        for (size_t at = group->first_tally; group_is_machines_counter(group) && at < end; at++) {
            struct tally change = tally_change(&region->mark, to, at);

            if (change.enabled_ns < 0 && !change.flaws)
                continue;
            if (was_inside)
                add_change(&region->sum.tallies.items[at], &change);
            region->mark.tallies.items[at] = to->tallies.items[at];
        }
    }
    if (was_inside)
        region->sum.taken_ns += MAX(to->taken_ns - region->mark.taken_ns, 0);
    region->mark.taken_ns = MAX(region->mark.taken_ns, to->taken_ns);
}

static const struct dramstat_snapshot *read_now(struct dramstat_monitor *monitor)
{
    monitor_step_machine(monitor);
    return &monitor->present;
}

int region_enter(struct region *region, int process, struct dramstat_monitor *monitor,
                 const struct dramstat_snapshot *counters)
{
    bool is_first = !region->processes.count;

    if (!ids_add(&region->processes, process)) {
        region->has_refused = true;
        return -ENOMEM;
    }
    if (is_first || counters)
        move_mark(region, monitor, counters ?: read_now(monitor), !is_first);
    return 0;
}

void region_leave(struct region *region, int process, struct dramstat_monitor *monitor,
                  const struct dramstat_snapshot *counters)
{
    struct ids *processes = &region->processes;
    int at = ids_find(processes, process);

    if (at < 0)
        return;
    memmove(processes->items + at, processes->items + at + 1,
            (--processes->count - at) * sizeof *processes->items);
    if (!processes->count || counters)
        move_mark(region, monitor, counters ?: read_now(monitor), true);
}

static void finish_threads_reading(const struct region *region, struct dramstat_reading *reading)
{
    static const char *const losses[] = {
        [ENDED_INSIDE] = "the program ended inside the region, so that call's events are missing",
        [NO_DESCRIPTORS] = "a thread had no descriptors left for its counters; see `ulimit -n`",
        [NO_COUNTERS] = "a thread could not open or read its counters",
    };

    reading->duration_ns = region->unended_ns + region->time_ns;
    if (region->loss)
        worsen(reading, region->ends ? DRAMSTAT_ESTIMATED : DRAMSTAT_NOT_COUNTED,
               losses[region->loss]);
    else if (!region->ends)
        worsen(reading, DRAMSTAT_NOT_COUNTED, "a thread's events come when it leaves the region");
    drop_unknown_value(reading);
}

/* False for what has no amount that a region could have a share of. */
static bool evaluate(const struct region *region, const struct row *row,
                     struct dramstat_reading *reading)
{
    const struct group *group = row->terms.count ? row->terms.items->group : NULL;
    const struct dramstat_snapshot nothing = {0};

    if (row->is_hidden || (row->shape.source == DRAMSTAT_PROBE && row->shape.unit == DRAMSTAT_NS) ||
        (group && group->is_gauge))
        return false;
    row_evaluate(row, &nothing, &region->sum, reading);
    if (group && group->is_per_thread)
        finish_threads_reading(region, reading);
    else if (!group && !reading->duration_ns)
        reading->duration_ns = region->time_ns;
    return true;
}

static struct dramstat_reading own_reading(const struct region *region, const char *metric,
                                           enum dramstat_unit unit, uint64_t amount,
                                           const struct dramstat_monitor *monitor)
{
    enum dramstat_source source =
        monitor->rows.count ? monitor->rows.items[0]->shape.source : DRAMSTAT_PERF;
    struct dramstat_reading reading = reading_shape(metric, unit, source);

    reading.duration_ns = region->time_ns;
    reading.count = amount;
    reading.value = (double)amount;
    return reading;
}

static void start_anew(struct region *region)
{
    memset(region->sum.tallies.items, 0, region->sum.tallies.count * sizeof(struct tally));
    region->unended_ns = region->ends || region->loss ? 0 : region->unended_ns + region->time_ns;
    region->calls = region->ends = 0;
    region->time_ns = region->sum.taken_ns = 0;
    region->loss = NO_LOSS;
}

size_t region_add_readings(struct region *region, struct dramstat_monitor *monitor, size_t count)
{
    if (region->processes.count)
        move_mark(region, monitor, &monitor->present, true);
    bool was_in_use =
        region->calls || region->ends || region->loss || region->time_ns || region->sum.taken_ns;
    /* Without memory for them, the sums wait for the next read. */
    if (!was_in_use || !ARRAY_RESERVE(&monitor->readings, count + 2 + monitor->rows.count))
        return count;
    struct dramstat_reading *first = monitor->readings.items + count, *next = first;

    *next++ = own_reading(region, "calls", DRAMSTAT_EVENTS, region->calls, monitor);
    *next++ = own_reading(region, "time", DRAMSTAT_NS, region->time_ns, monitor);
    ARRAY_EACH (row, &monitor->rows)
        next += evaluate(region, *row, next);
    for (struct dramstat_reading *reading = first; reading < next; reading++) {
        reading->scope.region = region->name;
        reading->time_ns = monitor->present.unix_ns;
        if (region->has_refused)
            worsen(reading, DRAMSTAT_ESTIMATED, "some threads of this region were left out");
    }
    start_anew(region);
    return count + (next - first);
}
