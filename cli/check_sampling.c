#include "checks.h"

static void close_recorder(struct dramstat_recorder **recorder)
{
    dramstat_recorder_close(*recorder);
}

int check_sampling(struct call *call, struct text *found, struct dramstat_error *error)
{
    DRAMSTAT_OPTIONS(dramstat_recorder_options, options, .machine = call->machine,
                     .pids = (int[]){0}, .pid_count = 1);
    AUTO(close_recorder) struct dramstat_recorder *recorder = NULL;

    TRY(dramstat_recorder_open(&recorder, &options, error));
    const struct dramstat_recorder_info *info = dramstat_recorder_info(recorder);
    const struct dramstat_error *why = info->stepped_down;
    if (why) {
        error_set(error, ENOTSUP,
                  "%s; `record` still samples page faults, which show who first touches which "
                  "memory",
                  why->message);
        error_remedy(error, "%s", why->remedy);
        return -ENOTSUP;
    }
    text_format(found, "%sload latency by %s%s",
                dramstat_machine_info(call->machine)->is_live ? "" : "would sample ", info->sampler,
                info->is_user_only ? ", in user mode only" : "");
    return 0;
}
