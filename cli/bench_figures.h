/* A benchmark's trials, gathered into the figures that tables and plots show. */
#ifndef BENCH_FIGURES_H
#define BENCH_FIGURES_H

#include "output/output.h"

struct bench_figure {
    const struct dramstat_reading *first; /* has the metric, scope, threads, size and status */
    double median, lowest, highest;       /* in GB/s or ns */
    double spread; /* half the range of the middle half of the trials, as a share of the median */
};

struct bench_figures {
    ARRAY_FIELDS(struct bench_figure);
};

int bench_figures_gather(struct bench_figures *figures, const struct dramstat_reading *readings,
                         size_t count, struct dramstat_error *error);

static inline bool is_latency(const struct bench_figure *figure)
{
    return figure->first->unit == DRAMSTAT_NS;
}

static inline const char *figure_unit(const struct bench_figure *figure)
{
    return is_latency(figure) ? "ns" : "GB/s";
}

/* A record of kind `figure` for each. */
void bench_figures_record(struct output *output, const struct bench_figures *figures);

enum { SIZE_TEXT = 16 };
/* Such as "48 KiB" or "1.5 MiB". */
const char *size_text(char text[SIZE_TEXT], uint64_t bytes);

struct bench_results {
    enum dramstat_bench_kind kind;
    struct bench_figures figures;
    const struct dramstat_bench_info *bench; /* NULL for the page of saved trials */
    const char *title;
};

/* For a terminal. */
int bench_draw(struct output *output, const struct bench_results *results,
               struct dramstat_error *error);
void bench_draw_notes(struct output *output, const struct bench_figures *figures);

/* For AUTO(). */
static inline void close_bench(struct dramstat_bench **bench)
{
    dramstat_bench_close(*bench);
}

/* The `progress` of a benchmark's options: draws the bar, and hears of Ctrl-C. */
bool bench_progress(void *context, const char *label, double share);

#endif
