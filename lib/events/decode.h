/* From an encoding back to its names, and on to each tool's spelling. */
#ifndef DECODE_H
#define DECODE_H

#include "answers.h"
#include "parse.h"

struct named {
    struct entry entry; /* nameless if there is none */
    unsigned distance;
};

struct decoding {
    struct named best, in_libpfm, of_vendor;
    char synonyms[1024];
};

/* A name fits exactly, or but for a threshold or a qualifier that has been added to it. */
int decode(struct catalogue *catalogue, const struct parsed *parsed, struct decoding *decoding,
           struct dramstat_error *error);

/* Fills in `answer`'s, from its fields. */
void spell_for_tools(struct catalogue *catalogue, const struct parsed *parsed,
                     const struct decoding *decoding, struct dramstat_events *events,
                     struct dramstat_event *answer);

#endif
