#include "tables.h"

const struct generation srf_generation = {
    .name = "srf",
    .title = "Sierra Forest",
    .models = {INTEL_MODEL(0xaf)},
    .controllers = {&gnr_controller},
    INTEL_SERVER,
    .units = {INTEL_IMC_UNIT(0, gnr_aliases, 0, srf_imc_names), &srf_core,
              INTEL_CHA_UNIT("32-63", 0, srf_cha_names), INTEL_LATER_BOXES(GNR_BOXES, 0)},
};
