#include "tables.h"

/* The fixed counter runs at half the DRAM's rate. Each pseudo-channel has its own queue. */
static const struct diagnostics diagnostics = {
    .dram_clock = "config=0x0000",
    .activates = "config=0x0b01",
    .conflicts = "config=0x0c02",
    .queues = {{.occupancy = "config=0x0080", .inserts = "config=0x0110"},
               {.occupancy = "config=0x0081", .inserts = "config=0x0210"}},
    .clocks_per_access = 4,
};

static const struct controller icx_controller = {
    INTEL_IMC,
    .read = {{"config=0x0f04", LINE}},
    .write = {{"config=0x3004", LINE}},
    .diagnostics = &diagnostics,
};

const struct generation icx_generation = {
    .name = "icx",
    .title = "Ice Lake-SP",
    .models = {INTEL_MODEL(0x6a), INTEL_MODEL(0x6c)},
    .controllers = {&icx_controller},
    INTEL_SERVER,
};
