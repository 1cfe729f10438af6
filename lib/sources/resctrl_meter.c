#include "files.h"
#include "resctrl.h"
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

const struct flaw counter_fell = {DRAMSTAT_INVALID, "a resctrl counter went down"};
static const struct flaw unavailable = {DRAMSTAT_NOT_COUNTED,
                                        "resctrl said Unavailable: the CPU had no count"};

static int open_counter(const struct meter *meter, enum mbm_event event)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/%s/%s", meter->group, meter->domain->folder,
             resctrl_events[event]);
    return openat(meter->resctrl->root, path, O_RDONLY | O_CLOEXEC);
}

int meter_open(struct meter *meter, const struct resctrl *resctrl, const char *group, size_t domain,
               bool is_new, struct dramstat_error *error)
{
    *meter = (struct meter){resctrl, group, &resctrl->domains.items[domain], {-1, -1, -1}};
    EACH_EVENT (event, resctrl->events) {
        meter->gaps[event] = is_new ? NULL : &unavailable;
        meter->fds[event] = open_counter(meter, event);
        if (meter->fds[event] < 0 && errno != ENOENT)
            return resctrl_refusal(resctrl, "open a counter", error);
    }
    meter_rebase(meter);
    return 0;
}

void meter_close(struct meter *meter)
{
    EACH_EVENT (event, meter->group ? ~0u : 0)
        close_descriptor(&meter->fds[event]);
    meter->group = NULL;
}

void meter_prime(const struct meter *meter, enum mbm_event event)
{
    char text[32];

    if (event != MBM_OCCUPANCY && (meter->resctrl->skips_idle || meter->resctrl->assigns_counters))
        (void)!pread(meter->fds[event], text, sizeof text, 0);
}

void meter_rebase(struct meter *meter)
{
    uint64_t ignored;

    EACH_EVENT (event, meter->resctrl->events & ~(1u << MBM_OCCUPANCY)) {
        meter_prime(meter, event);
        meter_read(meter, event, &ignored);
    }
}

static const struct flaw *parse_counter(const char *text, uint64_t *value)
{
    static const struct flaw unassigned = {DRAMSTAT_NOT_COUNTED,
                                           "resctrl said Unassigned: no counter was left for it"},
                             failed = {DRAMSTAT_INVALID,
                                       "resctrl said Error: the CPU refused to read the counter"};
    char *end;

    *value = strtoull(text, &end, 10);
    if (end != text)
        return NULL;
    return !strncmp(text, "Unav", 4)   ? &unavailable
           : !strncmp(text, "Unas", 4) ? &unassigned
                                       : &failed;
}

const struct flaw *meter_read(struct meter *meter, enum mbm_event event, uint64_t *amount)
{
    static const struct flaw vanished = {
        DRAMSTAT_INVALID, "a counter vanished: its group was removed, or its CPUs went offline"};
    const struct flaw *earlier_gap = meter->gaps[event];
    char text[32] = "";
    uint64_t value;

    *amount = 0;
    if (meter->fds[event] < 0) {
        /* No CPU of that cache is online, so its zero is true. */
        if (!file_exists(meter->resctrl->root, "%s", meter->domain->folder)) {
            meter->gaps[event] = &vanished;
            return NULL;
        }
        meter->fds[event] = open_counter(meter, event);
    }
    if (pread(meter->fds[event], text, sizeof text - 1, 0) <= 0) {
        close_descriptor(&meter->fds[event]);
        return meter->gaps[event] = &vanished;
    }
    const struct flaw *gap = parse_counter(text, &value);
    bool is_idle = gap == &unavailable && meter->resctrl->skips_idle && event != MBM_OCCUPANCY;
    /* It has yet to run in this cache, and will count from 0 when it does. */
    if (is_idle && !earlier_gap && !meter->last[event])
        return NULL;
    meter->gaps[event] = gap;
    /* Losing the counter is a gap, and so is getting one again. Between them, it did not run. */
    if (gap)
        return is_idle && earlier_gap == gap ? NULL : gap;
    uint64_t before = event == MBM_OCCUPANCY ? 0 : meter->last[event];
    meter->last[event] = value;
    if (earlier_gap && event != MBM_OCCUPANCY)
        return earlier_gap;
    if (value < before)
        return &counter_fell;
    *amount = value - before;
    return NULL;
}
