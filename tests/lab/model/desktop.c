/* An Intel desktop's memory controllers: free-running counters behind the host bridge's window. */
#include "model.h"

enum { WINDOW_REGISTER = 0x48, WINDOW_ENABLED = 1, CONTROLLER_SPAN = 0x10000 };

static bool firmware_done;

void desktop_firmware_done(void)
{
    firmware_done = true;
}

/* The firmware must find QEMU's own host bridge, so it changes its id only afterwards. */
bool desktop_pci(unsigned bus_devfn, unsigned offset, unsigned size, uint32_t *value, bool write)
{
    if (!firmware_done || bus_devfn != 0 || write)
        return false;
    if (offset < 4)
        *value = part_of((uint32_t)machine->desktop->host_bridge << 16 | 0x8086, offset, size);
    else if (offset - WINDOW_REGISTER < 8)
        *value = part_of(LAB_MMIO_BASE | WINDOW_ENABLED, offset % 8, size);
    else
        return false;
    return true;
}

static uint64_t channel_lines(const struct free_counter *counter, unsigned channel)
{
    return (counter->reads ? dram_counted(0, channel, counter->origin, READ) : 0) +
           (counter->writes ? dram_counted(0, channel, counter->origin, WRITE) : 0);
}

void desktop_mmio(uint32_t offset, unsigned size, uint64_t *value, bool write)
{
    const struct desktop *desktop = machine->desktop;
    unsigned controller = offset / CONTROLLER_SPAN,
             channels = machine->channels / desktop->controllers;

    if (write || controller >= desktop->controllers)
        return;
    for (const struct free_counter *counter = desktop->counters; counter->offset; counter++) {
        unsigned byte = offset % CONTROLLER_SPAN - counter->offset;
        uint64_t count = BIT(32) - 4096; /* they have been running since power-on */

        if (byte >= desktop->counter_bytes)
            continue;
        register_accesses++;
        for (unsigned i = 0; i < channels; i++)
            count += channel_lines(counter, controller * channels + i);
        *value = part_of(part_of(count, 0, desktop->counter_bytes), byte, size);
    }
}
