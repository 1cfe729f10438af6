#include "timeline.h"

static int by_value(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static size_t edges_up_to(const struct timeline *timeline, uint64_t address)
{
    size_t low = 0, high = timeline->edge_count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (timeline->edges[middle] <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t leaf_of(const struct timeline *timeline, uint64_t address)
{
    return timeline->edge_count + edges_up_to(timeline, address) - 1;
}

/* Counts while there are no lists; then fills each from its end. */
static void enter(struct timeline *timeline, size_t node, uint32_t layer)
{
    if (timeline->listed)
        timeline->listed[--timeline->firsts[node]] = layer;
    else
        timeline->firsts[node]++;
}

static void enter_layers(struct timeline *timeline)
{
    for (size_t i = timeline->count; i-- > 0;) {
        size_t left = leaf_of(timeline, timeline->items[i].start);
        size_t right = leaf_of(timeline, timeline->items[i].end);

        for (; left < right; left /= 2, right /= 2) {
            if (left % 2)
                enter(timeline, left++, i);
            if (right % 2)
                enter(timeline, --right, i);
        }
    }
}

bool timeline_seal(struct timeline *timeline)
{
    size_t count = 0;

    if (!timeline->count)
        return true;
    uint64_t *edges = timeline->edges = calloc(2 * timeline->count, sizeof *edges);
    if (!edges)
        return false;
    ARRAY_EACH (layer, timeline) {
        edges[count++] = layer->start;
        edges[count++] = layer->end;
    }
    qsort(edges, count, sizeof *edges, by_value);
    for (size_t i = 0; i < count; i++)
        if (!i || edges[i] != edges[i - 1])
            edges[timeline->edge_count++] = edges[i];

    size_t nodes = 2 * timeline->edge_count;
    if (!(timeline->firsts = calloc(nodes + 1, sizeof *timeline->firsts)))
        return false;
    enter_layers(timeline);
    for (size_t node = 1; node <= nodes; node++)
        timeline->firsts[node] += timeline->firsts[node - 1];
    if (!(timeline->listed = calloc(timeline->firsts[nodes] + 1, sizeof *timeline->listed)))
        return false;
    enter_layers(timeline);
    return true;
}

const struct layer *timeline_find(const struct timeline *timeline, uint64_t address, uint64_t time,
                                  struct extent *same)
{
    size_t below = edges_up_to(timeline, address);
    const struct layer *top = NULL;

    extent_narrow(same, below ? timeline->edges[below - 1] : 0,
                  below < timeline->edge_count ? timeline->edges[below] : UINT64_MAX);
    for (size_t node = below ? timeline->edge_count + below - 1 : 0; node; node /= 2) {
        size_t low = timeline->firsts[node], high = timeline->firsts[node + 1];

        while (low < high) {
            size_t middle = (low + high) / 2;
            const struct layer *layer = &timeline->items[timeline->listed[middle]];

            if (layer->time <= time) {
                top = top && top > layer ? top : layer;
                low = middle + 1;
            } else {
                same->until = MIN(same->until, layer->time);
                high = middle;
            }
        }
    }
    if (top)
        same->from = MAX(same->from, top->time);
    return top;
}

void timeline_free(struct timeline *timeline)
{
    free(timeline->items);
    free(timeline->edges);
    free(timeline->firsts);
    free(timeline->listed);
}
