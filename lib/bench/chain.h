/* A cycle of pointers through every line of a buffer, in an order that no prefetcher follows. */
#ifndef CHAIN_H
#define CHAIN_H

#include "kernels.h"

enum { CHAIN_BLOCK = 4096 };

struct chain {
    char *memory;
    size_t size;    /* a multiple of CHAIN_BLOCK */
    void *position; /* kept between runs: lines that were just loaded are in some cache */
};

/* The line that follows `line`, of an even number of `lines`. */
size_t chain_next(size_t line, size_t lines);
/* Writes one of `parts` equal parts. With `bypass`, none of it is left in a cache. */
void chain_link(const struct chain *chain, size_t part, size_t parts,
                const struct instruction_set *bypass);
void chain_follow(struct chain *chain, size_t loads);

#endif
