#include "tables.h"

static const struct diagnostics diagnostics = {
    .dram_clock = INTEL_FIXED_CLOCK,
    .activates = "config=0x0001",
    .conflicts = "config=0x0102",
    .queues = {{.occupancy = "config=0x0080", .inserts = "config=0x0010"}},
    .clocks_per_access = 4,
};

static const struct controller jkt_controller = {
    INTEL_IMC,
    .read = {{"config=0x0304", LINE}},
    .write = {{"config=0x0c04", LINE}},
    .diagnostics = &diagnostics,
};

const struct generation jkt_generation = {
    .name = "jkt",
    .title = "Sandy Bridge-EP",
    .models = {INTEL_MODEL(0x2d)},
    .controllers = {&jkt_controller},
    INTEL_SERVER,
};
