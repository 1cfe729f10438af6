/* Descriptors and memory that go to another process, with a message on a Unix socket. */
#ifndef SHARING_H
#define SHARING_H

#include <stdbool.h>
#include <stddef.h>

enum { MOST_DESCRIPTORS = 80 };

struct descriptors {
    size_t count;
    int items[MOST_DESCRIPTORS];
};

bool descriptors_send(int socket, const void *message, size_t size, const struct descriptors *fds);
/* False unless the message has this size. Those for which the process has no room are missing. */
bool descriptors_receive(int socket, void *message, size_t size, struct descriptors *fds);
void descriptors_close(struct descriptors *fds);

/* Zeroed memory, and in `*fd` its file, which the other process cannot shrink. NULL sets errno. */
void *shared_memory_make(size_t size, int *fd);
/* All of such a file; NULL on failure. */
void *shared_memory_map(int fd, size_t *size);

#endif
