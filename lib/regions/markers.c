/* The markers, inside the user's program. This is the library's only global state. */
#include "hash.h"
#include "link.h"
#include <string.h>

/* A region, as one thread has it. */
struct visit {
    char *name;
    uint64_t hash, depth;
    struct reply place;
    struct account *account;
    bool has_start;
    struct thread_count start[];
};

struct thread {
    struct thread_counters *counters; /* NULL: there are no events, or `failure` says why not */
    int failure;
    struct visit **visits; /* a hash table, at most half full */
    size_t visit_count, slots;
    struct thread_count end[];
};

enum state { UNASKED, ALONE, MEASURED };

static _Atomic enum state state;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the link, and of `inside` at 0 */
static struct link host = {-1};
static pthread_key_t thread_key;
static _Thread_local struct thread *self;
static _Atomic unsigned inside[MOST_REGIONS]; /* threads of this process */

/* A thread that was cancelled while it waits for the host would keep the lock. */
static int take_lock(void)
{
    int cancel_state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    return cancel_state;
}

static void drop_lock(const int *cancel_state)
{
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(*cancel_state, NULL);
}

#define LOCKED_FROM_HERE AUTO(drop_lock) __attribute__((unused)) int cancel_state = take_lock()

static struct reply ask_locked(enum request_kind kind, uint32_t number, const char *text)
{
    struct reply reply = link_ask(&host, kind, number, text);

    if (reply.result == -EPIPE)
        state = ALONE;
    return reply;
}

static struct reply ask(enum request_kind kind, uint32_t number, const char *text)
{
    LOCKED_FROM_HERE;

    return ask_locked(kind, number, text);
}

static void cross_edge(enum request_kind kind, const struct visit *visit)
{
    if (!link_note(&host, kind, visit->place.region))
        ask_locked(kind, visit->place.result, "");
}

/* The count leaves 0 only after the counters have been read, so no thread gets ahead of that. */
static void join_others(const struct visit *visit)
{
    _Atomic unsigned *count = &inside[visit->place.region];

    for (unsigned seen = *count; seen > 0;)
        if (atomic_compare_exchange_weak(count, &seen, seen + 1))
            return;
    LOCKED_FROM_HERE;
    if (*count == 0)
        cross_edge(ENTER, visit);
    ++*count;
}

static void part_from_others(const struct visit *visit)
{
    _Atomic unsigned *count = &inside[visit->place.region];

    for (unsigned seen = *count; seen > 1;)
        if (atomic_compare_exchange_weak(count, &seen, seen - 1))
            return;
    LOCKED_FROM_HERE;
    if (--*count == 0)
        cross_edge(LEAVE, visit);
}

static void add(_Atomic uint64_t *sum, uint64_t amount)
{
    poke(sum, peek(sum) + amount);
}

/* The thread's own counters are read last, and first in leave(): they see least of our work. */
static void enter(struct thread *thread, struct visit *visit)
{
    if (host.board->host_has_counters)
        join_others(visit);
    poke(&visit->account->is_inside, true);
    stopwatch_enter(&host.board->stopwatches[visit->place.region]);
    visit->has_start = thread->counters && thread_counters_read(thread->counters, visit->start);
}

static void leave(struct thread *thread, struct visit *visit)
{
    bool is_counted = visit->has_start && thread_counters_read(thread->counters, thread->end);
    struct account *account = visit->account;

    stopwatch_leave(&host.board->stopwatches[visit->place.region]);
    for (size_t i = 0; is_counted && i < thread->counters->count; i++) {
        struct thread_count change = thread_count_between(&visit->start[i], &thread->end[i]);

        add(&account->events[i].value, change.value);
        add(&account->events[i].running_ns, change.running_ns);
        add(&account->events[i].missed_ns, change.missed_ns);
    }
    add(is_counted ? &account->ends : &account->lost_ends, 1);
    poke(&account->is_inside, false);
    if (host.board->host_has_counters)
        part_from_others(visit);
}

static void free_self(void)
{
    for (size_t i = 0; i < self->slots; i++) {
        if (self->visits[i])
            free(self->visits[i]->name);
        free(self->visits[i]);
    }
    thread_counters_close(self->counters);
    free(self->visits);
    free(self);
    self = NULL;
}

static void end_thread(void *unused)
{
    (void)unused;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    for (size_t i = 0; i < self->slots; i++) {
        struct visit *visit = self->visits[i];

        if (visit && visit->depth)
            leave(self, visit);
        if (visit)
            ask(CLOSE_ACCOUNT, visit->place.result, "");
    }
    free_self();
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

/* A child is in no region, and makes a link of its own if it marks one. */
static void after_fork_in_child(void)
{
    if (self) {
        thread_counters_forget_pages(self->counters);
        free_self();
        pthread_setspecific(thread_key, NULL);
    }
    link_close(&host);
    TABLE_EACH (count, inside)
        *count = 0;
    state = UNASKED;
    after_fork();
}

static void prepare_process(void)
{
    if (!secure_getenv(REGIONS_VARIABLE) || pthread_key_create(&thread_key, end_thread) != 0 ||
        pthread_atfork(before_fork, after_fork, after_fork_in_child) != 0)
        state = ALONE;
}

static bool is_measured(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, prepare_process);
    if (state == UNASKED) {
        LOCKED_FROM_HERE;

        if (state == UNASKED)
            state = link_open(&host) ? MEASURED : ALONE;
    }
    return state == MEASURED;
}

static struct thread *begin_thread(void)
{
    static const struct dramstat_machine untraced = {.root = -1};
    size_t events = host.board->event_count;
    struct thread *thread = calloc(1, sizeof *thread + events * sizeof *thread->end);

    if (!thread || pthread_setspecific(thread_key, thread) != 0) {
        free(thread);
        return NULL;
    }
    if (events)
        thread->failure =
            thread_counters_open(&thread->counters, &untraced, host.board->events, events, NULL);
    return thread;
}

static struct visit **slot_of(struct visit **visits, size_t slots, const char *name, uint64_t hash)
{
    for (size_t at = hash >> 32;; at++) {
        struct visit **slot = &visits[at & (slots - 1)];

        if (!*slot || ((*slot)->hash == hash && strcmp((*slot)->name, name) == 0))
            return slot;
    }
}

static bool make_room(struct thread *thread)
{
    size_t slots = MAX(2 * thread->slots, 16);

    if (thread->visit_count < thread->slots / 2)
        return true;
    struct visit **visits = calloc(slots, sizeof(struct visit *));
    if (!visits)
        return false;
    for (size_t i = 0; i < thread->slots; i++)
        if (thread->visits[i])
            *slot_of(visits, slots, thread->visits[i]->name, thread->visits[i]->hash) =
                thread->visits[i];
    free(thread->visits);
    thread->visits = visits;
    thread->slots = slots;
    return true;
}

/* Leaves `*found` NULL, and gives 0, if the program is not being measured. */
static int first_visit(const char *name, uint64_t hash, struct visit **found)
{
    if (!is_measured())
        return 0;
    self = self ?: begin_thread();
    if (!self || !make_room(self))
        return -ENOMEM;
    size_t events = host.board->event_count;
    struct reply place = ask(OPEN_ACCOUNT, -self->failure, name);
    if (place.result < 0)
        return place.result == -EPIPE ? 0 : place.result;
    struct visit *visit = calloc(1, sizeof *visit + events * sizeof *visit->start);
    if (!visit || !(visit->name = strdup(name))) {
        free(visit);
        return -ENOMEM;
    }
    visit->hash = hash;
    visit->place = place;
    visit->account = (void *)((char *)host.board + account_offset(events, place.result));
    *found = *slot_of(self->visits, self->slots, name, hash) = visit;
    self->visit_count++;
    return 0;
}

static int mark(const char *name, bool begins)
{
    uint64_t hash = hash_text(EMPTY_HASH, name, SIZE_MAX);
    struct thread *thread = self;
    struct visit *visit =
        thread && thread->slots ? *slot_of(thread->visits, thread->slots, name, hash) : NULL;

    if (!visit) {
        int result = first_visit(name, hash, &visit);

        if (!visit)
            return result;
        thread = self;
    }
    if (begins) {
        add(&visit->account->calls, 1);
        if (visit->depth++ == 0)
            enter(thread, visit);
    } else if (!visit->depth) {
        ask(STRAY_END, visit->place.result, "");
        return -EINVAL;
    } else if (--visit->depth == 0) {
        leave(thread, visit);
    }
    return 0;
}

/* Not inlined, so that a marker in a program that runs alone is a test and a return. */
static __attribute__((noinline)) int mark_keeping_errno(const char *name, bool begins)
{
    int users_errno = errno, result = mark(name ?: "", begins);

    errno = users_errno;
    return result;
}

static bool is_alone(void)
{
    return atomic_load_explicit(&state, memory_order_relaxed) == ALONE;
}

int dramstat_region_begin(const char *name)
{
    return is_alone() ? 0 : mark_keeping_errno(name, true);
}

int dramstat_region_end(const char *name)
{
    return is_alone() ? 0 : mark_keeping_errno(name, false);
}
