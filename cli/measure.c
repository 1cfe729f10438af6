#include "measure.h"
#include "child.h"
#include "files.h"
#include "messages.h"
#include "output/progress.h"
#include "signals.h"
#include "values.h"
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

struct run {
    struct call *call;
    const struct measurement *measurement;
    struct output *output;
    struct dramstat_monitor *monitor;
    struct child child;
    int regions;     /* readable while the COMMAND waits for a poll; or negative */
    struct ids pids; /* of -p: without a COMMAND, the run ends with the last of them */
    int64_t next_look_ns;
    bool pids_are_gone;
    uint64_t rounds_ended;
    bool has_values;
};

void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int emit(struct run *run, struct dramstat_error *error)
{
    const struct dramstat_reading *readings;
    size_t count = dramstat_read(run->monitor, &readings);

    for (size_t i = 0; i < count && !run->has_values; i++)
        run->has_values = readings[i].status < DRAMSTAT_NOT_COUNTED;
    if (run->measurement->on_round)
        progress_clear();
    output_readings(run->output, readings, count);
    return output_flush(run->output, error);
}

static bool poll_ends_pass(struct run *run)
{
    const struct measurement *measurement = run->measurement;
    uint64_t ended = dramstat_poll(run->monitor);

    if (ended == run->rounds_ended)
        return false;
    run->rounds_ended = ended;
    if (measurement->on_round)
        measurement->on_round(ended);
    return measurement->rounds_a_pass && ended % *measurement->rounds_a_pass == 0;
}

/* Also if its parent has not collected it: that may be waiting for us. */
static bool has_ended(pid_t pid)
{
    char status[4096];

    if (read_text(AT_FDCWD, status, sizeof status, "/proc/%d/status", pid) <= 0)
        return kill(pid, 0) < 0 && errno == ESRCH;
    return *(find_field(status, "State") ?: "") == 'Z' &&
           strtol(find_field(status, "Threads") ?: "1", NULL, 10) <= 1;
}

static bool must_stop(struct run *run, int64_t now)
{
    struct ids *pids = &run->pids;

    if (pids->count && now >= run->next_look_ns) {
        while (pids->count && has_ended(pids->items[pids->count - 1]))
            run->pids_are_gone = --pids->count == 0;
        run->next_look_ns = now + 100 * MILLISECOND;
    }
    return run->pids_are_gone || stop_is_requested();
}

/* Polls until readings are due, and returns the time then. */
static int64_t await_readings(struct run *run, int64_t due)
{
    for (;;) {
        int64_t poll = dramstat_next_poll(run->monitor);
        int64_t look = run->pids.count ? run->next_look_ns : DRAMSTAT_NEVER;

        bool is_wanted = sleep_until(MIN(due, MIN(poll, look)), run->regions);
        int64_t now = dramstat_now();
        if (must_stop(run, now) || now >= due ||
            ((is_wanted || now >= poll) && poll_ends_pass(run)))
            return now;
    }
}

static int emit_all(struct run *run, int64_t start, struct dramstat_error *error)
{
    const struct call *call = run->call;
    int64_t interval = call->interval_ns, duration = call->duration_ns, now = start;

    if (!interval && !duration && !call->program && !run->pids.count &&
        !run->measurement->rounds_a_pass)
        duration = SECOND;
    int64_t end = duration ? start + duration : DRAMSTAT_NEVER;
    for (uint64_t emitted = 1;; emitted++) {
        /* From the start, so that it does not drift; a tick that was missed is skipped. */
        int64_t tick = interval ? now + interval - (now - start) % interval : DRAMSTAT_NEVER;

        now = await_readings(run, MIN(tick, end));
        /* Asked first: a stop that comes during the read leaves one more interval to report. */
        bool is_last =
            now >= end || emitted == call->count || run->pids_are_gone || stop_is_requested();
        TRY(emit(run, error));
        if (is_last)
            return 0;
    }
}

/* Returns 0, a negative errno, or the status of a COMMAND that could not be run. */
static int set_up_and_emit(struct run *run, struct dramstat_error *error)
{
    struct call *call = run->call;

    signals_catch(run->child.pid);
    raise_descriptor_limit();
    if (!call->program)
        TRY(parse_pids(call, &run->pids, error));
    TRY(call_machine(call, error));
    DRAMSTAT_OPTIONS(dramstat_monitor_options, options, .machine = call->machine,
                     .interval_ns = call->interval_ns ?: call->duration_ns,
                     .dwell_ns = run->measurement->dwell_ns, .watcher = true);
    TRY(dramstat_open(&run->monitor, &options, error));
    TRY(run->measurement->set_up(call, run->monitor, run->child.pid, error));
    if (run->child.pid && run->measurement->has_regions) {
        run->regions = dramstat_add_regions(run->monitor, &run->child.variable, error);
        if (run->regions < 0)
            notice("%s", error->message);
    }
    TRY(dramstat_start(run->monitor, error));

    int64_t start = dramstat_now();
    int unrun = run->child.pid ? child_release(&run->child) : 0;
    if (unrun)
        return unrun;
    TRY(emit_all(run, start, error));
    if (!run->has_values && !call->program)
        return fail(error, ENODATA, "nothing could be measured");
    return 0;
}

int measure_into(struct output *output, struct call *call, const struct measurement *measurement,
                 struct dramstat_error *error)
{
    struct run run = {call, measurement, output, .regions = -1};
    struct rlimit users_limit;

    if (call->program)
        TRY(child_fork(&run.child, call->program, error));
    getrlimit(RLIMIT_NOFILE, &users_limit);
    int result = set_up_and_emit(&run, error);
    dramstat_close(run.monitor);
    setrlimit(RLIMIT_NOFILE, &users_limit); /* for the next COMMAND */
    free(run.pids.items);
    return child_conclude(&run.child, result, error);
}

int measure(struct call *call, const struct measurement *measurement, struct dramstat_error *error)
{
    struct output output;

    TRY(output_open(&output, call, error));
    output.table.layout = measurement->layout;
    if (measurement->rounds_a_pass && call->count > 1)
        output.table.interval_ns = SECOND;
    return output_close(&output, measure_into(&output, call, measurement, error), error);
}
