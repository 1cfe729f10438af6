/* Written by scripts/event_names.py. Names and codes are from
 * Intel's perfmon data (BSD-3-Clause, copyright Intel Corporation). */
#include "names.h"

/* clang-format off */
const struct named_event gnr_imc_names[] = {
    {"UNC_M_MNTCMD_REFRATE.REFAB1X", 0, 0x0172},
    {"UNC_M_MNTCMD_REFRATE.REFAB2X", 0, 0x0472},
    {"UNC_M_MNTCMD_REFRATE.REFSB1X", 0, 0x0272},
    {"UNC_M_MNTCMD_REFRATE.REFSB2X", 0, 0x0872},
    {""},
};
