/* Deals controller events into rounds that fit a box's counters. */
#include "count.h"
#include <string.h>

enum { ON_CLOCK = MAX_GROUP };

struct seat {
    struct wanted *wanted;
    unsigned round, counter;
};

struct round {
    struct selector selectors[MAX_GROUP / 2];
    unsigned count;
    struct group *group;
};

struct deal {
    ARRAY(struct seat) seats;
    ARRAY(struct round) rounds;
    bool uses_clock;
};

static void deal_free(struct deal *deal)
{
    free(deal->seats.items);
    free(deal->rounds.items);
}

static bool is_for_box(const struct counting *counting, const struct event *event,
                       const struct box *box)
{
    const struct dramstat_cpu *cpu = machine_cpu(counting->monitor->machine, event->cpu);

    return event->type == TYPE_OF_PMU && pmu_matches(event->pmu, box->pmu) &&
           (event->cpu == DRAMSTAT_NONE || (cpu && cpu->socket == box->socket));
}

/* How many events from this one on stand in the same braces, and so belong in one round. */
static unsigned companions(const struct counting *counting, const struct wanted *first,
                           const struct box *box)
{
    const struct wanted *end = counting->wanted.items + counting->wanted.count;
    unsigned count = 1;

    for (const struct wanted *next = first + 1;
         first->event->group && next < end && next->event->group == first->event->group; next++)
        count += is_for_box(counting, next->event, box);
    return count;
}

static bool find_synonym(const struct deal *deal, struct seat *seat)
{
    const struct event *event = seat->wanted->event;

    ARRAY_EACH (earlier, &deal->seats)
        if (!event->group &&
            memcmp(earlier->wanted->event->config, event->config, sizeof event->config) == 0) {
            seat->round = earlier->round;
            seat->counter = earlier->counter;
            return true;
        }
    return false;
}

static bool take_seat(struct deal *deal, struct seat *seat, unsigned counters, unsigned needed)
{
    const struct round *last = &deal->rounds.items[deal->rounds.count - 1];

    if (last->count + (needed <= counters ? needed : 1) > counters &&
        !ARRAY_APPEND(&deal->rounds, (struct round){0}))
        return false;
    struct round *round = &deal->rounds.items[deal->rounds.count - 1];
    seat->round = deal->rounds.count - 1;
    seat->counter = round->count++;
    memcpy(round->selectors[seat->counter].config, seat->wanted->event->config,
           sizeof round->selectors->config);
    return true;
}

static int deal_events(struct counting *counting, const struct box *box, struct deal *deal,
                       struct dramstat_error *error)
{
    const struct controller *controller = counting->controller;
    struct selector clock = {0};

    if (controller->clock)
        TRY(pmu_encode(counting->monitor->machine, box->pmu, controller->clock, clock.config,
                       error));
    if (!ARRAY_APPEND(&deal->rounds, (struct round){0}))
        return fail_memory(error);
    ARRAY_EACH (wanted, &counting->wanted) {
        const struct event *event = wanted->event;
        struct seat seat = {wanted, 0, ON_CLOCK};

        if (!is_for_box(counting, event, box))
            continue;
        if (controller->clock && event->config[0] == clock.config[0])
            deal->uses_clock = true;
        else if (!find_synonym(deal, &seat) &&
                 !take_seat(deal, &seat, controller->counters, companions(counting, wanted, box)))
            return fail_memory(error);
        if (!ARRAY_APPEND(&deal->seats, seat))
            return fail_memory(error);
        wanted->is_placed = true;
    }
    return 0;
}

/* Returns the box's number of rounds. */
static int count_on_box(struct counting *counting, const struct box *box, int only_round,
                        struct dramstat_error *error)
{
    AUTO(deal_free) struct deal deal = {0};
    bool rotates = only_round == DRAMSTAT_ALL_ROUNDS;

    TRY(deal_events(counting, box, &deal, error));
    for (unsigned n = 0; deal.seats.count && n < deal.rounds.count; n++) {
        struct round *round = &deal.rounds.items[n];
        /* Every round has the clock, which shows an empty channel and a meddling program. */
        struct box_request request = {
            .selectors = round->selectors,
            .count = round->count,
            .clock = counting->controller->clock,
            .needs_clock = deal.uses_clock && n == 0,
            .round = rotates ? n : 0,
            .rounds = rotates ? deal.rounds.count : 1,
        };

        if (rotates || (int)n == only_round)
            TRY(box_add_group(counting->monitor, box, &request, &round->group, error));
    }
    ARRAY_EACH (seat, &deal.seats) {
        const struct round *round = &deal.rounds.items[seat->round];

        if (!round->group)
            continue;
        struct share share = count_share(seat->wanted, box->source->id, round->group,
                                         seat->counter == ON_CLOCK ? round->count : seat->counter);
        share.shape.scope.channel = counting->controller->channels ? DRAMSTAT_NONE : box->channel;
        share.shape.scope.pmu = box->pmu;
        plan_add(&counting->plan, share);
    }
    return (int)deal.rounds.count;
}

int count_on_boxes(struct counting *counting, int only_round, struct dramstat_error *error)
{
    AUTO_FREE struct boxes boxes = {0};
    int most = 0;

    TRY(boxes_find(counting->monitor, counting->options.source, counting->controller,
                   counting->options.force, &boxes, error));
    ARRAY_EACH (box, &boxes) {
        int rounds = TRY(count_on_box(counting, box, only_round, error));

        most = MAX(most, rounds);
    }
    return most;
}
