/* Written by scripts/event_names.py. Names and codes are from
 * AMD's lists in Linux's tools/perf/pmu-events. */
#include "names.h"

/* clang-format off */
const struct named_event zen4_umc_names[] = {
    {"umc_act_cmd.all", 0, 0x0005},
    {"umc_act_cmd.rd", 0, 0x0105},
    {"umc_act_cmd.wr", 0, 0x0205},
    {"umc_cas_cmd.all", 0, 0x000a},
    {"umc_cas_cmd.rd", 0, 0x010a},
    {"umc_cas_cmd.wr", 0, 0x020a},
    {"umc_data_slot_clks.all", 0, 0x0014},
    {"umc_data_slot_clks.rd", 0, 0x0114},
    {"umc_data_slot_clks.wr", 0, 0x0214},
    {"umc_mem_clk", 0, 0x0000},
    {"umc_pchg_cmd.all", 0, 0x0006},
    {"umc_pchg_cmd.rd", 0, 0x0106},
    {"umc_pchg_cmd.wr", 0, 0x0206},
    {""},
};
