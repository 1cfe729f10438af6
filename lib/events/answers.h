/* The events that the public calls hand out, and the memory that they point into. */
#ifndef ANSWERS_H
#define ANSWERS_H

#include "catalogue.h"

struct dramstat_events {
    ARRAY_FIELDS(struct dramstat_event);
    ARRAY(void *) blocks;
    bool is_out_of_memory;
};

/* Copies that last as long as `events`. Nothing, or an empty text, gives NULL. */
const void *answers_keep(struct dramstat_events *events, const void *data, size_t size);
const char *answers_text(struct dramstat_events *events, const char *text);

/* What the catalogue knows of an event, before any modifier. */
struct dramstat_event answer_of(struct dramstat_events *events, const struct catalogue *catalogue,
                                const struct entry *entry);
void answers_add(struct dramstat_events *events, const struct dramstat_event *event);

typedef int answer_function(struct catalogue *catalogue, const char *question,
                            struct dramstat_events *events, struct dramstat_error *error);
/* What the public calls do alike. */
int answers_make(const struct dramstat_machine *machine, const char *question,
                 const struct dramstat_event_options *options, answer_function *answer,
                 struct dramstat_events **events, struct dramstat_error *error);

/* Our own words for a controller event; NULL if we have none. */
const char *controller_description(const char *name);

#endif
