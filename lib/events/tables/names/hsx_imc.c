/* Written by scripts/event_names.py. Names and codes are from
 * Intel's perfmon data (BSD-3-Clause, copyright Intel Corporation). */
#include "names.h"

/* clang-format off */
const struct named_event hsx_imc_names[] = {
    {"UNC_M_CLOCKTICKS", 0, 0x0000},
    {""},
};
