#include "history.h"
#include "hash.h"
#include "history_slots.h"
#include "status.h"
#include <math.h>

enum { MOST_SERIES = 20000 };

double reading_level(const struct dramstat_reading *reading)
{
    if (!has_value(reading) || reading->duration_ns <= 0)
        return NAN;
    return is_amount(reading) ? reading->value * 1e9 / (double)reading->duration_ns
                              : reading->value;
}

/* Series */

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
            slot_index_at(history, series->latest.time_ns) < history->first)
            free_series(series);
        else
            history->series.items[kept++] = series;
    }
    history->series.count = kept;
}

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

static int level_of(const struct dramstat_reading *part)
{
    return (part->scope.socket != DRAMSTAT_NONE) + (part->scope.channel != DRAMSTAT_NONE);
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
            if (!*metric)
                continue;
            TRY(find_series(history, part->host, &shape, true, sum, error));
            (*sum++)->parts.known[level_of(&part->latest)]++;
        }
    return 0;
}

static void add_to_sum(const struct history *history, struct series *sum,
                       const struct dramstat_reading *part)
{
    struct parts *parts = &sum->parts;
    bool is_first = !is_current(history, sum), is_total = *part->metric == 't';

    parts->level = level_of(part);
    parts->taken = is_first ? 1 : parts->taken + 1;
    /* Counters that know no direction give a `total`, beside reads and writes without a value. */
    if (!is_first && parts->are_totals && !is_total)
        return;
    is_first |= is_total && !parts->are_totals;
    parts->are_totals = is_total;

    const struct dramstat_reading so_far =
        is_first ? (struct dramstat_reading){.coverage = 1} : sum->latest;
    if (is_first || part->status > so_far.status)
        set_latest(history, sum, part);
    sum->latest.vacant = false;
    sum->latest.coverage = MIN(so_far.coverage, part->coverage);
    sum->latest.count = has_value(&sum->latest) ? so_far.count + part->count : 0;
    sum->latest.value = has_value(&sum->latest) ? (double)sum->latest.count : NAN;
    /* Reads and writes share one peak. */
    bool repeats_peak = *part->metric == 'w' && *sum->latest.metric == 't';
    sum->latest.peak = so_far.peak + (repeats_peak ? 0 : part->peak);
}

static void end_sum(const struct history *history, struct series *sum)
{
    struct parts *parts = &sum->parts;

    parts->most_taken[parts->level] = MAX(parts->most_taken[parts->level], parts->taken);
    if (parts->taken < parts->known[parts->level]) {
        struct dramstat_reading lacking = sum->latest;

        worsen(&lacking, DRAMSTAT_NOT_COUNTED, "an interval lacks some of its rows");
        drop_unknown_value(&lacking);
        set_latest(history, sum, &lacking);
    }
    slots_spread(history, sum);
}

bool history_is_scattered(const struct history *history)
{
    ARRAY_EACH (series, &history->series)
        for (size_t level = 0; level < LENGTH((*series)->parts.known); level++)
            if ((*series)->parts.most_taken[level] < (*series)->parts.known[level])
                return true;
    return false;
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
        end_sum(history, *sum);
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
        TRY(slots_make_room(history, reading->time_ns - reading->duration_ns, reading->time_ns,
                            error));
        if (history->slides)
            drop_departed(history);
        history->interval++;
    }
    history->next = 1 + TRY(find_series(history, host, reading, false, &series, error));
    if (is_current(history, series))
        return 0; /* a line that is there twice must not count twice */
    if (!series->interval && is_traffic(series))
        TRY(link_sums(history, series, error));
    set_latest(history, series, reading);
    slots_spread(history, series);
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
