#include "tables.h"

/* Linux's `clockticks`, 0x0001, is a slower clock than the DRAM's. */
static const struct diagnostics diagnostics = {
    .dram_clock = "config=0x0101",
    .activates = "config=0xff02",
    .conflicts = "config=0x7703",
    .queues = {{.occupancy = "config=0x0080", .inserts = "config=0x0110"},
               {.occupancy = "config=0x0081", .inserts = "config=0x0210"}},
    .clocks_per_access = 4,
};

const struct controller spr_controller = {
    INTEL_IMC,
    .read = {{"config=0xcf05", LINE}},
    .write = {{"config=0xf005", LINE}},
    .diagnostics = &diagnostics,
};

const struct generation spr_generation = {
    .name = "spr",
    .title = "Sapphire Rapids",
    .models = {INTEL_MODEL(0x8f)},
    .controllers = {&spr_controller},
    INTEL_SERVER,
};
