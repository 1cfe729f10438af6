#include "tables.h"

/* An event for each sub-channel, which leaves no counter for diagnostics. Older kernels offer
 * aliases that see only one of the two. */
const struct controller gnr_controller = {
    INTEL_IMC,
    .read = {{"config=0xcf05", LINE}, {"config=0xcf06", LINE}},
    .write = {{"config=0xf005", LINE}, {"config=0xf006", LINE}},
};

const struct generation gnr_generation = {
    .name = "gnr",
    .title = "Granite Rapids",
    .models = {INTEL_MODEL(0xad), INTEL_MODEL(0xae)},
    .controllers = {&gnr_controller},
    INTEL_SERVER,
};
