#include "scripted_api.h"

#include <arpa/inet.h>
#include <check.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "scratch.h"

enum {
    MOST_REQUESTS = 64,
    REQUEST_BYTES = 2048,
};

static struct {
    const struct exchange *script;
    int length;
    int listener;
    pthread_t thread;
    struct kube_client *client;

    char requests[MOST_REQUESTS][REQUEST_BYTES];
    int64_t times_ms[MOST_REQUESTS];
    atomic_int count; /* of requests that are written down */
    atomic_int connections;
} server;

static bool read_request(int connection, char *text)
{
    const char length_header[] = "Content-Length: ";
    size_t length = 0;

    while (!strstr(text, "\r\n\r\n")) {
        if (length == REQUEST_BYTES / 2 || read(connection, text + length++, 1) != 1) {
            memset(text, 0, REQUEST_BYTES);
            return false;
        }
    }
    const char *header = strstr(text, length_header);
    size_t body_length = header ? strtoul(header + strlen(length_header), NULL, 10) : 0;
    return body_length == 0 || recv(connection, text + length, body_length, MSG_WAITALL) > 0;
}

static void send_text(int connection, const char *text)
{
    send(connection, text, strlen(text), MSG_NOSIGNAL);
}

static void wait_for_hang_up(int connection)
{
    char ignored;

    recv(connection, &ignored, 1, 0);
}

static void answer(int connection, const struct exchange *exchange)
{
    struct buffer reply = {0};

    buffer_printf(&reply,
                  "HTTP/1.1 %d Reply\r\nConnection: %s\r\nTransfer-Encoding: chunked\r\n%s\r\n",
                  exchange->status ? exchange->status : 200,
                  exchange->keeps_connection ? "keep-alive" : "close",
                  exchange->headers ? exchange->headers : "");
    if (exchange->body) {
        buffer_printf(&reply, "%zx\r\n%s\r\n", strlen(exchange->body), exchange->body);
    }
    send_text(connection, buffer_text(&reply));
    buffer_free(&reply);
    usleep((useconds_t)exchange->linger_ms * 1000);
    if (exchange->stay_open) {
        wait_for_hang_up(connection);
    } else if (!exchange->cut) {
        send_text(connection, "0\r\n\r\n");
    }
}

static bool answer_out_of_turn(int connection, char *request)
{
    for (int i = 0; i < server.length; i++) {
        if (server.script[i].whenever && strstr(request, server.script[i].whenever)) {
            answer(connection, &server.script[i]);
            memset(request, 0, REQUEST_BYTES);
            return true;
        }
    }
    return false;
}

/* Returns whether the connection stays for another. */
static bool serve_request(int connection)
{
    int index = server.count;

    if (index == MOST_REQUESTS || !read_request(connection, server.requests[index]) ||
        answer_out_of_turn(connection, server.requests[index])) {
        return false;
    }
    server.times_ms[index] = clock_monotonic_ms();
    server.count++;
    if (index >= server.length) {
        wait_for_hang_up(connection);
        return false;
    }
    answer(connection, &server.script[index]);
    return server.script[index].keeps_connection;
}

static void *serve(void *unused)
{
    for (int connection; (connection = accept4(server.listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        server.connections++;
        while (serve_request(connection)) {
        }
        close(connection);
    }
    return unused;
}

struct kube_client *scripted_api_start(const struct exchange *script, int length)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    struct error error = {0};

    server.script = script;
    server.length = length;
    server.listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    ck_assert_int_eq(bind(server.listener, (struct sockaddr *)&address, size), 0);
    ck_assert_int_eq(listen(server.listener, MOST_REQUESTS), 0);
    ck_assert_int_eq(getsockname(server.listener, (struct sockaddr *)&address, &size), 0);
    ck_assert_int_eq(pthread_create(&server.thread, NULL, serve, NULL), 0);

    const char *kubeconfig =
        scratch_format("current-context: c\n"
                       "contexts: [{name: c, context: {cluster: k}}]\n"
                       "clusters: [{name: k, cluster: {server: 'http://127.0.0.1:%d/prefix/'}}]\n",
                       ntohs(address.sin_port));
    server.client = kube_client_open(scratch_write("kubeconfig", kubeconfig), NULL, &error);
    ck_assert_msg(server.client, "%s", error.text);
    return server.client;
}

void scripted_api_stop(void)
{
    kube_client_close(server.client);
    shutdown(server.listener, SHUT_RDWR);
    pthread_join(server.thread, NULL);
    close(server.listener);
}

const char *scripted_api_request(int index)
{
    while (server.count <= index) {
        usleep(1000);
    }
    return server.requests[index];
}

int64_t scripted_api_request_ms(int index)
{
    scripted_api_request(index);
    return server.times_ms[index];
}

int scripted_api_connection_count(void)
{
    return server.connections;
}

int scripted_api_request_count(void)
{
    return server.count;
}

static pthread_mutex_t calls_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer calls;

static void record(const char *call, const cJSON *object)
{
    const char *name = json_string(json_object(object, "metadata"), "name");

    pthread_mutex_lock(&calls_lock);
    buffer_printf(&calls, "%s%s ", call, name ? name : "");
    pthread_mutex_unlock(&calls_lock);
}

static void record_item(void *context, const cJSON *object)
{
    (void)context;
    record("item:", object);
}

static void record_end(void *context, bool complete)
{
    (void)context;
    record(complete ? "commit" : "abort", NULL);
}

static void record_put(void *context, const cJSON *object)
{
    (void)context;
    record("put:", object);
}

static void record_remove(void *context, const cJSON *object)
{
    (void)context;
    record("remove:", object);
}

const struct kube_sink recording_sink = {
    .list_item = record_item,
    .list_end = record_end,
    .put = record_put,
    .remove = record_remove,
};

const char *recorded_calls(void)
{
    pthread_mutex_lock(&calls_lock);
    const char *copy = scratch_format("%s", buffer_text(&calls));
    pthread_mutex_unlock(&calls_lock);
    return copy;
}
