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

static int write_page(struct output *output, const struct call *call, struct dramstat_error *error)
{
    AUTO(history_free) struct history history = {PAGE_SLOTS};

    for (char **path = call->operands; path < call->operands + call->operand_count; path++) {
        if (output_would_replace(output, *path))
            return fail(error, EINVAL, "the page would be written over the readings, %s", *path);
        TRY(saved_readings_each(*path, take, &history, error));
    }
    history_end_interval(&history);
    if (!history.series.count)
        return fail(error, ENODATA, "there are no readings to show");
    if (history_is_scattered(&history)) {
        error_set(error, EBADMSG, "no interval has the rows of all sockets and channels together");
        error_remedy(error, "if the rows were sorted, sort them by `host` and `time` again");
        return -EBADMSG;
    }
    html_history(&output->text, &history, 0);
    return 0;
}

int html_saved_readings(struct call *call, struct dramstat_error *error)
{
    struct output output;

    if (call_flag(call, "by"))
        return fail(error, EINVAL, "the page of readings shows every scope, and takes no --by");
    TRY(output_open(&output, call, error));
    return output_close(&output, write_page(&output, call, error), error);
}
