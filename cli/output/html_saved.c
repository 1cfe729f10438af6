/* The page of a file of readings. */
#include "html.h"
#include "html_reports.h"
#include "saved_readings.h"

enum { PAGE_SLOTS = 1500 };

static int take(void *history, const char *host, const struct dramstat_reading *reading,
                struct dramstat_error *error)
{
    if (reading->source != DRAMSTAT_BENCH)
        return history_take(history, host ?: "", reading, error);
    error_set(error, EINVAL, "a benchmark's trials are no series over time");
    error_remedy(error, "for their page: dramstat bench -f html");
    return -EINVAL;
}

int html_saved_readings(struct output *output, const char *path, struct dramstat_error *error)
{
    AUTO(history_free) struct history history = {PAGE_SLOTS};

    TRY(saved_readings_each(path, take, &history, error));
    history_end_interval(&history);
    if (!history.series.count)
        return fail(error, ENODATA, "%s has no readings", path);
    html_history(&output->text, &history, 0);
    return 0;
}
