#include "link.h"
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

static struct reply exchange(const struct link *link, enum request_kind kind, uint32_t number,
                             const char *text, struct descriptors *fds)
{
    struct request request = {kind, number};
    size_t length = strnlen(text, sizeof request.text - 1);
    struct reply reply;

    memcpy(request.text, text, length);
    if (TEMP_FAILURE_RETRY(send(link->socket, &request, offsetof(struct request, text) + length,
                                MSG_NOSIGNAL)) <= 0 ||
        !descriptors_receive(link->socket, &reply, sizeof reply, fds))
        return (struct reply){-EPIPE};
    return reply;
}

static void end_loan(struct link *link)
{
    descriptors_close(&link->leaders);
    if (link->logbook)
        munmap(link->logbook, sizeof *link->logbook);
    link->logbook = NULL;
}

struct reply link_ask(struct link *link, enum request_kind kind, uint32_t number, const char *text)
{
    AUTO(descriptors_close) struct descriptors none = {0};
    struct reply reply = exchange(link, kind, number, text, &none);

    if (reply.result == -EPIPE)
        end_loan(link);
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

static bool map_board(struct link *link, const char *secret)
{
    AUTO(descriptors_close) struct descriptors fds = {0};

    if (exchange(link, HELLO, PROTOCOL_VERSION, secret, &fds).result == 0 && fds.count)
        link->board = shared_memory_map(fds.items[0], &link->board_size);
    return link->board;
}

static void borrow(struct link *link)
{
    struct descriptors *fds = &link->leaders;

    if (exchange(link, BORROW, 0, "", fds).result == 0 && fds->count) {
        link->logbook = shared_memory_map(fds->items[0], &(size_t){0});
        close(fds->items[0]);
        memmove(fds->items, fds->items + 1, --fds->count * sizeof *fds->items);
    }
    if (!link->logbook || fds->count != link->logbook->group_count)
        end_loan(link);
}

bool link_open(struct link *link)
{
    const char *name = secure_getenv(REGIONS_VARIABLE), *colon = name ? strchr(name, ':') : NULL;

    if (!colon)
        return false;
    *link = (struct link){socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)};
    if (!connect_to(link->socket, name, colon - name) || !map_board(link, colon + 1)) {
        link_close(link);
        return false;
    }
    if (peek(&link->board->is_lending))
        borrow(link);
    return true;
}

void link_close(struct link *link)
{
    end_loan(link);
    close_descriptor(&link->socket);
    if (link->board)
        munmap(link->board, link->board_size);
    link->board = NULL;
}

static bool read_counters(const struct link *link, struct edge *edge)
{
    char *raw = (char *)edge->samples;

    edge->time_ns = dramstat_now();
    for (size_t i = 0; i < link->leaders.count; i++) {
        if (!perf_read_group(link->leaders.items[i], link->logbook->counts[i], raw))
            return false;
        raw += perf_read_size(link->logbook->counts[i]);
    }
    return true;
}

bool link_note(struct link *link, enum request_kind kind, uint32_t region)
{
    struct logbook *logbook = link->logbook;

    if (!logbook)
        return false;
    uint64_t written = peek(&logbook->written);
    if (written - peek(&logbook->taken) >= LOGBOOK_BYTES / logbook->edge_size)
        return false;
    struct edge *edge = logbook_edge(logbook, logbook->edge_size, written);
    *edge = (struct edge){kind == LEAVE ? link->board->tickets++ : 0, 0, kind, region};
    if (!peek(&link->board->is_lending) || !read_counters(link, edge)) {
        end_loan(link);
        return false;
    }
    if (kind == ENTER)
        edge->ticket = link->board->tickets++;
    poke(&logbook->written, written + 1);
    return true;
}
