/* Written by scripts/event_names.py. Names and codes are from
 * Intel's perfmon data (BSD-3-Clause, copyright Intel Corporation). */
#include "names.h"

/* clang-format off */
const struct named_event adl_imc_names[] = {
    {"UNC_M_ACT_COUNT_RD", 0, 0x0024},
    {"UNC_M_ACT_COUNT_TOTAL", 0, 0x0026},
    {"UNC_M_ACT_COUNT_WR", 0, 0x0025},
    {"UNC_M_CAS_COUNT_RD", 0, 0x0022},
    {"UNC_M_CAS_COUNT_WR", 0, 0x0023},
    {"UNC_M_CLOCKTICKS", 0, 0x0001},
    {"UNC_M_DRAM_PAGE_EMPTY_RD", 0, 0x001d},
    {"UNC_M_DRAM_PAGE_EMPTY_WR", 0, 0x0020},
    {"UNC_M_DRAM_PAGE_HIT_RD", 0, 0x001c},
    {"UNC_M_DRAM_PAGE_HIT_WR", 0, 0x001f},
    {"UNC_M_DRAM_PAGE_MISS_RD", 0, 0x001e},
    {"UNC_M_DRAM_PAGE_MISS_WR", 0, 0x0021},
    {"UNC_M_DRAM_THERMAL_HOT", 0, 0x0019},
    {"UNC_M_DRAM_THERMAL_WARM", 0, 0x001a},
    {"UNC_M_PREFETCH_RD", 0, 0x000a},
    {"UNC_M_PRE_COUNT_IDLE", 0, 0x0028},
    {"UNC_M_PRE_COUNT_PAGE_MISS", 0, 0x0027},
    {"UNC_M_VC0_REQUESTS_RD", 0, 0x0002},
    {"UNC_M_VC0_REQUESTS_WR", 0, 0x0003},
    {"UNC_M_VC1_REQUESTS_RD", 0, 0x0004},
    {"UNC_M_VC1_REQUESTS_WR", 0, 0x0005},
    {""},
};
