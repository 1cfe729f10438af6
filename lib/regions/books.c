#include "books.h"
#include "loan.h"
#include "region.h"
#include <string.h>
#include <sys/mman.h>

enum { NOBODY = -1 };

/* The host's side of an account. */
struct holding {
    int process;
    unsigned region;
    int failure; /* of its thread's counters */
    struct account *seen;
};

enum complaint { BAD_NAME, TOO_MANY_REGIONS, TOO_MANY_ACCOUNTS };

struct books {
    struct dramstat_monitor *monitor;
    struct thread_events events;
    struct board *board;
    size_t board_size;
    int board_fd;
    struct loan *loan; /* or NULL */
    size_t tally_count;
    ARRAY(struct region) regions;
    ARRAY(struct holding) holdings;
    ARRAY(unsigned) vacancies;
    unsigned complaints;
};

static int make_board(struct books *books, struct dramstat_error *error)
{
    TRY(thread_events_of(books->monitor, &books->events, error));
    books->board_size = account_offset(books->events.count, MOST_ACCOUNTS);
    struct board *board = shared_memory_make(books->board_size, &books->board_fd);
    if (!board)
        return fail(error, errno, "cannot make shared memory: %m");
    books->board = board;
    board->event_count = books->events.count;
    for (size_t i = 0; i < books->events.count; i++)
        board->events[i] = books->events.items[i];
    ARRAY_EACH (group, &books->monitor->groups)
        board->host_has_counters |= group_is_machines_counter(*group);
    books->tally_count = books->monitor->present.tallies.count;
    books->loan = loan_open(books->monitor, board);
    return 0;
}

int books_open(struct books **books, struct dramstat_monitor *monitor, int *board_fd,
               struct dramstat_error *error)
{
    struct books *opened = calloc(1, sizeof *opened);

    if (!opened)
        return fail_memory(error);
    *opened = (struct books){monitor, .board_fd = -1};
    int result = make_board(opened, error);
    if (result < 0) {
        books_close(opened);
        return result;
    }
    *books = opened;
    *board_fd = opened->board_fd;
    return 0;
}

void books_close(struct books *books)
{
    if (!books)
        return;
    ARRAY_EACH (region, &books->regions)
        region_free(region);
    ARRAY_EACH (holding, &books->holdings)
        free(holding->seen);
    loan_close(books->loan);
    if (books->board)
        munmap(books->board, books->board_size);
    close_descriptor(&books->board_fd);
    free(books->events.items);
    free(books->regions.items);
    free(books->holdings.items);
    free(books->vacancies.items);
    free(books);
}

static struct account *account_of(const struct books *books, const struct holding *holding)
{
    return (void *)((char *)books->board +
                    account_offset(books->events.count, holding - books->holdings.items));
}

static uint64_t take_news(_Atomic uint64_t *seen, const _Atomic uint64_t *sum)
{
    uint64_t before = peek(seen);

    poke(seen, peek(sum));
    return peek(seen) - before;
}

static void collect(struct books *books, struct holding *holding)
{
    const struct account *account = account_of(books, holding);
    struct region *region = &books->regions.items[holding->region];
    struct account *seen = holding->seen;
    uint64_t ends = take_news(&seen->ends, &account->ends);

    region->calls += take_news(&seen->calls, &account->calls);
    region->ends += ends;
    if (take_news(&seen->lost_ends, &account->lost_ends))
        region->loss = holding->failure == EMFILE ? NO_DESCRIPTORS : NO_COUNTERS;
    /* A thread adds its events before their end, and an interval without an end shows none. */
    for (size_t i = 0; ends && i < books->events.count; i++) {
        struct thread_count news = {
            take_news(&seen->events[i].value, &account->events[i].value),
            take_news(&seen->events[i].running_ns, &account->events[i].running_ns) & STOPWATCH_TIME,
            take_news(&seen->events[i].missed_ns, &account->events[i].missed_ns) & STOPWATCH_TIME,
        };

        tally_add_count(&region->sum.tallies.items[books->events.items[i].tally], news);
    }
}

static int complain(struct books *books, enum complaint complaint)
{
    const struct dramstat_machine *machine = books->monitor->machine;

    if (!(books->complaints >> complaint & 1) && complaint == BAD_NAME)
        machine_log(machine, DRAMSTAT_NOTICE,
                    "a region is left out: its name must have 1 to %d bytes",
                    DRAMSTAT_LONGEST_REGION_NAME);
    else if (!(books->complaints >> complaint & 1))
        machine_log(machine, DRAMSTAT_NOTICE,
                    "the program has more than %d %s; the rest are left out",
                    complaint == TOO_MANY_REGIONS ? MOST_REGIONS : MOST_ACCOUNTS,
                    complaint == TOO_MANY_REGIONS ? "regions" : "pairs of thread and region");
    books->complaints |= 1u << complaint;
    return complaint == BAD_NAME ? -EINVAL : -ENOSPC;
}

static int find_region(struct books *books, const char *name)
{
    if (!*name || strlen(name) > DRAMSTAT_LONGEST_REGION_NAME)
        return complain(books, BAD_NAME);
    ARRAY_EACH (region, &books->regions)
        if (strcmp(region->name, name) == 0)
            return (int)(region - books->regions.items);
    if (books->regions.count == MOST_REGIONS)
        return complain(books, TOO_MANY_REGIONS);
    if (!ARRAY_RESERVE(&books->regions, books->regions.count + 1) ||
        !region_init(&books->regions.items[books->regions.count], name, books->tally_count))
        return -ENOMEM;
    return (int)books->regions.count++;
}

static int find_vacancy(struct books *books)
{
    if (books->vacancies.count)
        return (int)books->vacancies.items[--books->vacancies.count];
    if (books->holdings.count == MOST_ACCOUNTS)
        return complain(books, TOO_MANY_ACCOUNTS);
    struct holding holding = {NOBODY, .seen = calloc(1, account_size(books->events.count))};
    if (holding.seen && ARRAY_RESERVE(&books->vacancies, books->holdings.count + 1) &&
        ARRAY_APPEND(&books->holdings, holding))
        return (int)books->holdings.count - 1;
    free(holding.seen);
    return -ENOMEM;
}

static struct reply open_account(struct books *books, int process, const struct request *request)
{
    int region = find_region(books, request->text);
    int account = region < 0 ? region : find_vacancy(books);

    if (account >= 0) {
        struct holding *holding = &books->holdings.items[account];

        /* Its sums go on from where an earlier thread left them. */
        *holding = (struct holding){process, region, (int)request->number, .seen = holding->seen};
    } else if (region >= 0) {
        books->regions.items[region].has_refused = true;
    }
    return (struct reply){account, region};
}

static void close_account(struct books *books, struct holding *holding)
{
    struct account *account = account_of(books, holding);

    collect(books, holding);
    /* The next holder must not get the events of an end that never came. */
    memcpy(holding->seen, account, account_size(books->events.count));
    if (peek(&account->is_inside)) {
        stopwatch_leave(&books->board->stopwatches[holding->region]);
        books->regions.items[holding->region].loss = ENDED_INSIDE;
        poke(&account->is_inside, false);
    }
    holding->process = NOBODY;
    books->vacancies.items[books->vacancies.count++] = holding - books->holdings.items;
}

static void book_edge(void *context, const struct noted_edge *edge)
{
    struct books *books = context;

    if (edge->region >= books->regions.count)
        return;
    struct region *region = &books->regions.items[edge->region];
    if (edge->kind == ENTER)
        region_enter(region, edge->process, books->monitor, edge->counters);
    else
        region_leave(region, edge->process, books->monitor, edge->counters);
}

/* For an edge that happens now. Gives the counters, or NULL if they have not been read. */
static const struct dramstat_snapshot *book_earlier_edges(struct books *books)
{
    if (!books->loan)
        return NULL;
    monitor_step_machine(books->monitor);
    loan_take_edges(books->loan, book_edge, books);
    return &books->monitor->present;
}

int books_lend(struct books *books, int process, struct descriptors *fds)
{
    return books->loan ? loan_add_borrower(books->loan, process, fds) : -EOPNOTSUPP;
}

struct reply books_answer(struct books *books, int process, const struct request *request)
{
    if (request->kind == OPEN_ACCOUNT)
        return open_account(books, process, request);
    if (request->number >= books->holdings.count ||
        books->holdings.items[request->number].process != process)
        return (struct reply){-EPROTO};
    struct holding *holding = &books->holdings.items[request->number];
    struct region *region = &books->regions.items[holding->region];

    switch (request->kind) {
    case ENTER:
        return (struct reply){
            region_enter(region, process, books->monitor, book_earlier_edges(books))};
    case LEAVE:
        region_leave(region, process, books->monitor, book_earlier_edges(books));
        return (struct reply){0};
    case CLOSE_ACCOUNT:
        close_account(books, holding);
        return (struct reply){0};
    case STRAY_END:
        if (!region->had_stray_end)
            machine_log(books->monitor->machine, DRAMSTAT_NOTICE,
                        "a thread ended the region '%s' without having begun it", region->name);
        region->had_stray_end = true;
        return (struct reply){0};
    default:
        return (struct reply){-EPROTO};
    }
}

void books_end_process(struct books *books, int process)
{
    ARRAY_EACH (holding, &books->holdings)
        if (holding->process == process)
            close_account(books, holding);
    const struct dramstat_snapshot *counters = book_earlier_edges(books);
    if (books->loan)
        loan_drop_borrower(books->loan, process);
    ARRAY_EACH (region, &books->regions)
        region_leave(region, process, books->monitor, counters);
}

void books_read_stopwatches(struct books *books, int64_t now)
{
    ARRAY_EACH (region, &books->regions) {
        uint64_t time =
            stopwatch_read(&books->board->stopwatches[region - books->regions.items], now);
        uint64_t passed = (time - region->stopwatch) & STOPWATCH_TIME;

        /* A thread that came or went around `now` can set it back a little. */
        if (passed > STOPWATCH_TIME - STOPWATCH_TIME / 8)
            continue;
        region->time_ns += (int64_t)passed;
        region->stopwatch = time;
    }
}

size_t books_add_readings(struct books *books, size_t count)
{
    if (books->loan)
        loan_take_edges(books->loan, book_edge, books);
    books_read_stopwatches(books, books->monitor->present.taken_ns);
    ARRAY_EACH (holding, &books->holdings)
        if (holding->process != NOBODY)
            collect(books, holding);
    ARRAY_EACH (region, &books->regions)
        count = region_add_readings(region, books->monitor, count);
    return count;
}
