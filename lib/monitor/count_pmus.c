/* Core, software and other uncore events: each PMU's events in as few groups as are legal, on every
 * CPU or thread that they are for. */
#include "count.h"
#include "sources/perf.h"
#include <stdio.h>
#include <string.h>

struct member {
    struct wanted *wanted;
    struct perf_event_attr attr;
    const char *caveat;
    int trial; /* a batch's first stays open, or the kernel would tear down and set up again */
};

/* Events that can share a group: of one PMU, and for the same CPUs. */
struct batch {
    struct pmu pmu;
    int cpu; /* from :cpu=N */
    ARRAY(struct member) members;
};

struct batches {
    ARRAY_FIELDS(struct batch);
};

struct place {
    struct perf_target target;
    int socket, pid;
};

struct places {
    ARRAY_FIELDS(struct place);
};

static void batches_free(struct batches *batches)
{
    ARRAY_EACH (batch, batches) {
        ARRAY_EACH (member, &batch->members)
            close_descriptor(&member->trial);
        free(batch->pmu.cpus.items);
        free(batch->members.items);
    }
    free(batches->items);
}

static struct perf_event_attr attr_of(const struct event *event, const struct pmu *pmu,
                                      bool is_one_of_several)
{
    enum { SELDOM = INT32_MAX, PMU_TYPE_SHIFT = 32 };
    struct perf_event_attr attr = {
        .type = event->type == TYPE_OF_PMU ? pmu->type : event->type,
        .exclude_user = event->exclude_user,
        .exclude_kernel = event->exclude_kernel,
        .pinned = event->pinned,
    };

    attr_set_config(&attr, event->config);
    if (pmu->is_uncore)
        return attr;
    attr.exclude_hv = event->exclude_hv;
    attr.exclude_guest = event->exclude_guest;
    attr.exclude_host = event->exclude_host;
    /* Some events count only while they are sampled precisely. */
    attr.precise_ip = event->needs_sampling;
    attr.sample_period = event->needs_sampling ? SELDOM : 0;
    if (is_one_of_several && event->type != TYPE_OF_PMU)
        attr.config |= (uint64_t)pmu->type << PMU_TYPE_SHIFT;
    return attr;
}

static bool join(struct batches *batches, const struct pmu *pmu, struct member member)
{
    struct batch fresh = {.pmu = *pmu, .cpu = member.wanted->event->cpu};

    ARRAY_EACH (batch, batches)
        if (batch->cpu == fresh.cpu && strcmp(batch->pmu.name, pmu->name) == 0)
            return ARRAY_APPEND(&batch->members, member);
    fresh.pmu.cpus = (struct ids){0};
    if (!ARRAY_APPEND(batches, fresh))
        return false;
    struct batch *batch = &batches->items[batches->count - 1];
    ARRAY_EACH (cpu, &pmu->cpus)
        if (!ids_add(&batch->pmu.cpus, *cpu))
            return false;
    return ARRAY_APPEND(&batch->members, member);
}

static int find_pmus_of(const struct counting *counting, const struct event *event,
                        struct pmus *pmus, struct dramstat_error *error)
{
    const struct dramstat_machine *machine = counting->monitor->machine;
    bool is_core = strcmp(event->pmu, "cpu") == 0;
    struct pmu kernels_own = {0};

    if (!is_core && event->type != TYPE_OF_PMU) {
        memcpy(kernels_own.name, event->pmu, sizeof kernels_own.name);
        return ARRAY_APPEND(pmus, kernels_own) ? 0 : fail_memory(error);
    }
    TRY(is_core ? pmus_find_core(machine, pmus, error)
                : pmus_find(machine, event->pmu, pmus, error));
    if (pmus->count)
        return 0;
    if (is_core)
        return perf_fail_without_core_pmu(machine, error);
    /* What hides the controllers, a hypervisor or a missing driver, hides the rest too. */
    if (!counting->controller && !controller_offered(machine, DRAMSTAT_PERF, error))
        return -ENODEV;
    return fail(error, ENODEV, "%s needs the PMU %s, which this machine does not have",
                event->spelling, event->pmu);
}

static int sort_into_batches(struct counting *counting, struct batches *batches,
                             struct dramstat_error *error)
{
    AUTO(pmus_free) struct pmus pmus = {0};
    const char *found_for = "";

    ARRAY_EACH (wanted, &counting->wanted) {
        if (strcmp(found_for, wanted->event->pmu) != 0) {
            pmus_free(&pmus);
            TRY(find_pmus_of(counting, wanted->event, &pmus, error));
            found_for = wanted->event->pmu;
        }
        ARRAY_EACH (pmu, &pmus) {
            struct member member = {wanted, attr_of(wanted->event, pmu, pmus.count > 1),
                                    .trial = -1};

            if (counting->controller && pmu_matches(counting->controller->pmu, pmu->name))
                continue;
            if (!join(batches, pmu, member))
                return fail_memory(error);
            counting->wanted.items[wanted->order].core_types++;
        }
    }
    return 0;
}

static int add_threads(const struct counting *counting, int pid, struct places *places,
                       struct dramstat_error *error)
{
    AUTO(names_free) struct names threads = {0};
    int root = counting->monitor->machine->root;
    char status[1024];

    /* Only one thread outlives an exec. */
    if (counting->options.from_exec)
        return ARRAY_APPEND(places, (struct place){{pid, ANY_CPU}, DRAMSTAT_NONE, pid})
                   ? 0
                   : fail_memory(error);
    if (read_text(root, status, sizeof status, "proc/%d/status", pid) < 0 ||
        list_folder(root, &threads, "proc/%d/task", pid) < 0)
        return fail(error, ESRCH, "there is no process %d", pid);
    /* A thread's folder lists all of its process's, which would be counted under its id. */
    long leader = strtol(find_field(status, "Tgid") ?: "0", NULL, 10);
    if (leader && leader != pid)
        return fail(error, ESRCH, "%d is a thread; its process is %ld", pid, leader);
    ARRAY_EACH (thread, &threads) {
        struct place place = {{(int)strtol(*thread, NULL, 10), ANY_CPU}, DRAMSTAT_NONE, pid};

        if (!ARRAY_APPEND(places, place))
            return fail_memory(error);
    }
    return 0;
}

static int find_places(const struct counting *counting, const struct batch *batch,
                       struct places *places, struct dramstat_error *error)
{
    const struct dramstat_machine *machine = counting->monitor->machine;
    const struct dramstat_count_options *options = &counting->options;
    const struct dramstat_cpu *named = machine_cpu(machine, batch->cpu);
    const struct pmu *pmu = &batch->pmu;
    AUTO_FREE struct ids chosen = {0};

    if (options->pid_count && !pmu->is_uncore && batch->cpu == DRAMSTAT_NONE) {
        for (size_t i = 0; i < options->pid_count; i++)
            TRY(add_threads(counting, options->pids[i] ?: getpid(), places, error));
        return 0;
    }
    TRY(machine_select_cpus(machine, pmu->is_uncore ? NULL : options->cpus, &chosen, error));
    ARRAY_EACH (id, &chosen) {
        const struct dramstat_cpu *cpu = machine_cpu(machine, *id);

        if ((pmu->cpus.count || pmu->is_uncore) && ids_find(&pmu->cpus, *id) < 0)
            continue;
        if (batch->cpu != DRAMSTAT_NONE &&
            !(named && (pmu->is_uncore ? named->socket == cpu->socket : named == cpu)))
            continue;
        struct place place = {{ANY_TASK, *id}, cpu->socket, DRAMSTAT_NONE};
        if (!ARRAY_APPEND(places, place))
            return fail_memory(error);
    }
    return 0;
}

/* Opens each event alone, so that a refusal names it; and settles for user mode where it must. */
static int try_member(const struct dramstat_machine *machine, struct member *member,
                      struct perf_target target, struct dramstat_error *error)
{
    struct perf_event_attr attr = member->attr;
    const char *what = member->wanted->metric;

    attr.disabled = true;
    int fd = member->trial = perf_open(machine, what, &attr, target, NO_LEADER, error);
    if (fd != -EACCES || target.pid == ANY_TASK || attr.exclude_kernel || attr.exclude_user)
        return MIN(fd, 0);
    attr.exclude_kernel = member->attr.exclude_kernel = true;
    attr.exclude_hv = member->attr.exclude_hv = true;
    member->caveat =
        "user mode only, as perf_event_paranoid keeps this user from the kernel's share";
    member->trial = perf_open(machine, what, &attr, target, NO_LEADER, error);
    return MIN(member->trial, 0);
}

/* The most events from `first` on that run together; braces are split only if they must be. */
static unsigned group_size(const struct dramstat_machine *machine, const struct batch *batch,
                           const struct perf_event_attr *attrs, size_t first,
                           struct perf_target target)
{
    const struct member *members = batch->members.items + first;
    unsigned available = MIN(batch->members.count - first, MAX_GROUP), size = 1;
    bool needs_no_counter =
        attrs->type == PERF_TYPE_SOFTWARE || attrs->type == PERF_TYPE_TRACEPOINT;

    if (target.pid != ANY_TASK)
        target = batch->pmu.cpus.count ? (struct perf_target){ANY_TASK, batch->pmu.cpus.items[0]}
                                       : (struct perf_target){0, ANY_CPU};
    while (size < available && !attrs[size].pinned &&
           (needs_no_counter || perf_group_runs(machine, batch->pmu.name, attrs, size + 1, target)))
        size++;
    unsigned whole = size;
    while (whole && whole < available && members[whole].wanted->event->group &&
           members[whole].wanted->event->group == members[whole - 1].wanted->event->group)
        whole--;
    return whole ?: size;
}

/* A task on a hybrid CPU has an event on each type of core, and runs on one at a time. */
static unsigned alternates_of(const struct counting *counting, const struct batch *batch,
                              const struct member *member)
{
    size_t served = batch->pmu.cpus.count;
    unsigned core_types = counting->wanted.items[member->wanted->order].core_types;

    if (!served || served >= counting->monitor->machine->cpus.count)
        return 0;
    return counting->plan.by == DRAMSTAT_BY_PMU || core_types < 2 ? PART_TIME : core_types;
}

static int add_group(struct counting *counting, const struct batch *batch,
                     struct perf_request request, struct member *members, unsigned count,
                     const struct place *place, struct dramstat_error *error)
{
    struct group model = {.count = count, .socket = place->socket, .clock = NO_CLOCK}, *group;

    request.target = place->target;
    request.from_exec = counting->options.from_exec && place->pid != DRAMSTAT_NONE;
    int result = perf_add_group(counting->monitor, &request, &model, &group, error);
    /* Any thread may have ended, the first too. */
    if (result == -ESRCH)
        return 0;
    TRY(result);
    for (unsigned i = 0; i < count; i++) {
        struct share share = count_share(members[i].wanted, DRAMSTAT_PERF, group, i);

        share.shape.scope.pid = place->pid;
        share.shape.scope.cpu = batch->pmu.is_uncore ? DRAMSTAT_NONE : place->target.cpu;
        share.shape.scope.pmu = request.what;
        share.shape.status = members[i].caveat ? DRAMSTAT_ESTIMATED : DRAMSTAT_OK;
        share.shape.reason = members[i].caveat;
        share.term.alternate = batch->pmu.type;
        share.alternates =
            place->pid == DRAMSTAT_NONE ? 0 : alternates_of(counting, batch, members + i);
        plan_add(&counting->plan, share);
        members[i].wanted->is_placed = true;
    }
    return 0;
}

static int count_batch(struct counting *counting, const struct batch *batch,
                       struct dramstat_error *error)
{
    const struct dramstat_machine *machine = counting->monitor->machine;
    AUTO_FREE struct places places = {0};
    struct perf_event_attr attrs[MAX_GROUP];
    struct perf_request request = {monitor_text(counting->monitor, "%s", batch->pmu.name), attrs,
                                   .is_uncore = batch->pmu.is_uncore};

    if (!request.what)
        return fail_memory(error);
    TRY(find_places(counting, batch, &places, error));
    if (!places.count)
        return 0;
    const struct place *living = places.items;
    ARRAY_EACH (member, &batch->members) {
        int result;

        while ((result = try_member(machine, member, living->target, error)) == -ESRCH &&
               living + 1 < places.items + places.count)
            living++;
        TRY(result);
        if (member > batch->members.items || batch->pmu.is_uncore)
            close_descriptor(&member->trial);
    }
    for (size_t first = 0, size; first < batch->members.count; first += size) {
        for (size_t i = 0; i < MAX_GROUP && first + i < batch->members.count; i++)
            attrs[i] = batch->members.items[first + i].attr;
        size = group_size(machine, batch, attrs, first, living->target);
        ARRAY_EACH (place, &places)
            TRY(add_group(counting, batch, request, batch->members.items + first, size, place,
                          error));
    }
    return 0;
}

int count_on_pmus(struct counting *counting, struct dramstat_error *error)
{
    AUTO(batches_free) struct batches batches = {0};

    TRY(sort_into_batches(counting, &batches, error));
    ARRAY_EACH (batch, &batches)
        TRY(count_batch(counting, batch, error));
    return 0;
}
