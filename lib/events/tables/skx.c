#include "tables.h"

static const struct diagnostics diagnostics = {
    .dram_clock = INTEL_FIXED_CLOCK,
    .activates = "config=0x0b01",
    .conflicts = "config=0x0102",
    .queues = {{.occupancy = "config=0x0080", .inserts = "config=0x0010"}},
    .clocks_per_access = 4,
};

const struct controller skx_controller = {
    INTEL_IMC,
    .read = {{"config=0x0304", LINE}},
    .write = {{"config=0x0c04", LINE}},
    .diagnostics = &diagnostics,
};

const struct generation skx_generation = {
    .name = "skx",
    .title = "Skylake-SP",
    .models = {{INTEL, 6, 0x55, 0x55, 0, 4}},
    .controllers = {&skx_controller},
    INTEL_SERVER,
};
