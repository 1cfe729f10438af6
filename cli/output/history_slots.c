#include "history_slots.h"
#include <math.h>

static size_t place_of(const struct history *history, int64_t index)
{
    int64_t width = (int64_t)history->width, rest = index % width;

    return rest < 0 ? rest + width : rest;
}

int64_t slot_index_at(const struct history *history, int64_t time_ns)
{
    int64_t offset = time_ns - history->origin_ns;

    return offset / history->step_ns - (offset % history->step_ns < 0);
}

static void merge(struct slot *into, struct slot slot)
{
    *into = (struct slot){into->integral + slot.integral, into->seconds + slot.seconds,
                          MAX(into->highest, slot.highest), MAX(into->status, slot.status)};
}

/* Intervals never end on the dot, so a sliver of one is not a value, and its lack is no gap. */
static double sliver_seconds(const struct history *history)
{
    return (double)history->grain_ns / 2e9;
}

struct slot series_slot(const struct history *history, const struct series *series, int64_t index)
{
    struct slot slot = series->slots[place_of(history, index)];
    bool is_there = index >= history->first && index < history->end;

    return is_there && slot.seconds >= sliver_seconds(history) ? slot : (struct slot){0};
}

struct slot series_whole(const struct history *history, const struct series *series)
{
    struct slot whole = {0};

    for (size_t i = 0; i < history->width; i++)
        merge(&whole, series->slots[i]);
    return whole;
}

double slot_mean(struct slot slot)
{
    return slot.seconds > 0 ? (double)slot.integral / slot.seconds : NAN;
}

bool slot_has_gap(const struct history *history, struct slot slot)
{
    return (double)history->step_ns / 1e9 - slot.seconds > sliver_seconds(history);
}

static int double_step(struct history *history, struct dramstat_error *error)
{
    AUTO_FREE struct slot *before = calloc(history->width, sizeof *before);

    if (!before)
        return fail_memory(error);
    ARRAY_EACH (each, &history->series) {
        struct slot *slots = (*each)->slots;

        memcpy(before, slots, history->width * sizeof *slots);
        memset(slots, 0, history->width * sizeof *slots);
        for (int64_t i = history->first; i < history->end; i++)
            merge(&slots[place_of(history, i >> 1)], before[place_of(history, i)]);
    }
    history->first >>= 1;
    history->end = (history->end + 1) >> 1;
    history->step_ns *= 2;
    return 0;
}

static void slide_to(struct history *history, int64_t end)
{
    int64_t width = (int64_t)history->width;

    for (int64_t i = MAX(history->end, end - width); i < end; i++)
        ARRAY_EACH (series, &history->series)
            (*series)->slots[place_of(history, i)] = (struct slot){0};
    history->end = MAX(history->end, end);
    history->first = MAX(history->first, end - width);
}

void history_restart(struct history *history, int64_t step_ns)
{
    ARRAY_EACH (series, &history->series)
        memset((*series)->slots, 0, history->width * sizeof(struct slot));
    history->step_ns = step_ns;
    history->first = history->end = 0;
}

/* To two digits: an interval of 1.0002 s was meant to be one of 1 s. */
static int64_t round_step(int64_t ns)
{
    int64_t unit = 1;

    while (ns / unit >= 100)
        unit *= 10;
    return (ns + unit / 2) / unit * unit;
}

int slots_make_room(struct history *history, int64_t from_ns, int64_t to_ns,
                    struct dramstat_error *error)
{
    if (history->slides && history->end && slot_index_at(history, to_ns) < history->end - 2)
        history_restart(history, history->step_ns); /* the clock was set back */
    if (history->first == history->end) {
        history->grain_ns = history->step_ns = history->step_ns ?: round_step(to_ns - from_ns);
        history->origin_ns = from_ns;
    }
    if (history->slides) {
        slide_to(history, slot_index_at(history, to_ns - 1) + 1);
        return 0;
    }
    for (;;) {
        int64_t first = MIN(history->first, slot_index_at(history, from_ns));
        int64_t end = MAX(history->end, slot_index_at(history, to_ns - 1) + 1);

        if (end - first <= (int64_t)history->width) {
            history->first = first;
            history->end = end;
            return 0;
        }
        TRY(double_step(history, error));
    }
}

void slots_spread(const struct history *history, struct series *series)
{
    const struct dramstat_reading *reading = &series->latest;
    int64_t to_ns = reading->time_ns, from_ns = to_ns - reading->duration_ns;
    double level = reading_level(reading);

    series->count += reading->count;
    if (isnan(level)) {
        series->gap_seconds += (double)reading->duration_ns / 1e9;
        return;
    }
    for (int64_t i = MAX(history->first, slot_index_at(history, from_ns)); i < history->end; i++) {
        int64_t begins = history->origin_ns + i * history->step_ns;
        int64_t overlap = MIN(to_ns, begins + history->step_ns) - MAX(from_ns, begins);
        double seconds = (double)overlap / 1e9;
        bool is_mostly_here = 2 * overlap >= MIN(reading->duration_ns, history->step_ns);

        if (overlap <= 0)
            break;
        merge(&series->slots[place_of(history, i)],
              (struct slot){(float)(level * seconds), (float)seconds,
                            is_mostly_here ? (float)level : 0, reading->status});
    }
}
