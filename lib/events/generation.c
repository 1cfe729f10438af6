#include "generation.h"
#include "tables/tables.h"
#include <stdio.h>
#include <string.h>

#define ADDRESS(name) &name##_generation,
static const struct generation *const generations[] = {GENERATIONS(ADDRESS)};

static bool covers(const struct model_range *range, const struct cpu_identity *cpu)
{
    if (range->vendor != cpu->vendor || range->vendor == OTHER_VENDOR)
        return false;
    /* A range without a family stands for the vendor's other CPUs. */
    if (!range->family)
        return true;
    return range->family == cpu->family && cpu->model >= range->first_model &&
           cpu->model <= range->last_model && cpu->stepping >= range->first_stepping &&
           (!range->last_stepping || cpu->stepping <= range->last_stepping);
}

const struct generation *generation_of(const struct cpu_identity *identity)
{
    static const struct generation unknown;

    TABLE_EACH (generation, generations)
        TABLE_EACH (range, (*generation)->models)
            if (covers(range, identity))
                return *generation;
    return &unknown;
}

int generation_named(const char *name, const struct generation **generation,
                     struct dramstat_error *error)
{
    char known[sizeof error->remedy] = "";
    size_t used = 0;

    TABLE_EACH (candidate, generations) {
        if (!(*candidate)->name)
            continue;
        if (strcasecmp((*candidate)->name, name) == 0) {
            *generation = *candidate;
            return 0;
        }
        if (used < sizeof known)
            used += snprintf(known + used, sizeof known - used, " %s", (*candidate)->name);
    }
    error_set(error, EINVAL, "'%s' is not a CPU generation", name);
    error_remedy(error, "choose from:%s", known);
    return -EINVAL;
}
