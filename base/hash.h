/* FNV-1a. Start from EMPTY_HASH, and add any number of parts. */
#ifndef HASH_H
#define HASH_H

#include <stddef.h>
#include <stdint.h>

#define EMPTY_HASH UINT64_C(0xcbf29ce484222325)

static inline uint64_t hash_word(uint64_t hash, uint64_t word)
{
    return (hash ^ word) * UINT64_C(0x100000001b3);
}

/* Up to its end, or `most` bytes. NULL adds nothing. */
static inline uint64_t hash_text(uint64_t hash, const char *text, size_t most)
{
    for (; text && most && *text; text++, most--)
        hash = hash_word(hash, (unsigned char)*text);
    return hash;
}

#endif
