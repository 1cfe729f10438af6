/* The data of a benchmark's page. cli/web/bench.js draws it. */
#include "html.h"
#include "html_reports.h"

int html_bench(struct output *output, const struct bench_results *results,
               struct dramstat_error *error)
{
    static const char *const kinds[] = {"peak", "latency", "loaded"};
    const struct dramstat_bench_info *bench = results->bench;
    struct output data = PAGE_DATA;

    OUTPUT_RECORD(&data, text_cell("kind", "page"), text_cell("benchmark", kinds[results->kind]),
                  text_cell("model", results->machine->model),
                  text_cell("instructions", bench->instructions),
                  real_cell("hugeShare", bench->huge_share, 0));
    for (size_t i = 0; i < LENGTH(bench->caches); i++)
        if (bench->caches[i])
            OUTPUT_RECORD(&data, text_cell("kind", "cache"), whole_cell("level", i + 1),
                          whole_cell("size", bench->caches[i]));
    ARRAY_EACH (figure, &results->figures) {
        const struct dramstat_reading *first = figure->first;

        OUTPUT_RECORD(
            &data, text_cell("kind", "figure"), text_cell("metric", first->metric),
            text_cell("name", first->scope.name), scope_cell("node", first->scope.node),
            whole_cell("threads", first->threads), whole_cell("size", first->size),
            text_cell("unit", is_latency(figure) ? "ns" : "GB/s"),
            real_cell("median", figure->median, 0), real_cell("spread", figure->spread, 0),
            real_cell("lowest", figure->lowest, 0), real_cell("highest", figure->highest, 0),
            text_cell("status", dramstat_status_name(first->status)),
            text_cell("reason", first->reason));
    }
    html_page(&output->text, "bench", &data);
    return output->text.failed ? fail_memory(error) : 0;
}
