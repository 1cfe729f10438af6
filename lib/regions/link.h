/* A process's connection to the host that measures its regions. */
#ifndef LINK_H
#define LINK_H

#include "protocol.h"

struct link {
    int socket;
    struct board *board;
    size_t board_size;
};

/* False if the environment names no host, or none that answers. */
bool link_open(struct link *link);
void link_close(struct link *link);
/* One at a time. The result is -EPIPE once the host has gone. */
struct reply link_ask(const struct link *link, enum request_kind kind, uint32_t number,
                      const char *text);

#endif
