/* The memory controllers, as the kernel's drivers offer them. */
#include "box.h"
#include "perf.h"

static int find_boxes(struct dramstat_monitor *monitor, const struct controller *controller,
                      bool force, struct boxes *boxes, struct dramstat_error *error)
{
    AUTO(pmus_free) struct pmus pmus = {0};

    (void)force;
    TRY(pmus_find(monitor->machine, controller->pmu, &pmus, error));
    ARRAY_EACH (pmu, &pmus) {
        const char *name = monitor_text(monitor, "%s", pmu->name);

        /* The mask alone: on any other CPU the kernel would count the same box again. */
        ARRAY_EACH (id, &pmu->cpus) {
            const struct dramstat_cpu *cpu = machine_cpu(monitor->machine, *id);

            if (!cpu)
                return fail(error, EAGAIN, "%s counts on CPU %d, which was offline a moment ago",
                            pmu->name, *id);
            struct box box = {
                .source = &perf_boxes,
                .pmu = name,
                .socket = cpu->socket,
                .channel = pmu->instance,
                .type = pmu->type,
                .cpu = *id,
                .die = perf_die_of(monitor->machine, pmu, *id),
            };
            if (!name || !ARRAY_APPEND(boxes, box))
                return fail_memory(error);
        }
    }
    return 0;
}

static int make_group(struct dramstat_monitor *monitor, const struct box *box,
                      const struct group *model, const struct selector *selectors,
                      bool clock_is_optional, struct group **group, struct dramstat_error *error)
{
    struct perf_event_attr attrs[MAX_GROUP];
    struct perf_request request = {
        .what = box->pmu,
        .attrs = attrs,
        .target = {ANY_TASK, box->cpu},
        .is_uncore = true,
        .follows_mask = true,
        .die = box->die,
        .clock_is_optional = clock_is_optional,
    };

    for (unsigned i = 0; i < model->count; i++) {
        attrs[i] = (struct perf_event_attr){.type = box->type};
        attr_set_config(&attrs[i], selectors[i].config);
    }
    TRY(perf_make_group(monitor->machine, &request, model, group, error));
    /* Some counters saturate, and their driver rewinds them only when they are read. */
    (*group)->poll_ns = 600 * SECOND;
    return 0;
}

const struct box_source perf_boxes = {DRAMSTAT_PERF, find_boxes, make_group};
