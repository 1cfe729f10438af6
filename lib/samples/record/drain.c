#include "drain.h"

enum { HEADER_SIZE = sizeof(struct perf_event_header) };

struct followed {
    uint64_t tid, began, ended;
};

int drain_init(struct drain *drain, const struct samplers *samplers, const struct ids *threads,
               struct dramstat_error *error)
{
    drain->samplers = samplers;
    drain->threads = KEYMAP_OF(struct followed, 1);
    layouts_init(&drain->layouts);
    ARRAY_EACH (sampler, samplers) {
        drain->filters |= sampler->is_ibs;
        drain->follows_threads |= sampler->is_machine_wide;
        TRY(layouts_add(&drain->layouts, (const char *)&sampler->attr, sizeof sampler->attr,
                        (const char *)sampler->ids.items, sampler->ids.count, error));
    }
    ARRAY_EACH (tid, threads)
        if (!keymap_get(&drain->threads, KEY(*tid)))
            return fail_memory(error);
    return 0;
}

void drain_free(struct drain *drain)
{
    layouts_free(&drain->layouts);
    keymap_free(&drain->threads);
}

static uint64_t head_of(const struct ring *ring)
{
    return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Records are aligned to eight bytes, so a header is never split. */
static struct perf_event_header header_at(const struct ring *ring, size_t size, uint64_t at)
{
    return LOAD(struct perf_event_header, ring->data + (at & (size - 1)));
}

static struct record record_at(struct drain *drain, const struct ring *ring, size_t size,
                               uint64_t at)
{
    struct perf_event_header header = header_at(ring, size, at);
    size_t offset = at & (size - 1), before_end = size - offset;
    const char *start = ring->data + offset;

    if (header.size > before_end) {
        start = memcpy(drain->whole, start, before_end);
        memcpy(drain->whole + before_end, ring->data, header.size - before_end);
    }
    return (struct record){header.type, header.misc, start + HEADER_SIZE,
                           header.size - HEADER_SIZE};
}

/* Only our own tasks' records come, so each of these is about a thread to follow. */
static void follow(struct drain *drain, const struct record *record)
{
    bool is_name = record->type == PERF_RECORD_COMM;

    if (!is_name && record->type != PERF_RECORD_FORK && record->type != PERF_RECORD_EXIT)
        return;
    uint32_t tid = is_name ? LOAD(struct comm_body, record->body).tid
                           : LOAD(struct task_body, record->body).tid;
    struct followed *thread = keymap_get(&drain->threads, KEY(tid));
    if (!thread)
        return;
    uint64_t *time = record->type == PERF_RECORD_EXIT ? &thread->ended : &thread->began;
    *time = MAX(*time, record_time(&drain->layouts, record));
}

/* A thread's birth may be in another CPU's ring than its first samples. */
static void learn_threads(struct drain *drain, const struct rings *rings)
{
    ARRAY_EACH (ring, rings)
        for (uint64_t at = ring->page->data_tail, head = head_of(ring); at < head;) {
            struct record record = record_at(drain, ring, rings->size, at);

            follow(drain, &record);
            at += HEADER_SIZE + record.size;
        }
}

static bool is_wanted(const struct drain *drain, const struct record *record)
{
    const struct layout *layout = layout_of_sample(&drain->layouts, record);
    struct sample sample;

    if (!layout || !sample_decode(layout, record, &sample))
        return false;
    const struct sampler *sampler = &drain->samplers->items[layout - drain->layouts.items];
    if (sampler->is_ibs &&
        (!sample_is_load(&sample) || (int64_t)sample.latency <= sampler->min_latency))
        return false;
    if (!sampler->is_machine_wide)
        return true;
    const struct followed *thread = keymap_find(&drain->threads, KEY((uint32_t)sample.tid));
    return thread && (thread->ended <= thread->began || sample.time <= thread->ended);
}

static void write_stretch(struct writer *writer, const struct ring *ring, size_t size,
                          uint64_t from, uint64_t to)
{
    size_t offset = from & (size - 1), before_end = MIN(to - from, size - offset);

    writer_add(writer, ring->data + offset, before_end);
    writer_add(writer, ring->data, to - from - before_end);
}

static void drain_ring(struct drain *drain, const struct ring *ring, size_t size,
                       struct writer *writer, struct dramstat_recorder_info *counts)
{
    uint64_t kept_from = ring->page->data_tail, samples = 0;

    for (uint64_t at = kept_from, next; at < ring->head; at = next) {
        struct perf_event_header header = header_at(ring, size, at);

        next = at + header.size;
        if (header.type == PERF_RECORD_SAMPLE && !drain->filters) {
            samples++;
            continue;
        }
        struct record record = record_at(drain, ring, size, at);
        if (record.type == PERF_RECORD_LOST) {
            counts->lost += LOAD(uint64_t, record.body + sizeof(uint64_t));
        } else if (record.type != PERF_RECORD_SAMPLE) {
            counts->throttles += record.type == PERF_RECORD_THROTTLE;
        } else if (is_wanted(drain, &record)) {
            samples++;
        } else {
            write_stretch(writer, ring, size, kept_from, at);
            kept_from = next;
            drain->dropped++;
        }
    }
    write_stretch(writer, ring, size, kept_from, ring->head);
    counts->samples += samples;
    __atomic_store_n(&ring->page->data_tail, ring->head, __ATOMIC_RELEASE);
}

void drain_rings(struct drain *drain, const struct rings *rings, struct writer *writer,
                 struct dramstat_recorder_info *counts)
{
    ARRAY_EACH (ring, rings)
        ring->head = head_of(ring);
    if (drain->follows_threads)
        learn_threads(drain, rings);
    ARRAY_EACH (ring, rings)
        drain_ring(drain, ring, rings->size, writer, counts);
}
