/* Between a program with regions and the host that measures it.
 *
 * Each process connects to the host's socket at its first marker. Threads keep calls, time and
 * their own events on a board in shared memory, without a word to the host. The machine's counters
 * are programmed once, by the host, and must be read when a region gains a process's first thread
 * or loses its last. Where it can, the host lends them: the process then reads them itself, and
 * notes that edge in a logbook. Else, and when its logbook is full, it asks the host and waits.
 */
#ifndef PROTOCOL_H
#define PROTOCOL_H

#include "sources/thread.h"
#include <stdatomic.h>

/* Its value is the socket's abstract name, a colon, and a secret that keeps other users out. */
#define REGIONS_VARIABLE "DRAMSTAT_REGIONS"

enum { PROTOCOL_VERSION = 1, MOST_REGIONS = 1024, MOST_ACCOUNTS = 65536, CACHE_LINE = 64 };

enum request_kind {
    HELLO,         /* `number` is the version and `text` the secret; the board comes back */
    OPEN_ACCOUNT,  /* for the region `text`; `number` is the errno of the thread's counters */
    CLOSE_ACCOUNT, /* this and the next three name an account in `number` */
    STRAY_END,
    ENTER,
    LEAVE,
    BORROW, /* a logbook comes back, and the leader of each group */
};

struct request {
    uint32_t kind, number;
    char text[DRAMSTAT_LONGEST_REGION_NAME + 2]; /* a name that is too long shows as such */
};

struct reply {
    int32_t result;  /* a negative errno, or the account */
    uint32_t region; /* of that account */
};

/* One thread's doings in one region. Only that thread writes here, and the sums only grow. */
struct account {
    _Atomic uint64_t calls, ends, lost_ends, is_inside;
    struct {
        _Atomic uint64_t value, running_ns, missed_ns;
    } events[];
};

/* The number of threads inside, above the time so far with any inside. While there are some, the
 * time at which the first came is subtracted. One word, so that neither needs a lock. */
struct stopwatch {
    _Alignas(CACHE_LINE) _Atomic uint64_t word;
};

#define STOPWATCH_THREAD (UINT64_C(1) << 47)
#define STOPWATCH_TIME (STOPWATCH_THREAD - 1) /* it wraps after 39 hours */

struct board {
    uint32_t event_count;
    uint32_t host_has_counters; /* and so wants ENTER and LEAVE */
    _Atomic uint64_t is_lending, tickets;
    struct stopwatch stopwatches[MOST_REGIONS];
    struct thread_event events[]; /* the accounts follow */
};

struct edge {
    /* Orders the edges of all processes. It is drawn on the side of the reads that is inside the
     * region, so a process that is held up while it reads cannot cut another's stay short. */
    uint64_t ticket;
    int64_t time_ns;
    uint32_t kind, region;
    uint64_t samples[]; /* what a read of each leader gave */
};

/* With more groups, reading them outweighs asking; and descriptors are the program's to spend. */
enum { MOST_LENT_GROUPS = 64, LOGBOOK_BYTES = 128 << 10 };

/* One process's ring of edges. */
struct logbook {
    uint32_t edge_size, group_count, counts[MOST_LENT_GROUPS];
    _Alignas(CACHE_LINE) _Atomic uint64_t written, taken;
    _Alignas(CACHE_LINE) char edges[LOGBOOK_BYTES];
};

static inline struct edge *logbook_edge(struct logbook *logbook, size_t edge_size, uint64_t number)
{
    return (void *)(logbook->edges + number % (LOGBOOK_BYTES / edge_size) * edge_size);
}

static inline size_t account_size(size_t events)
{
    return roundup(sizeof(struct account) + events * sizeof *((struct account *)0)->events,
                   CACHE_LINE);
}

static inline size_t account_offset(size_t events, size_t account)
{
    return roundup(sizeof(struct board) + events * sizeof(struct thread_event), CACHE_LINE) +
           account * account_size(events);
}

static inline uint64_t peek(const _Atomic uint64_t *sum)
{
    return atomic_load_explicit(sum, memory_order_acquire);
}

static inline void poke(_Atomic uint64_t *sum, uint64_t value)
{
    atomic_store_explicit(sum, value, memory_order_release);
}

static inline uint64_t stopwatch_plus(uint64_t word, int64_t ns)
{
    return (word & ~STOPWATCH_TIME) | ((word + (uint64_t)ns) & STOPWATCH_TIME);
}

static inline void stopwatch_enter(struct stopwatch *watch)
{
    uint64_t old = peek(&watch->word), new;

    do
        new = old < STOPWATCH_THREAD ? stopwatch_plus(old, -dramstat_now()) : old;
    while (!atomic_compare_exchange_weak(&watch->word, &old, new + STOPWATCH_THREAD));
}

static inline void stopwatch_leave(struct stopwatch *watch)
{
    uint64_t old = peek(&watch->word), new;

    do {
        if (old < STOPWATCH_THREAD)
            return;
        new = old < 2 * STOPWATCH_THREAD ? stopwatch_plus(old, dramstat_now()) : old;
    } while (!atomic_compare_exchange_weak(&watch->word, &old, new - STOPWATCH_THREAD));
}

static inline uint64_t stopwatch_read(const struct stopwatch *watch, int64_t now)
{
    uint64_t word = peek(&watch->word);

    return stopwatch_plus(word, word < STOPWATCH_THREAD ? 0 : now) & STOPWATCH_TIME;
}

#endif
