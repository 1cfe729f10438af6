/* A process's connection to the host that measures its regions. */
#ifndef LINK_H
#define LINK_H

#include "protocol.h"
#include "sharing.h"

struct link {
    int socket;
    struct board *board;
    size_t board_size;
    struct logbook *logbook; /* NULL without a loan */
    struct descriptors leaders;
};

/* False if the environment names no host, or none that answers. */
bool link_open(struct link *link);
void link_close(struct link *link);
/* One call of these at a time. The result is -EPIPE once the host has gone. */
struct reply link_ask(struct link *link, enum request_kind kind, uint32_t number, const char *text);
/* Reads the lent counters at an ENTER or LEAVE. False if the host must be asked instead. */
bool link_note(struct link *link, enum request_kind kind, uint32_t region);

#endif
