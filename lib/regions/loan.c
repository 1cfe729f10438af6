#include "loan.h"
#include <sys/mman.h>

/* With fewer, the program would wait for us at most edges anyway. */
enum { FEWEST_EDGES = 16 };

struct lent_group {
    const struct group *group;
    int leader;
    unsigned count;
    uint32_t flaws; /* when it was lent. After one more, its raw counts have another origin. */
};

struct borrower {
    int process;
    struct logbook *logbook;
    uint64_t taken;
};

struct entry {
    uint64_t ticket;
    int process;
    const struct edge *edge;
};

struct loan {
    const struct dramstat_monitor *monitor;
    struct board *board;
    ARRAY(struct lent_group) groups;
    ARRAY(struct borrower) borrowers;
    ARRAY(struct entry) entries; /* with room for all logbooks */
    struct dramstat_snapshot counters;
    size_t edge_size, capacity;
    uint32_t odd_flaws;
};

static const struct tally *tallies_of(const struct loan *loan, const struct group *group)
{
    return loan->monitor->present.tallies.items + group->first_tally;
}

static bool lend(struct loan *loan, struct group *group)
{
    struct lent_group lent = {group, .flaws = tallies_of(loan, group)->flaws};

    if (group->rounds > 1 || !group->is_started || !group->has_baseline)
        return false;
    lent.leader = perf_lend(group, &lent.count);
    loan->edge_size += perf_read_size(lent.count);
    return lent.leader >= 0 && loan->groups.count < MOST_LENT_GROUPS &&
           ARRAY_APPEND(&loan->groups, lent);
}

static bool lend_all(struct loan *loan)
{
    ARRAY_EACH (group, &loan->monitor->groups)
        if (group_is_machines_counter(*group) && !lend(loan, *group))
            return false;
    loan->capacity = LOGBOOK_BYTES / loan->edge_size;
    loan->counters.tallies.count = loan->monitor->present.tallies.count;
    loan->counters.tallies.items = calloc(loan->counters.tallies.count + 1, sizeof(struct tally));
    return loan->groups.count && loan->capacity >= FEWEST_EDGES && loan->counters.tallies.items;
}

struct loan *loan_open(struct dramstat_monitor *monitor, struct board *board)
{
    struct loan *loan = malloc(sizeof *loan);

    if (!loan)
        return NULL;
    *loan = (struct loan){monitor, board, .edge_size = sizeof(struct edge)};
    if (!lend_all(loan)) {
        loan_close(loan);
        return NULL;
    }
    poke(&board->is_lending, true);
    return loan;
}

void loan_close(struct loan *loan)
{
    if (!loan)
        return;
    poke(&loan->board->is_lending, false);
    ARRAY_EACH (borrower, &loan->borrowers)
        munmap(borrower->logbook, sizeof *borrower->logbook);
    free(loan->groups.items);
    free(loan->borrowers.items);
    free(loan->entries.items);
    free(loan->counters.tallies.items);
    free(loan);
}

static bool has_failed(const struct loan *loan, const struct lent_group *lent)
{
    return tallies_of(loan, lent->group)->flaws != lent->flaws;
}

static bool any_has_failed(const struct loan *loan)
{
    ARRAY_EACH (lent, &loan->groups)
        if (has_failed(loan, lent))
            return true;
    return false;
}

static struct borrower *borrower_of(const struct loan *loan, int process)
{
    ARRAY_EACH (borrower, &loan->borrowers)
        if (borrower->process == process)
            return borrower;
    return NULL;
}

int loan_add_borrower(struct loan *loan, int process, struct descriptors *fds)
{
    size_t count = loan->borrowers.count + 1;

    if (any_has_failed(loan) || borrower_of(loan, process))
        return -EBUSY;
    if (!ARRAY_RESERVE(&loan->borrowers, count) ||
        !ARRAY_RESERVE(&loan->entries, count * loan->capacity))
        return -ENOMEM;
    struct logbook *logbook = shared_memory_make(sizeof *logbook, &fds->items[0]);
    if (!logbook) {
        close_descriptor(&fds->items[0]);
        return -ENOMEM;
    }
    loan->borrowers.items[loan->borrowers.count++] = (struct borrower){process, logbook};
    fds->count = 1;
    ARRAY_EACH (lent, &loan->groups) {
        logbook->counts[logbook->group_count++] = lent->count;
        fds->items[fds->count++] = lent->leader;
    }
    logbook->edge_size = loan->edge_size;
    return 0;
}

void loan_drop_borrower(struct loan *loan, int process)
{
    struct borrower *borrower = borrower_of(loan, process);

    if (!borrower)
        return;
    munmap(borrower->logbook, sizeof *borrower->logbook);
    *borrower = loan->borrowers.items[--loan->borrowers.count];
}

/* The program can write anything, and our sums of times must not overflow. */
static int64_t time_after(int64_t ours, int64_t noted)
{
    return MIN(MAX(noted, 0), ours + (int64_t)STOPWATCH_TIME) - ours;
}

static void rewind_group(struct loan *loan, const struct lent_group *lent,
                         const struct sample *sample)
{
    const struct group *group = lent->group;
    const struct tally *present = tallies_of(loan, group);
    struct tally *tallies = loan->counters.tallies.items + group->first_tally;
    int64_t enabled_ns = time_after(group->last_enabled_ns, sample->enabled_ns);
    int64_t running_ns = time_after(group->last_running_ns, sample->running_ns);
    bool is_lost = has_failed(loan, lent);

    loan->odd_flaws -= is_lost;
    for (unsigned i = 0; i < group->count; i++) {
        tallies[i] = present[i];
        if (is_lost) {
            /* No other snapshot has this many, so any span from or to here shows the flaw. */
            tallies[i].flaws = loan->odd_flaws;
            continue;
        }
        tallies[i].total += i < lent->count ? sample->values[i] - group->last_values[i] : 0;
        tallies[i].enabled_ns += enabled_ns;
        tallies[i].running_ns += running_ns;
    }
}

/* From the monitor's present, back to the edge. */
static const struct dramstat_snapshot *counters_at(struct loan *loan, const struct edge *edge)
{
    int64_t present_ns = loan->monitor->present.taken_ns;
    const char *raw = (const char *)edge->samples;

    loan->counters.taken_ns = present_ns + time_after(present_ns, edge->time_ns);
    ARRAY_EACH (lent, &loan->groups) {
        rewind_group(loan, lent, (const void *)raw);
        raw += perf_read_size(lent->count);
    }
    return &loan->counters;
}

static void gather(struct loan *loan, struct borrower *borrower, uint64_t first_left_ticket)
{
    uint64_t waiting = MIN(peek(&borrower->logbook->written) - borrower->taken, loan->capacity);

    for (; waiting > 0; waiting--, borrower->taken++) {
        const struct edge *edge = logbook_edge(borrower->logbook, loan->edge_size, borrower->taken);

        if (edge->ticket >= first_left_ticket)
            return;
        loan->entries.items[loan->entries.count++] =
            (struct entry){edge->ticket, borrower->process, edge};
    }
}

static int by_ticket(const void *a, const void *b)
{
    return COMPARE(((const struct entry *)a)->ticket, ((const struct entry *)b)->ticket);
}

void loan_take_edges(struct loan *loan, void (*take)(void *context, const struct noted_edge *edge),
                     void *context)
{
    /* Else the last logbook could give later edges than the first had when we looked. */
    uint64_t first_left_ticket = peek(&loan->board->tickets);

    /* A group that fails is opened anew, so its loan ends. The processes then go back to asking. */
    if (any_has_failed(loan))
        poke(&loan->board->is_lending, false);
    loan->entries.count = 0;
    ARRAY_EACH (borrower, &loan->borrowers)
        gather(loan, borrower, first_left_ticket);
    if (loan->borrowers.count > 1)
        ARRAY_SORT(&loan->entries, by_ticket);
    ARRAY_EACH (entry, &loan->entries)
        take(context, &(struct noted_edge){entry->process, entry->edge->kind, entry->edge->region,
                                           counters_at(loan, entry->edge)});
    ARRAY_EACH (borrower, &loan->borrowers)
        poke(&borrower->logbook->taken, borrower->taken);
}
