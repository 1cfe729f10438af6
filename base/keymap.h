/* A hash table whose keys are a few 64-bit words. Its entries are structs that begin with their
 * key; they lie in one array, in the order of their arrival, and are never removed. */
#ifndef KEYMAP_H
#define KEYMAP_H

#include "array.h"

struct keymap {
    size_t key_words, entry_size;
    ARRAY_FIELDS(char);
    uint32_t *slots; /* an entry's index + 1 */
    size_t slot_count;
};

#define KEYMAP_OF(type, words) ((struct keymap){.key_words = (words), .entry_size = sizeof(type)})
#define KEY(...) ((const uint64_t[]){__VA_ARGS__})

static inline void *keymap_at(const struct keymap *map, size_t index)
{
    return map->items + index * map->entry_size;
}

static inline size_t keymap_index(const struct keymap *map, const void *entry)
{
    return (size_t)((const char *)entry - map->items) / map->entry_size;
}

/* The slot that holds the key, or the empty one where it belongs. */
static inline uint32_t *keymap_slot(const struct keymap *map, const uint64_t *key)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < map->key_words; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it has that many */
        hash = (hash ^ key[i]) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    for (hash = hash * 0x9e3779b97f4a7c15 >> 32;; hash++) {
        uint32_t *slot = &map->slots[hash & (map->slot_count - 1)];
        uint64_t difference = 0;

        for (size_t i = 0; *slot && i < map->key_words; i++)
            difference |= key[i] ^ ((const uint64_t *)keymap_at(map, *slot - 1))[i];
        if (!difference)
            return slot;
    }
}

static inline void *keymap_find(const struct keymap *map, const uint64_t *key)
{
    uint32_t found = map->count ? *keymap_slot(map, key) : 0;

    return found ? keymap_at(map, found - 1) : NULL;
}

void *keymap_add_new(struct keymap *map, const uint64_t *key);

/* Finds the entry, or adds one that is zero after its key, which may move the others. NULL when
 * memory has run out. */
static inline void *keymap_get(struct keymap *map, const uint64_t *key)
{
    return keymap_find(map, key) ?: keymap_add_new(map, key);
}

/* Leaves a plain array: after this, only keymap_at() and keymap_free() may be used. */
void keymap_sort(struct keymap *map, int (*compare)(const void *, const void *));
void keymap_free(struct keymap *map);

#endif
