#include "keymap.h"
#include <string.h>

static bool grow_slots(struct keymap *map)
{
    size_t slot_count = MAX(2 * map->slot_count, 16);
    uint32_t *slots = map->count < INT32_MAX ? calloc(slot_count, sizeof *slots) : NULL;

    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    for (size_t i = 0; i < map->count; i++)
        *keymap_slot(map, keymap_at(map, i)) = i + 1;
    return true;
}

void *keymap_add_new(struct keymap *map, const uint64_t *key)
{
    if (2 * map->count >= map->slot_count && !grow_slots(map))
        return NULL;
    if (map->count == map->capacity &&
        !array_grow(&map->items, &map->capacity, map->count + 1, map->entry_size))
        return NULL;
    void *entry = memset(keymap_at(map, map->count), 0, map->entry_size);
    *keymap_slot(map, key) = ++map->count;
    return memcpy(entry, key, map->key_words * sizeof *key);
}

void keymap_sort(struct keymap *map, int (*compare)(const void *, const void *))
{
    free(map->slots);
    map->slots = NULL;
    if (map->count)
        qsort(map->items, map->count, map->entry_size, compare);
}

void keymap_free(struct keymap *map)
{
    free(map->items);
    free(map->slots);
    *map = (struct keymap){.key_words = map->key_words, .entry_size = map->entry_size};
}
