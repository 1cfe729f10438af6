#include "tables.h"

const struct generation bdx_generation = {
    .name = "bdx",
    .title = "Broadwell-EP",
    .models = {INTEL_MODEL(0x4f), INTEL_MODEL(0x56)},
    .controllers = {&ivt_controller},
    INTEL_SERVER,
};
