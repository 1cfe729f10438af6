/* An event's register, field by field. */
#ifndef FIELDS_H
#define FIELDS_H

#include "layout.h"

/* Of an x86 core's register. */
enum { USER_BIT = 1 << 16, KERNEL_BIT = 1 << 17, INTERRUPT_BIT = 1 << 20 };

enum { MOST_FIELDS = 48 };

struct fields {
    struct dramstat_event_field items[MOST_FIELDS];
    size_t count;
};

/* The bits of the register that the kernel sets itself. */
uint64_t kernels_bits(const struct layout *layout);
/* Those that change how an event is counted, and not what it is: edge, threshold and the like. */
uint64_t qualifier_bits(const struct layout *layout);
/* Those that a config may have: in a field, or dropped by the kernel without harm. */
uint64_t known_bits(const struct layout *layout);
/* Without the bits that the kernel drops. */
uint64_t bare_config(const struct layout *layout, uint64_t config);
uint64_t register_of(const struct layout *layout, const struct event *event);
bool uses_fixed_counter(const struct layout *layout, const struct event *event);
/* Whether a core event is of those that have a second register. */
bool takes_config1(const struct layout *layout, uint64_t config);

/* In order, and without overlap. Bits that are set and in no field come last, without a name. */
void fields_of(const struct layout *layout, const struct event *event, struct fields *fields);

#endif
