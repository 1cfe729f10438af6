/* Runs every kernel of every instruction set that this CPU has, in every shape, and holds all of
 * memory against plain loops. It needs no library, so that it can be cross-compiled. */
#include "bench/chain.h"
#include <stdio.h>
#include <string.h>

enum { LANE = 7 * GRAIN, LENGTH = 3 * GRAIN, OFFSET = LINE, WORDS = 9 * LANE / 8, SEED = 12345 };

static _Alignas(LINE) uint64_t first[WORDS], second[WORDS], target[WORDS], wanted[WORDS];

static void fill(uint64_t *words, uint64_t state)
{
    for (size_t i = 0; i < WORDS; i++)
        words[i] = state = state * 6364136223846793005 + 1442695040888963407;
}

static bool check(const struct instruction_set *set, enum kernel kernel, const struct shape *shape)
{
    struct step step = {(char *)target + OFFSET,
                        (char *)first + OFFSET,
                        (char *)second + OFFSET,
                        LANE,
                        LENGTH,
                        SEED};
    uint64_t sum = 0;

    fill(first, 1), fill(second, 2), fill(target, 3), fill(wanted, 3);
    for (size_t stream = 0; stream < shape->streams; stream++)
        for (size_t at = 0; at < LENGTH; at += 8) {
            size_t i = (OFFSET + stream * LANE + at) / 8;

            if (kernel == KERNEL_READ)
                sum += first[i];
            else if (kernel == KERNEL_WRITE)
                wanted[i] = SEED + (uintptr_t)&target[i];
            else
                wanted[i] = first[i] + (kernel == KERNEL_TRIAD ? 3 * second[i] : 0);
        }
    return set->run(kernel, shape, &step) == sum && memcmp(target, wanted, sizeof target) == 0 &&
           kernel_is_right(set, kernel, shape, &step);
}

static bool check_chain(const struct instruction_set *set)
{
    struct chain chain = {(char *)target, 3 * (size_t)CHAIN_BLOCK};
    size_t loads = 0;

    chain_link(&chain, 0, 2, set);
    chain_link(&chain, 1, 2, set);
    do
        chain_follow(&chain, 1);
    while (++loads < WORDS && chain.position != chain.memory);
    return loads == chain.size / LINE;
}

int main(void)
{
    int wrong = 0;

    for (size_t i = 0; i < instruction_set_count; i++) {
        const struct instruction_set *set = &instruction_sets[i];
        size_t right = 0, checks = KERNELS * shape_count + 1;

        if (!set->is_supported()) {
            printf("%s: skipped, as this CPU lacks it\n", set->name);
            continue;
        }
        for (enum kernel kernel = 0; kernel < KERNELS; kernel++)
            for (size_t n = 0; n < shape_count; n++)
                if (check(set, kernel, &shapes[n]))
                    right++;
                else
                    printf("%s: %s is wrong in shape %zu\n", set->name, kernel_name(kernel), n);
        right += check_chain(set);
        printf("%s: %zu of %zu checks passed\n", set->name, right, checks);
        wrong += right < checks;
    }
    return wrong;
}
