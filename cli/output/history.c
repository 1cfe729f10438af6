#include "history.h"
#include "hash.h"
#include <math.h>

enum { MOST_SERIES = 20000 };

bool is_amount(const struct dramstat_reading *reading)
{
    return reading->unit == DRAMSTAT_EVENTS ||
           (reading->unit == DRAMSTAT_BYTES && strcmp(reading->metric, "llc_occupancy") != 0);
}

double reading_level(const struct dramstat_reading *reading)
{
    if (!has_value(reading) || reading->duration_ns <= 0)
        return NAN;
    return is_amount(reading) ? reading->value * 1e9 / (double)reading->duration_ns
                              : reading->value;
}

/* Slots */

static size_t place_of(const struct history *history, int64_t index)
{
    int64_t width = (int64_t)history->width, rest = index % width;

    return rest < 0 ? rest + width : rest;
}

static int64_t index_at(const struct history *history, int64_t time_ns)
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

static void free_series(struct series *series)
{
    const struct dramstat_scope *scope = &series->latest.scope;
    const char *texts[] = {series->host, series->reason, series->latest.metric,
                           scope->pmu,   scope->cgroup,  scope->region,
                           scope->name};

    TABLE_EACH (text, texts)
        free((char *)*text);
    free(series);
}

/* Processes and cgroups come and go without end. Sums stay, as other series point to them. */
static void drop_departed(struct history *history)
{
    size_t kept = 0;

    ARRAY_EACH (each, &history->series) {
        struct series *series = *each;

        if (!series->is_sum && !is_current(history, series) &&
            index_at(history, series->latest.time_ns) < history->first)
            free_series(series);
        else
            history->series.items[kept++] = series;
    }
    history->series.count = kept;
}

static void slide_to(struct history *history, int64_t end)
{
    int64_t width = (int64_t)history->width;

    for (int64_t i = MAX(history->end, end - width); i < end; i++)
        ARRAY_EACH (series, &history->series)
            (*series)->slots[place_of(history, i)] = (struct slot){0};
    history->end = MAX(history->end, end);
    history->first = MAX(history->first, end - width);
    drop_departed(history);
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

static int make_room(struct history *history, int64_t from_ns, int64_t to_ns,
                     struct dramstat_error *error)
{
    if (history->slides && history->end && index_at(history, to_ns) < history->end - 2)
        history_restart(history, history->step_ns); /* the clock was set back */
    if (history->first == history->end) {
        history->grain_ns = history->step_ns = history->step_ns ?: round_step(to_ns - from_ns);
        history->origin_ns = from_ns;
    }
    if (history->slides) {
        slide_to(history, index_at(history, to_ns - 1) + 1);
        return 0;
    }
    for (;;) {
        int64_t first = MIN(history->first, index_at(history, from_ns));
        int64_t end = MAX(history->end, index_at(history, to_ns - 1) + 1);

        if (end - first <= (int64_t)history->width) {
            history->first = first;
            history->end = end;
            return 0;
        }
        TRY(double_step(history, error));
    }
}

/* Shares the latest reading among the slots that it overlaps. */
static void spread(const struct history *history, struct series *series)
{
    const struct dramstat_reading *reading = &series->latest;
    int64_t to_ns = reading->time_ns, from_ns = to_ns - reading->duration_ns;
    double level = reading_level(reading);

    series->count += reading->count;
    if (isnan(level)) {
        series->gap_seconds += (double)reading->duration_ns / 1e9;
        return;
    }
    for (int64_t i = MAX(history->first, index_at(history, from_ns)); i < history->end; i++) {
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

/* Series */

static uint64_t identity_of(const char *host, const struct dramstat_reading *reading, bool is_sum)
{
    const struct dramstat_scope *scope = &reading->scope;
    const char *texts[] = {host,          reading->metric, scope->pmu,
                           scope->cgroup, scope->region,   scope->name};
    const int numbers[] = {scope->socket, scope->channel, scope->node,
                           scope->cpu,    scope->pid,     is_sum};
    uint64_t hash = EMPTY_HASH;

    TABLE_EACH (number, numbers)
        hash = hash_word(hash, *number);
    TABLE_EACH (text, texts)
        hash = hash_text(hash, *text, SIZE_MAX);
    return hash;
}

static bool is_series_of(const struct series *series, const char *host,
                         const struct dramstat_reading *reading, bool is_sum)
{
    return series->is_sum == is_sum &&
           dramstat_same_scope(&series->latest.scope, &reading->scope) &&
           is_metric(series, reading->metric) && series->latest.unit == reading->unit &&
           strcmp(series->host, host) == 0;
}

static int add_series(struct history *history, const char *host,
                      const struct dramstat_reading *reading, bool is_sum, struct series **added,
                      struct dramstat_error *error)
{
    if (history->series.count == MOST_SERIES)
        return fail(error, E2BIG, "there are more than %d series (metrics times scopes) to show",
                    MOST_SERIES);
    struct series *series = calloc(1, sizeof *series + history->width * sizeof(struct slot));
    if (!series)
        return fail_memory(error);
    *series = (struct series){*reading, host, .is_sum = is_sum,
                              .identity = identity_of(host, reading, is_sum)};
    struct dramstat_scope *scope = &series->latest.scope;
    const char **texts[] = {&series->host,  &series->latest.metric, &scope->pmu,
                            &scope->cgroup, &scope->region,         &scope->name};
    bool is_whole = true;
    TABLE_EACH (text, texts)
        if (**text) {
            **text = strdup(**text);
            is_whole &= **text != NULL;
        }
    if (!is_whole || !ARRAY_APPEND(&history->series, series)) {
        free_series(series);
        return fail_memory(error);
    }
    *added = series;
    return 0;
}

/* Returns its place in the history. */
static int find_series(struct history *history, const char *host,
                       const struct dramstat_reading *reading, bool is_sum, struct series **found,
                       struct dramstat_error *error)
{
    uint64_t identity = identity_of(host, reading, is_sum);
    size_t count = history->series.count;

    /* Intervals have much the same rows, in the same order. */
    for (size_t tried = 0, at = history->next; tried < count; tried++, at++) {
        at = at < count ? at : 0;
        *found = history->series.items[at];
        if ((*found)->identity == identity && is_series_of(*found, host, reading, is_sum))
            return (int)at;
    }
    TRY(add_series(history, host, reading, is_sum, found, error));
    return (int)count;
}

/* The reading's strings will not last, so the series keeps its own. */
static void set_latest(const struct history *history, struct series *series,
                       const struct dramstat_reading *reading)
{
    struct dramstat_reading copy = *reading;

    if (reading->reason && strcmp(reading->reason, series->reason ?: "") != 0) {
        char *reason = strdup(reading->reason);

        free((char *)series->reason);
        series->reason = reason;
    }
    copy.metric = series->latest.metric;
    copy.scope = series->latest.scope;
    copy.reason = reading->reason ? series->reason : NULL;
    series->latest = copy;
    series->interval = history->interval;
}

/* Sums */

static bool is_traffic(const struct series *series)
{
    struct dramstat_scope place = DRAMSTAT_WHOLE_SYSTEM;

    place.socket = series->latest.scope.socket;
    place.channel = series->latest.scope.channel;
    return series->latest.unit == DRAMSTAT_BYTES &&
           dramstat_same_scope(&place, &series->latest.scope) &&
           (is_metric(series, "read") || is_metric(series, "write") || is_metric(series, "total"));
}

static int link_sums(struct history *history, struct series *part, struct dramstat_error *error)
{
    const char *metrics[] = {part->latest.metric, is_metric(part, "total") ? NULL : "total"};
    struct dramstat_reading shape = {.scope = DRAMSTAT_WHOLE_SYSTEM, .unit = DRAMSTAT_BYTES};
    struct series **sum = part->sums;

    for (int is_socket = 0; is_socket <= (part->latest.scope.socket >= 0); is_socket++)
        TABLE_EACH (metric, metrics) {
            shape.metric = *metric;
            shape.scope.socket = is_socket ? part->latest.scope.socket : DRAMSTAT_NONE;
            if (*metric)
                TRY(find_series(history, part->host, &shape, true, sum++, error));
        }
    return 0;
}

static void add_to_sum(const struct history *history, struct series *sum,
                       const struct dramstat_reading *part)
{
    struct dramstat_reading so_far = sum->latest;

    if (!is_current(history, sum))
        so_far = (struct dramstat_reading){.coverage = 1};
    if (!is_current(history, sum) || part->status > so_far.status)
        set_latest(history, sum, part);
    sum->latest.vacant = false;
    sum->latest.coverage = MIN(so_far.coverage, part->coverage);
    sum->latest.count = has_value(&sum->latest) ? so_far.count + part->count : 0;
    sum->latest.value = has_value(&sum->latest) ? (double)sum->latest.count : NAN;
    /* Reads and writes share one peak. */
    bool repeats_peak = *part->metric == 'w' && *sum->latest.metric == 't';
    sum->latest.peak = so_far.peak + (repeats_peak ? 0 : part->peak);
}

const struct series *history_sum(const struct history *history, int socket, const char *metric)
{
    ARRAY_EACH (series, &history->series)
        if ((*series)->is_sum && (*series)->latest.scope.socket == socket &&
            is_metric(*series, metric))
            return *series;
    return NULL;
}

void history_end_interval(struct history *history)
{
    ARRAY_EACH (sum, &history->open_sums)
        spread(history, *sum);
    history->open_sums.count = 0;
    history->last_taken = NULL;
}

static bool goes_on(const struct history *history, const char *host,
                    const struct dramstat_reading *reading)
{
    const struct series *last = history->last_taken;

    return last && last->latest.time_ns == reading->time_ns &&
           last->latest.duration_ns == reading->duration_ns && strcmp(last->host, host) == 0;
}

int history_take(struct history *history, const char *host, const struct dramstat_reading *reading,
                 struct dramstat_error *error)
{
    struct series *series = NULL;

    if (reading->duration_ns <= 0)
        return 0;
    if (reading->time_ns < reading->duration_ns || reading->time_ns > INT64_MAX / 2)
        return fail(error, ERANGE, "a reading's time is not between the years 1970 and 2116");
    if (!goes_on(history, host, reading)) {
        history_end_interval(history);
        TRY(make_room(history, reading->time_ns - reading->duration_ns, reading->time_ns, error));
        history->interval++;
    }
    history->next = 1 + TRY(find_series(history, host, reading, false, &series, error));
    if (is_current(history, series))
        return 0; /* a line that is there twice must not count twice */
    if (!series->interval && is_traffic(series))
        TRY(link_sums(history, series, error));
    set_latest(history, series, reading);
    spread(history, series);
    history->last_taken = series;
    for (size_t i = 0; i < LENGTH(series->sums) && series->sums[i]; i++) {
        struct series *sum = series->sums[i];

        if (!is_current(history, sum) && !ARRAY_APPEND(&history->open_sums, sum))
            return fail_memory(error);
        add_to_sum(history, sum, &series->latest);
    }
    return 0;
}

int history_add(struct history *history, const char *host, const struct dramstat_reading *readings,
                size_t count, struct dramstat_error *error)
{
    for (size_t i = 0; i < count; i++)
        TRY(history_take(history, host, &readings[i], error));
    history_end_interval(history);
    return 0;
}

void history_free(struct history *history)
{
    ARRAY_EACH (series, &history->series)
        free_series(*series);
    free(history->series.items);
    free(history->open_sums.items);
}
