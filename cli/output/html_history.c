/* The data of the page of readings. cli/web/readings.js draws it. */
#include "html.h"
#include <math.h>

/* Of the series that are neither sums nor channels, each metric has the largest in its chart. */
enum { LINES_A_CHART = 8, MOST_CHARTS = 40 };

struct entry {
    const struct series *series;
    struct slot whole;
    size_t arrival;
    bool is_drawn;
};

static bool is_channel_traffic(const struct series *series)
{
    return series->sums[0] && series->latest.scope.channel != DRAMSTAT_NONE;
}

/* The rows by socket or system say no more than their sums. */
static bool is_shown(const struct series *series)
{
    return !series->latest.vacant && (!series->sums[0] || is_channel_traffic(series));
}

static int compare_charts(const struct series *a, const struct series *b)
{
    return strcmp(a->host, b->host) ?: strcmp(a->latest.metric, b->latest.metric);
}

static int by_chart_and_size(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return compare_charts(a->series, b->series) ?: COMPARE(b->whole.integral, a->whole.integral);
}

static int by_arrival(const void *a, const void *b)
{
    return COMPARE(((const struct entry *)a)->arrival, ((const struct entry *)b)->arrival);
}

static void choose_drawn(struct entry *entries, size_t count)
{
    const struct series *chart = NULL;
    size_t charts = 0, lines = 0;

    qsort(entries, count, sizeof *entries, by_chart_and_size);
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        entry->is_drawn = entry->series->is_sum || is_channel_traffic(entry->series);
        /* A region's reading does not say when in its interval it was. */
        if (entry->is_drawn || entry->series->latest.scope.region)
            continue;
        if (!chart || compare_charts(chart, entry->series) != 0) {
            chart = entry->series;
            charts++;
            lines = 0;
        }
        entry->is_drawn = ++lines <= LINES_A_CHART && charts <= MOST_CHARTS;
    }
    qsort(entries, count, sizeof *entries, by_arrival);
}

/* Five digits are more than a chart can show. */
static void add_level(struct text *text, double level)
{
    int exponent = 0;

    if (!isfinite(level)) {
        text_add(text, "null");
        return;
    }
    for (; level >= 1e5; exponent++)
        level /= 10;
    if (level < 1e3)
        text_real(text, level);
    else
        text_whole(text, (uint64_t)(level + 0.5));
    if (exponent) {
        text_char(text, 'e');
        text_whole(text, exponent);
    }
}

/* An interval that merely touches a slot is in its mean, but not in its `highest`. */
static double highest_of(struct slot slot)
{
    return slot.seconds > 0 ? MAX(slot.highest, slot_mean(slot)) : NAN;
}

/* `marks` has a letter for each slot: the first of its status, in upper case if it has a gap. */
static void add_slots(struct text *text, const struct history *history, const struct series *series,
                      int64_t end)
{
    bool has_highs = history->step_ns > history->grain_ns && !is_channel_traffic(series);

    text_add(text, "{\"kind\":\"slots\",\"marks\":\"");
    for (int64_t i = history->first; i < end; i++) {
        struct slot slot = series_slot(history, series, i);
        bool is_edge = i == history->first || i == end - 1;

        text_char(text, (!is_edge && slot_has_gap(history, slot) ? "OSE" : "ose")[slot.status]);
    }
    text_char(text, '"');
    for (int is_high = 0; is_high <= has_highs; is_high++) {
        text_add(text, is_high ? ",\"highs\":[" : ",\"means\":[");
        for (int64_t i = history->first; i < end; i++) {
            struct slot slot = series_slot(history, series, i);

            if (i > history->first)
                text_char(text, ',');
            add_level(text, is_high ? highest_of(slot) : slot_mean(slot));
        }
        text_char(text, ']');
    }
    text_add(text, "}\n");
}

static void add_entry(struct output *data, const struct entry *entry)
{
    const struct series *series = entry->series;
    const struct dramstat_reading *latest = &series->latest;
    const struct dramstat_scope *scope = &latest->scope;
    double mean = slot_mean(entry->whole);

    OUTPUT_RECORD(
        data, text_cell("kind", "series"), text_cell("host", series->host),
        text_cell("metric", latest->metric), text_cell("unit", dramstat_unit_name(latest->unit)),
        truth_cell("isRate", is_amount(latest)), truth_cell("isSum", series->is_sum),
        truth_cell("isChannel", is_channel_traffic(series)), scope_cell("socket", scope->socket),
        scope_cell("channel", scope->channel), scope_cell("node", scope->node),
        scope_cell("cpu", scope->cpu), scope_cell("pid", scope->pid), text_cell("pmu", scope->pmu),
        text_cell("cgroup", scope->cgroup), text_cell("region", scope->region),
        text_cell("name", scope->name), text_cell("source", dramstat_source_name(latest->source)),
        text_cell("status",
                  dramstat_status_name(isnan(mean) ? latest->status : entry->whole.status)),
        text_cell("reason", series->reason), real_cell("mean", mean, 0),
        real_cell("highest", highest_of(entry->whole), 0), whole_cell("count", series->count),
        real_cell("seconds", entry->whole.seconds, 0), real_cell("peak", latest->peak, 0));
}

/* The last interval may have left no more than a sliver in the last slot. */
static int64_t end_of(const struct history *history)
{
    ARRAY_EACH (series, &history->series)
        if (series_slot(history, *series, history->end - 1).seconds > 0)
            return history->end;
    return MAX(history->end - 1, history->first + 1);
}

void html_history(struct text *page, const struct history *history, int64_t refresh_ns)
{
    AUTO_FREE struct entry *entries = calloc(history->series.count + 1, sizeof *entries);
    struct output data = PAGE_DATA;
    int64_t end = end_of(history);
    size_t count = 0;

    if (!entries) {
        page->failed = true;
        return;
    }
    ARRAY_EACH (series, &history->series)
        if (is_shown(*series)) {
            entries[count] = (struct entry){*series, series_whole(history, *series), count};
            count++;
        }
    choose_drawn(entries, count);
    int64_t start_ns = history->origin_ns + history->first * history->step_ns;
    OUTPUT_RECORD(&data, text_cell("kind", "page"), real_cell("start", (double)start_ns / 1e9, 0),
                  real_cell("step", (double)history->step_ns / 1e9, 0),
                  whole_cell("slots", end - history->first),
                  real_cell("refresh", (double)refresh_ns / 1e9, 0));
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        add_entry(&data, entry);
        if (entry->is_drawn && entry->whole.seconds > 0)
            add_slots(&data.text, history, entry->series, end);
    }
    html_page(page, "readings", &data);
}
