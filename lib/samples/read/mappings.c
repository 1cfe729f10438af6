/* The kernel merges anonymous neighbours and reports the whole, which would make one object of all
 * of a program's arrays. So an end of the whole that is the end of an earlier piece is taken to be
 * that piece still, and only the rest to be new. */
#include "mappings.h"
#include <search.h>

struct range {
    uint64_t start, end;
    uint32_t layer; /* of a piece */
};

struct news {
    struct live_map *map;
    struct timeline *timeline;
    struct mapping *mappings, *mapping;
};

static int by_overlap(const void *left, const void *right)
{
    const struct range *a = left, *b = right;

    return (a->start >= b->end) - (a->end <= b->start);
}

/* Any that overlaps. */
static struct range *range_in(void *tree, uint64_t start, uint64_t end)
{
    struct range **found = tfind(&(struct range){start, end}, &tree, by_overlap);

    return found ? *found : NULL;
}

static bool insert(void **tree, struct range range)
{
    struct range *copy = malloc(sizeof *copy);

    if (copy && (*copy = range, tsearch(copy, tree, by_overlap)))
        return true;
    free(copy);
    return false;
}

static bool cover(void **tree, struct range fresh)
{
    for (struct range *found; (found = range_in(*tree, fresh.start, fresh.end));) {
        struct range old = *found;

        tdelete(found, tree, by_overlap);
        free(found);
        if (old.start < fresh.start &&
            !insert(tree, (struct range){old.start, fresh.start, old.layer}))
            return false;
        if (old.end > fresh.end && !insert(tree, (struct range){fresh.end, old.end, old.layer}))
            return false;
    }
    return insert(tree, fresh);
}

static struct mapping *mapping_of(const struct news *news, const struct range *piece)
{
    return &news->mappings[news->timeline->items[piece->layer].value];
}

/* The piece there, if the kernel would have merged it with the new mapping. */
static const struct range *kindred_at(const struct news *news, uint64_t address)
{
    const struct range *piece = range_in(news->map->pieces, address, address + 1);
    const struct mapping *old = piece ? mapping_of(news, piece) : NULL, *new = news->mapping;

    if (!old || new->kind == MAPS_FILE || old->protection != new->protection ||
        old->is_shared != new->is_shared)
        return NULL;
    return old->kind == MAPS_ANONYMOUS || old->name == new->name ? piece : NULL;
}

static struct range new_part(const struct news *news)
{
    const struct mapping *mapping = news->mapping;
    struct range part = {mapping->start, mapping->end};
    const struct range *low = kindred_at(news, part.start), *high = kindred_at(news, part.end - 1);

    if (high && high->end == part.end && mapping_of(news, high)->name == mapping->name) {
        uint64_t known_from = range_in(news->map->areas, part.end - 1, part.end)->start;

        /* Else it lies within what we knew, and takes the place of the lowest piece there. */
        if (known_from > part.start)
            part.end = known_from;
        else if (low)
            part.end = low->end;
    }
    if (low && low->start == part.start)
        part.start = range_in(news->map->areas, part.start, part.start + 1)->end;
    part.start = MIN(part.start, part.end);
    return part;
}

/* The piece that the new part belongs to, if it is growth: of a heap, a stack, or an arena into
 * the addresses reserved for it. */
static const struct range *growing_piece(const struct news *news, struct range part)
{
    const struct range *replaced = range_in(news->map->pieces, part.start, part.start + 1);
    bool is_named = news->mapping->kind == MAPS_NAMED;

    if (part.start > news->mapping->start)
        return is_named || (replaced && !mapping_of(news, replaced)->protection)
                   ? kindred_at(news, part.start - 1)
                   : NULL;
    return is_named && part.end < news->mapping->end ? kindred_at(news, part.end) : NULL;
}

static bool add_part(const struct news *news, struct range part, uint64_t time)
{
    const struct range *piece = growing_piece(news, part);
    struct mapping *owner = piece ? mapping_of(news, piece) : news->mapping;
    struct layer *old = piece ? &news->timeline->items[piece->layer] : NULL;

    owner->start = piece ? MIN(owner->start, part.start) : part.start;
    owner->end = piece ? MAX(owner->end, part.end) : part.end;
    /* A heap's first part is reported without its name. */
    owner->name = news->mapping->name;
    owner->kind = news->mapping->kind;
    /* Where nothing has ever been, it may as well always have been this: the fault that makes a
     * stack grow comes before the news of it. */
    if (old && (old->end == part.start || old->start == part.end) &&
        !range_in(news->map->pieces, part.start, part.end)) {
        old->start = MIN(old->start, part.start);
        old->end = MAX(old->end, part.end);
        part.layer = piece->layer;
    } else {
        part.layer = news->timeline->count;
        if (!ARRAY_APPEND(news->timeline,
                          (struct layer){part.start, part.end, time, owner - news->mappings}))
            return false;
    }
    return cover(&news->map->pieces, part);
}

bool live_map_add(struct live_map *map, struct timeline *timeline, struct mapping *mappings,
                  uint32_t index, uint64_t time)
{
    struct news news = {map, timeline, mappings, &mappings[index]};
    struct range whole = {news.mapping->start, news.mapping->end}, part = new_part(&news);

    return (part.start == part.end || add_part(&news, part, time)) && cover(&map->areas, whole);
}

void live_map_free(struct live_map *map)
{
    tdestroy(map->areas, free);
    tdestroy(map->pieces, free);
    *map = (struct live_map){0};
}
