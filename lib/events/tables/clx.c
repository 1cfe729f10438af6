#include "tables.h"

const struct generation clx_generation = {
    .name = "clx",
    .title = "Cascade Lake",
    .models = {{INTEL, 6, 0x55, 0x55, 5, 15}},
    .controllers = {&skx_controller},
    INTEL_SERVER,
};
