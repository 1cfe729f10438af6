/* Ranges of addresses that cover each other as time passes, and what lay where at any moment. */
#ifndef TIMELINE_H
#define TIMELINE_H

#include "array.h"

/* Addresses and times, each from the first up to but not including the second. */
struct extent {
    uint64_t start, end, from, until;
};

#define EVERYWHERE ((struct extent){0, UINT64_MAX, 0, UINT64_MAX})

static inline void extent_narrow(struct extent *extent, uint64_t start, uint64_t end)
{
    extent->start = MAX(extent->start, start);
    extent->end = MIN(extent->end, end);
}

struct layer {
    uint64_t start, end, time;
    uint32_t value;
};

/* Append layers in the order of time, then seal it. */
struct timeline {
    ARRAY_FIELDS(struct layer);
    uint64_t *edges;
    size_t edge_count;
    /* A segment tree over the gaps between edges. Node N lists the layers that cover all its gaps,
     * oldest first, from listed[firsts[N]] up to the next node's. */
    size_t *firsts;
    uint32_t *listed;
};

bool timeline_seal(struct timeline *timeline);
/* The top layer there and then, or NULL. Narrows `same` to where and when the answer holds. */
const struct layer *timeline_find(const struct timeline *timeline, uint64_t address, uint64_t time,
                                  struct extent *same);
void timeline_free(struct timeline *timeline);

#endif
