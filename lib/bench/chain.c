#include "chain.h"
#include <string.h>

/* A congruential generator of full period is a single cycle, and stays one when its numbers are
 * renamed and those out of range are skipped. So a link is known without a shuffle, and a chain is
 * written in order, by any number of threads. */
static size_t next_in_cycle(size_t index, size_t count)
{
    unsigned bits = 64 - __builtin_clzll(count | 1), half = (bits + 1) / 2;

    do {
        index ^= index >> half; /* its own inverse; it hides the low bits' short period */
        index = (index * 0x9e3779b97f4a7c15 + 0x632be59bd9b4e019) & ((UINT64_C(1) << bits) - 1);
        index ^= index >> half;
    } while (index >= count);
    return index;
}

/* Fetching a line may fetch the other of its pair. So one lap takes the even lines and the next the
 * odd ones, and all the buffer passes through the caches between the two of a pair. */
size_t chain_next(size_t line, size_t lines)
{
    size_t pair = next_in_cycle(line / 2, lines / 2);

    return 2 * pair + (line % 2 ^ (pair == 0));
}

void chain_link(const struct chain *chain, size_t part, size_t parts,
                const struct instruction_set *bypass)
{
    _Alignas(LINE) char block[CHAIN_BLOCK] = {0};
    size_t blocks = chain->size / CHAIN_BLOCK;

    for (size_t n = blocks * part / parts; n < blocks * (part + 1) / parts; n++) {
        struct step step = {chain->memory + n * CHAIN_BLOCK, block, .lane = CHAIN_BLOCK,
                            .length = CHAIN_BLOCK};

        for (size_t at = 0; at < CHAIN_BLOCK; at += LINE) {
            size_t line = chain_next((n * CHAIN_BLOCK + at) / LINE, chain->size / LINE);
            char *next = chain->memory + line * LINE;

            memcpy(block + at, &next, sizeof next);
        }
        if (bypass)
            bypass->run(KERNEL_COPY, PLAIN_SHAPE, &step);
        else
            memcpy(step.target, block, CHAIN_BLOCK);
    }
}

UNSANITIZED void chain_follow(struct chain *chain, size_t loads)
{
    void *position = chain->position ?: chain->memory;

#pragma GCC unroll 8
    while (loads--)
        position = *(void *const volatile *)position;
    chain->position = position;
}
