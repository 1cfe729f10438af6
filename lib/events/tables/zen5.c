#include "tables.h"

/* From Linux's amdzen5/data-fabric.json, which is newer than the source of the lists in names/. */
/* clang-format off */
#define BEATS(who, direction, umask, channel)                                                      \
    {who "_socket_" direction "_data_beats_dram_" #channel,                                        \
     .config = DF_CONFIG(UINT64_C(0x1f) + 0x40 * channel, umask)}
#define DF_CONFIG(event, umask)                                                                    \
    (((event) & 0xff) | (event) >> 8 << 32 | ((umask) & 0xff) << 8 | (umask) >> 8 << 24)
#define CHANNELS(...)                                                                              \
    BEATS(__VA_ARGS__, 0), BEATS(__VA_ARGS__, 1), BEATS(__VA_ARGS__, 2), BEATS(__VA_ARGS__, 3),    \
    BEATS(__VA_ARGS__, 4), BEATS(__VA_ARGS__, 5), BEATS(__VA_ARGS__, 6), BEATS(__VA_ARGS__, 7),    \
    BEATS(__VA_ARGS__, 8), BEATS(__VA_ARGS__, 9), BEATS(__VA_ARGS__, 10), BEATS(__VA_ARGS__, 11)
/* clang-format on */

static const struct named_event df_names[] = {
    CHANNELS("local_or_remote", "read", 0xffe),
    CHANNELS("local", "write", 0x7ff),
    CHANNELS("remote", "write", 0xbff),
    CHANNELS("local_or_remote", "write", 0xfff),
    {""},
};

const struct generation zen5_generation = {
    .name = "zen5",
    .title = "Zen 5",
    .other_names = "turin",
    .models = {{AMD, 0x1a, 0x00, 0x1f, 0, 0}},
    .controllers = {&umc_controller, &zen4_fabric_controller},
    .driver = "amd_uncore",
    .last_level_miss = AMD_FILLS_FROM_DRAM,
    .units = {&zen4_umc, UNIT(ZEN4_DF_FIELDS, .names = {df_names}), &zen_core, &zen_ibs, &zen_l3},
};
