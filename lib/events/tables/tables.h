/* The list of generations, and what their tables share. Event codes are from Intel's perfmon data
 * and from Linux's drivers and pmu-events. */
#ifndef TABLES_H
#define TABLES_H

#include "events/generation.h"

/* The first that covers a CPU is its table. */
/* clang-format off */
#define GENERATIONS(X) \
    X(jkt) X(ivt) X(bdx) X(skx) X(clx) X(icx) X(spr) X(gnr) \
    X(zen4) \
    X(other_intel) X(other_amd)
/* clang-format on */

#define DECLARE_GENERATION(name) extern const struct generation name##_generation;
GENERATIONS(DECLARE_GENERATION)

enum { LINE = 64 };

#define INTEL_MODEL(model)                                                                         \
    {                                                                                              \
        INTEL, 6, model, model, 0, 0                                                               \
    }
#define INTEL_IMC .pmu = "uncore_imc_*", .counters = 4, .clock = INTEL_FIXED_CLOCK
#define INTEL_FIXED_CLOCK "config=0xff"
#define INTEL_SERVER .driver = "intel_uncore", .last_level_miss = INTEL_LAST_LEVEL_MISS
#define INTEL_LAST_LEVEL_MISS "config=0x412e" /* architectural */
#define AMD_FILLS_FROM_DRAM "config=0x4844"   /* near and far, Zen 3 on */

extern const struct controller ivt_controller, skx_controller, spr_controller, gnr_controller;

#endif
