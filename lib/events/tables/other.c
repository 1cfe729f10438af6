/* CPUs without a table of their own. */
#include "tables.h"

const struct generation other_intel_generation = {
    .models = {{.vendor = INTEL}},
    INTEL_SERVER,
};

const struct generation other_amd_generation = {
    .models = {{AMD, 0x19, 0x00, 0xff, 0, 0}, {AMD, 0x1a, 0x00, 0xff, 0, 0}},
    .last_level_miss = AMD_FILLS_FROM_DRAM,
};

/* Free-running counters repeat what the programmable ones see, and so come last. */
const struct controller alias_controllers[] = {
    {
        .pmu = "uncore_imc_*",
        .counters = 4,
        .read = {{.event = "cas_count_read_sch0"}, {.event = "cas_count_read_sch1"}},
        .write = {{.event = "cas_count_write_sch0"}, {.event = "cas_count_write_sch1"}},
    },
    {
        .pmu = "uncore_imc_*",
        .counters = 4,
        .read = {{.event = "cas_count_read"}},
        .write = {{.event = "cas_count_write"}},
    },
    {
        .pmu = "uncore_imc_*",
        .read = {{.event = "data_reads"}},
        .write = {{.event = "data_writes"}},
    },
    {
        .pmu = "uncore_imc_free_running_*",
        .read = {{.event = "data_read"}},
        .write = {{.event = "data_write"}},
    },
    {
        .pmu = "uncore_imc_free_running_*",
        .read = {{.event = "read"}},
        .write = {{.event = "write"}},
    },
    {0},
};
