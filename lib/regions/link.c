#include "link.h"
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

static bool send_request(int socket, enum request_kind kind, uint32_t number, const char *text)
{
    struct request request = {kind, number};
    size_t length = strnlen(text, sizeof request.text - 1);

    memcpy(request.text, text, length);
    return TEMP_FAILURE_RETRY(
               send(socket, &request, offsetof(struct request, text) + length, MSG_NOSIGNAL)) > 0;
}

struct reply link_ask(const struct link *link, enum request_kind kind, uint32_t number,
                      const char *text)
{
    struct reply reply;

    if (!send_request(link->socket, kind, number, text) ||
        TEMP_FAILURE_RETRY(recv(link->socket, &reply, sizeof reply, 0)) != sizeof reply)
        return (struct reply){-EPIPE};
    return reply;
}

static bool connect_to(int socket, const char *name, size_t length)
{
    struct sockaddr_un address = {AF_UNIX};
    struct ucred host;

    if (length >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path + 1, name, length);
    /* Once the host has gone, any user can take its name. */
    return TEMP_FAILURE_RETRY(connect(socket, (struct sockaddr *)&address,
                                      offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0 &&
           getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &host, &(socklen_t){sizeof host}) == 0 &&
           (host.uid == 0 || host.uid == geteuid());
}

static bool map_board(struct link *link)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct reply reply;
    struct msghdr message = {.msg_iov = &(struct iovec){&reply, sizeof reply},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    AUTO_CLOSE int fd = -1;
    struct stat file;

    if (TEMP_FAILURE_RETRY(recvmsg(link->socket, &message, MSG_CMSG_CLOEXEC)) != sizeof reply ||
        !CMSG_FIRSTHDR(&message))
        return false;
    memcpy(&fd, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof fd);
    if (fstat(fd, &file) < 0)
        return false;
    void *board = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    link->board = board == MAP_FAILED ? NULL : board;
    link->board_size = file.st_size;
    return link->board;
}

bool link_open(struct link *link)
{
    const char *name = secure_getenv(REGIONS_VARIABLE), *colon = name ? strchr(name, ':') : NULL;

    if (!colon)
        return false;
    *link = (struct link){socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
    if (connect_to(link->socket, name, colon - name) &&
        send_request(link->socket, HELLO, PROTOCOL_VERSION, colon + 1) && map_board(link))
        return true;
    link_close(link);
    return false;
}

void link_close(struct link *link)
{
    close_descriptor(&link->socket);
    if (link->board)
        munmap(link->board, link->board_size);
    link->board = NULL;
}
