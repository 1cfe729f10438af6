/* The ids, offsets and bits are those of Linux's intel_uncore driver and of Intel PCM. */
#include "maps.h"
#include "events/words.h"

/* clang-format off */
#define SLOT(device, function) ((device) << 3 | (function))
/* Event, umask, edge and threshold; and invert, which Ivy Bridge-EP lacks. */
#define WITHOUT_INVERT 0xff04ffff
#define WITH_INVERT 0xff84ffff

#define BY_PCI .layout = {0xf4, 0xd8, 0xa0, 0xf0, 0xd0}, .clock_ghz = 2, \
    .freeze = 1 << 8, .enable = CONTROL_ENABLE
#define BY_MMIO .layout = {0x00, 0x40, 0x08, 0x54, 0x38}, .clock_ghz = 4

static const struct register_map maps[] = {
    {"jkt", {0x3ce0, 0x40, 0x54},
     .channels = {{0x3cb0}, {0x3cb1}, {0x3cb4}, {0x3cb5}},
     BY_PCI, .event_bits = WITH_INVERT},
    {"ivt", {0x0e1e, 0x40, 0x54},
     .channels = {{0x0eb4}, {0x0eb5}, {0x0eb0}, {0x0eb1}, {0x0ef4}, {0x0ef5}, {0x0ef0}, {0x0ef1}},
     BY_PCI, .event_bits = WITHOUT_INVERT},
    {"hsx", {0x2f1e, 0x40, 0x54},
     .channels = {{0x2fb0}, {0x2fb1}, {0x2fb4}, {0x2fb5}, {0x2fd0}, {0x2fd1}, {0x2fd4}, {0x2fd5}},
     BY_PCI, .event_bits = WITH_INVERT},
    {"bdx", {0x6f1e, 0x40, 0x54},
     .channels = {{0x6fb0}, {0x6fb1}, {0x6fb4}, {0x6fb5}, {0x6fd0}, {0x6fd1}, {0x6fd4}, {0x6fd5}},
     BY_PCI, .event_bits = WITH_INVERT},
    {"skx clx", {0x2014, 0xc0, 0xd4, .is_on_lowest_bus = true},
     .channels = {{0x2042, SLOT(10, 2)}, {0x2046, SLOT(10, 6)}, {0x204a, SLOT(11, 2)},
                  {0x2042, SLOT(12, 2)}, {0x2046, SLOT(12, 6)}, {0x204a, SLOT(13, 2)}},
     BY_PCI, .event_bits = WITH_INVERT},
    {"icx", {0x3450, 0xc0, 0xd4},
     .window = {0x3451, .controllers = 4, .channels_each = 3, .channel_stride = 0x4000},
     BY_MMIO, .event_bits = WITH_INVERT, .freeze = 1 << 8, .enable = CONTROL_ENABLE},
    /* The stride is that of Linux's i10nm_edac driver; the others ask the discovery table. */
    {"spr emr", {0x3250, 0xc0, 0xd4},
     .window = {0x3251, .controllers = 4, .channels_each = 2, .channel_stride = 0x8000},
     BY_MMIO, .event_bits = WITH_INVERT, .freeze = 1 << 0},
};
/* clang-format on */

const struct register_map *register_map_of(const char *generation)
{
    TABLE_EACH (map, maps)
        if (generation && has_word(map->generations, generation))
            return map;
    return NULL;
}
