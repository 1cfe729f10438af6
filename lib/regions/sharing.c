#include "sharing.h"
#include "macros.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(MOST_DESCRIPTORS * sizeof(int))];
};

bool descriptors_send(int socket, const void *message, size_t size, const struct descriptors *fds)
{
    size_t bytes = fds->count * sizeof(int);
    union control control = {.room = {0}};
    struct msghdr whole = {.msg_iov = &(struct iovec){(void *)message, size},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = bytes ? CMSG_SPACE(bytes) : 0};

    control.header = (struct cmsghdr){CMSG_LEN(bytes), SOL_SOCKET, SCM_RIGHTS};
    memcpy(control.room + CMSG_LEN(0), fds->items, bytes);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &whole, MSG_NOSIGNAL)) > 0;
}

bool descriptors_receive(int socket, void *message, size_t size, struct descriptors *fds)
{
    union control control;
    struct msghdr whole = {.msg_iov = &(struct iovec){message, size},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof control};
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &whole, MSG_CMSG_CLOEXEC));

    fds->count = 0;
    if (received > 0 && CMSG_FIRSTHDR(&whole)) {
        fds->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(fds->items, control.room + CMSG_LEN(0), fds->count * sizeof(int));
    }
    return received == (ssize_t)size;
}

void descriptors_close(struct descriptors *fds)
{
    while (fds->count)
        close(fds->items[--fds->count]);
}

void *shared_memory_make(size_t size, int *fd)
{
    *fd = memfd_create("dramstat", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0 || ftruncate(*fd, (off_t)size) < 0 ||
        fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
        return NULL;
    return shared_memory_map(*fd, &size);
}

void *shared_memory_map(int fd, size_t *size)
{
    struct stat file;

    if (fstat(fd, &file) < 0)
        return NULL;
    *size = file.st_size;
    void *memory = mmap(NULL, *size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}
