/* Moves records from the rings to the file, counts them, and drops what IBS gives unasked. */
#ifndef DRAIN_H
#define DRAIN_H

#include "rings.h"
#include "samples/read/sample.h"
#include "writer.h"

struct drain {
    const struct samplers *samplers;
    bool filters, follows_threads;
    struct layouts layouts; /* of the samplers, in their order */
    struct keymap threads;  /* those whose samples are kept, from a machine-wide sampler */
    uint64_t dropped;
    char whole[1 << 16]; /* a record that straddles a ring's end */
};

int drain_init(struct drain *drain, const struct samplers *samplers, const struct ids *threads,
               struct dramstat_error *error);
void drain_rings(struct drain *drain, const struct rings *rings, struct writer *writer,
                 struct dramstat_recorder_info *counts);
void drain_free(struct drain *drain);

#endif
