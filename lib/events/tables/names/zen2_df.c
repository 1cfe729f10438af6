/* Written by scripts/event_names.py. Names and codes are from
 * AMD's lists in Linux's tools/perf/pmu-events. */
#include "names.h"

/* clang-format off */
const struct named_event zen2_df_names[] = {
    {"dram_channel_data_controller_0", 0, 0x3807},
    {"dram_channel_data_controller_1", 0, 0x3847},
    {"dram_channel_data_controller_2", 0, 0x3887},
    {"dram_channel_data_controller_3", 0, 0x38c7},
    {"dram_channel_data_controller_4", 0, 0x100003807},
    {"dram_channel_data_controller_5", 0, 0x100003847},
    {"dram_channel_data_controller_6", 0, 0x100003887},
    {"dram_channel_data_controller_7", 0, 0x1000038c7},
    {"remote_outbound_data_controller_0", 0, 0x7000002c7},
    {"remote_outbound_data_controller_1", 0, 0x800000207},
    {"remote_outbound_data_controller_2", 0, 0x800000247},
    {"remote_outbound_data_controller_3", 0, 0x800000287},
    {""},
};
