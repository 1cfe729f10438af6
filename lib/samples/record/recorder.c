#include "drain.h"
#include "existing.h"
#include "files.h"
#include <fcntl.h>
#include <inttypes.h>

/* At most this much is lost to kill -9. */
#define LONGEST_WAIT (250 * MILLISECOND)

struct dramstat_recorder {
    const struct dramstat_machine *machine;
    struct dramstat_recorder_info info;
    char *event;
    struct ids pids, threads;
    bool from_exec;
    enum { OPENED, STARTED, POLLED, FINISHED } state;
    struct samplers samplers;
    struct rings rings;
    struct writer writer;
    struct drain drain;
};

/* A thread's id stands for its process. */
static int add_process(struct ids *pids, int pid, struct dramstat_error *error)
{
    char status[1024];

    read_text(AT_FDCWD, status, sizeof status, "/proc/%d/status", pid ?: getpid());
    const char *leader = find_field(status, "Tgid");
    if (!leader)
        return fail(error, ESRCH, "there is no process %d", pid);
    return ids_add(pids, (int)strtol(leader, NULL, 10)) ? 0 : fail_memory(error);
}

/* Returns whether there are new ones. */
static int list_threads(struct dramstat_recorder *recorder, struct dramstat_error *error)
{
    size_t before = recorder->threads.count;

    ARRAY_EACH (pid, &recorder->pids)
        if (existing_tasks(*pid, &recorder->threads) == -ENOMEM)
            return fail_memory(error);
    if (recorder->pids.count && !recorder->threads.count)
        return fail(error, ESRCH, "the process has ended");
    return recorder->threads.count > before;
}

/* A thread that starts meanwhile may have inherited the events, or not. Beginning again is the
 * only way neither to miss it nor to sample it twice. */
static int attach(struct dramstat_recorder *recorder, struct dramstat_error *error)
{
    enum { ATTEMPTS = 4 };

    TRY(list_threads(recorder, error));
    for (int attempt = 1;; attempt++) {
        TRY(rings_open(&recorder->rings, recorder->machine, &recorder->samplers, &recorder->threads,
                       error));
        if (!TRY(list_threads(recorder, error)))
            return 0;
        if (attempt == ATTEMPTS)
            break;
        rings_close(&recorder->rings);
    }
    machine_log(recorder->machine, DRAMSTAT_NOTICE,
                "threads kept starting while dramstat attached, and it may have missed some");
    return 0;
}

static int set_up(struct dramstat_recorder *recorder, const struct dramstat_recorder_options *given,
                  struct dramstat_error *error)
{
    struct dramstat_recorder_options options;
    struct samplers *samplers = &recorder->samplers;

    TRY(OPTIONS_COPY(&options, given, error));
    if (!options.machine)
        return fail(error, EINVAL, "a recorder needs a machine");
    if (options.min_latency < DRAMSTAT_NONE || options.min_latency > UINT16_MAX)
        return fail(error, EINVAL, "a latency threshold goes up to %d cycles", UINT16_MAX);
    if (options.event && !(recorder->event = strdup(options.event)))
        return fail_memory(error);
    recorder->machine = options.machine;
    recorder->from_exec = options.from_exec && options.pid_count;
    for (size_t i = 0; i < options.pid_count; i++)
        TRY(add_process(&recorder->pids, options.pids[i], error));
    TRY(samplers_choose(samplers, &options, error));
    recorder->info = (struct dramstat_recorder_info){
        .sampler = samplers->title ?: recorder->event,
        .period = samplers->items->attr.sample_period,
        .min_latency = samplers->items->min_latency,
        .stepped_down = samplers->no_loads.code ? &samplers->no_loads : NULL,
        .is_user_only = samplers->items->attr.exclude_kernel,
    };
    if (!options.machine->info.is_live)
        return 0;
    TRY(attach(recorder, error));
    return drain_init(&recorder->drain, samplers, &recorder->threads, error);
}

int dramstat_recorder_open(struct dramstat_recorder **opened,
                           const struct dramstat_recorder_options *options,
                           struct dramstat_error *error)
{
    struct dramstat_recorder *recorder = calloc(1, sizeof *recorder);

    *opened = NULL;
    if (!recorder)
        return fail_memory(error);
    recorder->rings.epoll = recorder->writer.fd = -1;
    int result = set_up(recorder, options, error);
    if (result < 0)
        dramstat_recorder_close(recorder);
    else
        *opened = recorder;
    return result;
}

const struct dramstat_recorder_info *
dramstat_recorder_info(const struct dramstat_recorder *recorder)
{
    return &recorder->info;
}

static void take_samples(void *context)
{
    struct dramstat_recorder *recorder = context;

    drain_rings(&recorder->drain, &recorder->rings, &recorder->writer, &recorder->info);
}

static int begin(struct dramstat_recorder *recorder, const char *path, struct dramstat_error *error)
{
    struct writer *writer = &recorder->writer;
    AUTO_FREE struct ids everyone = {0};

    TRY(writer_open(writer, path, &recorder->samplers, error));
    if (!recorder->info.is_user_only)
        existing_kernel(writer);
    /* First, so that nothing happens unseen between the two. */
    TRY(rings_enable(&recorder->rings, error));
    if (!recorder->pids.count && existing_tasks(ANY_TASK, &everyone) < 0)
        return fail(error, EIO, "cannot list the processes in /proc");
    if (!recorder->from_exec)
        existing_processes(writer, recorder->pids.count ? &recorder->pids : &everyone, take_samples,
                           recorder);
    return writer_commit(writer, error);
}

int dramstat_recorder_start(struct dramstat_recorder *recorder, const char *path,
                            struct dramstat_error *error)
{
    if (!recorder->machine->info.is_live)
        return fail(error, EINVAL, "only this machine, as it is, can be recorded");
    if (recorder->state != OPENED)
        return fail(error, EINVAL, "the recorder has been started already");
    int result = begin(recorder, path, error);
    recorder->state = result < 0 ? FINISHED : STARTED;
    if (result < 0)
        writer_undo(&recorder->writer);
    else
        recorder->info.earlier_path = recorder->writer.earlier;
    return result;
}

static int carry_on(struct dramstat_recorder *recorder, struct dramstat_error *error)
{
    if (recorder->state == OPENED || recorder->state == FINISHED)
        return fail(error, EINVAL, "the recorder is not running");
    recorder->state = POLLED;
    return 0;
}

int dramstat_recorder_poll(struct dramstat_recorder *recorder, int64_t deadline_ns,
                           struct dramstat_error *error)
{
    struct writer *writer = &recorder->writer;
    int64_t now = dramstat_now();
    uint64_t size_before = writer->size;

    TRY(carry_on(recorder, error));
    rings_wait(&recorder->rings, deadline_ns > now ? MIN(deadline_ns - now, LONGEST_WAIT) : 0);
    take_samples(recorder);
    if (writer->size != size_before || writer->failure)
        TRY(writer_commit(writer, error));
    recorder->info.bytes = writer->size;
    return !recorder->pids.count || recorder->rings.living_taps;
}

int dramstat_recorder_finish(struct dramstat_recorder *recorder, struct dramstat_error *error)
{
    struct dramstat_recorder_info *info = &recorder->info;
    struct writer *writer = &recorder->writer;

    TRY(carry_on(recorder, error));
    recorder->state = FINISHED;
    uint64_t lost = rings_disable(&recorder->rings);
    take_samples(recorder);
    /* The kernel tells of a loss with the next record that fits, and there may have been none. */
    if (lost > info->lost) {
        uint64_t body[] = {recorder->samplers.items->ids.items[0], lost - info->lost};

        writer_record(writer, PERF_RECORD_LOST, 0, body, sizeof body, NULL);
        info->lost = lost;
    }
    if (!info->samples && recorder->drain.dropped)
        machine_log(recorder->machine, DRAMSTAT_NOTICE,
                    "none of the %" PRIu64 " operations that IBS picked was a load to keep; before "
                    "Linux 6.1 it tells of no loads at all",
                    recorder->drain.dropped);
    TRY(writer_finish(writer, error));
    info->bytes = writer->size;
    return 0;
}

void dramstat_recorder_close(struct dramstat_recorder *recorder)
{
    if (!recorder)
        return;
    if (recorder->state == STARTED)
        writer_undo(&recorder->writer);
    writer_close(&recorder->writer);
    rings_close(&recorder->rings);
    drain_free(&recorder->drain);
    samplers_free(&recorder->samplers);
    free(recorder->event);
    free(recorder->pids.items);
    free(recorder->threads.items);
    free(recorder);
}
