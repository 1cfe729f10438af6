#include "serve_http.h"
#include "lazy.h"
#include "serve_socket.h"
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <signal.h>

/* clang-format off */
#define EVENT_CALLS(X) \
    X(event_base_new) X(event_base_free) X(event_base_dispatch) X(event_base_loopbreak) \
    X(event_new) X(event_add) X(event_free) X(evbuffer_add_reference) X(evbuffer_add_cb) \
    X(evbuffer_remove_cb) X(bufferevent_socket_new) X(bufferevent_incref) X(bufferevent_decref) \
    X(bufferevent_getcb) X(bufferevent_getfd) X(bufferevent_get_input) X(evhttp_new) \
    X(evhttp_free) X(evhttp_accept_socket) X(evhttp_set_gencb) X(evhttp_set_bevcb) \
    X(evhttp_set_timeout) X(evhttp_set_max_headers_size) X(evhttp_set_max_body_size) \
    X(evhttp_set_allowed_methods) X(evhttp_add_header) X(evhttp_send_reply) X(evhttp_send_error) \
    X(evhttp_request_get_command) X(evhttp_request_get_evhttp_uri) X(evhttp_uri_get_path) \
    X(evhttp_request_get_output_headers) X(evhttp_request_get_output_buffer) \
    X(evhttp_request_get_connection) X(evhttp_connection_get_bufferevent) \
    X(bufferevent_get_output) X(evbuffer_get_length)
/* clang-format on */
LAZY_LIBRARY(libevent, "libevent-2.1.so.7", EVENT_CALLS)

enum {
    MOST_CLIENTS = 128,
    MOST_HEADER_BYTES = 8192,
    MOST_UNREAD_BYTES = 2 * MOST_HEADER_BYTES,
    MOST_BODY_BYTES = 2 << 20,
    IDLE_SECONDS = 130, /* longer than any scrape interval, so that a scraper stays connected */
};

/* A document's text, shared by all the replies that are still on their way. */
struct body {
    struct text text;
    size_t holders;
    struct http *http;
};

/* libevent 2.1 limits neither its connections nor what waits in them, and does not say when one
 * ends. So each is held here until a sweep finds that libevent has let go of it. */
struct client {
    struct http *http;
    struct bufferevent *stream; /* NULL: the seat is free */
    uint64_t last_turn;
};

struct http {
    struct libevent call;
    struct site site;
    struct event_base *base;
    struct evhttp *server;
    struct event *timer, *interrupt, *termination;
    struct client clients[MOST_CLIENTS];
    uint64_t turns;
    size_t body_bytes;
    char url[URL_SIZE];
    struct body *bodies[];
};

/* Clients */

/* libevent then finds the connection at its end, and frees it. */
static void hang_up(const struct client *client)
{
    shutdown(client->http->call.bufferevent_getfd(client->stream), SHUT_RDWR);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *client)
{
    (void)input;
    if (change->orig_size + change->n_added > MOST_UNREAD_BYTES + change->n_deleted)
        hang_up(client);
}

static void unseat(struct client *client)
{
    const struct libevent *call = &client->http->call;

    call->evbuffer_remove_cb(call->bufferevent_get_input(client->stream), on_input, client);
    call->bufferevent_decref(client->stream);
    *client = (struct client){0};
}

static void sweep_clients(struct http *http)
{
    TABLE_EACH (client, http->clients) {
        bufferevent_event_cb on_event;

        if (!client->stream)
            continue;
        http->call.bufferevent_getcb(client->stream, NULL, NULL, &on_event, NULL);
        if (!on_event)
            unseat(client);
    }
}

/* In a full house the longest silent makes way, so slow clients cannot lock a scraper out. */
static struct bufferevent *seat_client(struct event_base *base, void *context)
{
    struct http *http = context;
    const struct libevent *call = &http->call;
    struct bufferevent *stream = call->bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
    struct client *seat = http->clients;

    if (!stream)
        return NULL;
    sweep_clients(http);
    TABLE_EACH (client, http->clients)
        seat = client->last_turn < seat->last_turn ? client : seat;
    if (seat->stream) {
        hang_up(seat);
        unseat(seat);
    }
    *seat = (struct client){http, stream, ++http->turns};
    call->bufferevent_incref(stream);
    call->evbuffer_add_cb(call->bufferevent_get_input(stream), on_input, seat);
    return stream;
}

static void note_turn(struct http *http, struct evhttp_request *request)
{
    const struct bufferevent *stream = http->call.evhttp_connection_get_bufferevent(
        http->call.evhttp_request_get_connection(request));

    TABLE_EACH (client, http->clients)
        if (client->stream == stream) {
            client->last_turn = ++http->turns;
            return;
        }
}

/* Replies */

static void release_body(const void *bytes, size_t size, void *held)
{
    struct body *body = held;

    (void)bytes, (void)size;
    if (body && --body->holders == 0) {
        body->http->body_bytes -= body->text.capacity;
        free(body->text.items);
        free(body);
    }
}

void http_outdate(struct http *http)
{
    for (size_t i = 0; i < http->site.document_count; i++) {
        release_body(NULL, 0, http->bodies[i]);
        http->bodies[i] = NULL;
    }
}

/* Each client that does not read its reply could keep another outdated text alive. */
static void shed_slow_readers(struct http *http)
{
    TABLE_EACH (client, http->clients)
        if (client->stream &&
            http->call.evbuffer_get_length(http->call.bufferevent_get_output(client->stream)))
            hang_up(client);
}

static struct body *body_of(struct http *http, size_t index)
{
    struct body **body = &http->bodies[index];

    if (!*body && (*body = calloc(1, sizeof **body))) {
        if (http->body_bytes > MOST_BODY_BYTES)
            shed_slow_readers(http);
        **body = (struct body){.holders = 1, .http = http};
        http->site.documents[index].write(http->site.context, &(*body)->text);
        http->body_bytes += (*body)->text.capacity;
    }
    return *body && !(*body)->text.failed ? *body : NULL;
}

static bool send_document(struct http *http, struct evhttp_request *request, size_t index)
{
    const struct libevent *call = &http->call;
    struct evkeyvalq *headers = call->evhttp_request_get_output_headers(request);
    struct body *body = body_of(http, index);

    if (!body)
        return false;
    if (call->evhttp_request_get_command(request) == EVHTTP_REQ_GET) {
        if (call->evbuffer_add_reference(call->evhttp_request_get_output_buffer(request),
                                         body->text.items, body->text.count, release_body, body))
            return false;
        body->holders++;
    }
    call->evhttp_add_header(headers, "Content-Type", http->site.documents[index].type);
    call->evhttp_add_header(headers, "Cache-Control", "no-store");
    call->evhttp_send_reply(request, HTTP_OK, "OK", NULL);
    return true;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http *http = context;
    const struct libevent *call = &http->call;
    const char *path = call->evhttp_uri_get_path(call->evhttp_request_get_evhttp_uri(request));

    note_turn(http, request);
    for (size_t i = 0; path && i < http->site.document_count; i++) {
        if (strcmp(path, http->site.documents[i].path) != 0)
            continue;
        http->site.before_reply(http->site.context);
        if (!send_document(http, request, i))
            call->evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    call->evhttp_send_error(request, HTTP_NOTFOUND, NULL);
}

/* The loop */

static void on_signal(evutil_socket_t number, short what, void *context)
{
    struct http *http = context;

    (void)number, (void)what;
    http->call.event_base_loopbreak(http->base);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    struct http *http = context;
    int64_t next = http->site.on_time(http->site.context);
    int64_t wait_us = howmany(MAX(next - dramstat_now(), 0), MICROSECOND);
    struct timeval wait = {wait_us / 1000000, wait_us % 1000000};

    (void)fd, (void)what;
    sweep_clients(http);
    if (next < 0 || http->call.event_add(http->timer, &wait) < 0)
        http->call.event_base_loopbreak(http->base);
}

void http_run(struct http *http)
{
    http->call.event_add(http->interrupt, NULL);
    http->call.event_add(http->termination, NULL);
    http->call.event_add(http->timer, &(struct timeval){0});
    http->call.event_base_dispatch(http->base);
}

int http_open(struct http **opened, const char *address, const struct site *site,
              struct dramstat_error *error)
{
    struct libevent call;

    TRY(libevent_load(&call, error));
    struct http *http = *opened =
        calloc(1, sizeof *http + site->document_count * sizeof(struct body *));
    if (!http)
        return fail_memory(error);
    http->call = call;
    http->site = *site;
    http->base = call.event_base_new();
    if (!http->base)
        return fail(error, errno, "cannot start libevent: %m");
    http->server = call.evhttp_new(http->base);
    http->timer = call.event_new(http->base, -1, 0, on_timer, http);
    http->interrupt = call.event_new(http->base, SIGINT, EV_SIGNAL, on_signal, http);
    http->termination = call.event_new(http->base, SIGTERM, EV_SIGNAL, on_signal, http);
    if (!http->server || !http->timer || !http->interrupt || !http->termination)
        return fail_memory(error);
    call.evhttp_set_allowed_methods(http->server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    call.evhttp_set_max_headers_size(http->server, MOST_HEADER_BYTES);
    call.evhttp_set_max_body_size(http->server, 0);
    call.evhttp_set_timeout(http->server, IDLE_SECONDS);
    call.evhttp_set_bevcb(http->server, seat_client, http);
    call.evhttp_set_gencb(http->server, on_request, http);
    int fd = TRY(socket_listen(address, MOST_CLIENTS, MOST_UNREAD_BYTES, error));
    socket_url(fd, http->url);
    if (call.evhttp_accept_socket(http->server, fd) == 0)
        return 0;
    close(fd);
    return fail_memory(error);
}

const char *http_url(const struct http *http)
{
    return http->url;
}

void http_close(struct http *http)
{
    if (!http)
        return;
    struct event *events[] = {http->timer, http->interrupt, http->termination};
    TABLE_EACH (event, events)
        if (*event)
            http->call.event_free(*event);
    if (http->server)
        http->call.evhttp_free(http->server);
    sweep_clients(http);
    if (http->base)
        http->call.event_base_free(http->base);
    http_outdate(http);
    free(http);
}
