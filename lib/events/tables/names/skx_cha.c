/* Written by scripts/event_names.py. Names and codes are from
 * Intel's perfmon data (BSD-3-Clause, copyright Intel Corporation). */
#include "names.h"

/* clang-format off */
const struct named_event skx_cha_names[] = {
    {"UNC_CHA_CLOCKTICKS", 0, 0x0000},
    {"UNC_CHA_TOR_INSERTS.IA_MISS_DRD", 0x4043300000000, 0x2135},
    {"UNC_CHA_TOR_OCCUPANCY.IA_MISS_DRD", 0x4043300000000, 0x2136},
    {""},
};
