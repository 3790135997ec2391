/* The floor: libmicrohttpd, set up as slicewise has it, sending each request's body back. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BODY_LIMIT_BYTES = 64 * 1024 * 1024,
    CONNECTION_MEMORY_BYTES = 128 * 1024,
};

/* The benchmark makes one request at a time. */
static char body[BODY_LIMIT_BYTES];
static size_t body_length;

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_length, void **request)
{
    (void)context, (void)url, (void)method, (void)version;
    if (!*request) {
        *request = body;
        body_length = 0;
        return MHD_YES;
    }
    if (*upload_length > sizeof body - body_length) {
        return MHD_NO;
    }
    if (*upload_length > 0) {
        memcpy(body + body_length, upload, *upload_length);
        body_length += *upload_length;
        *upload_length = 0;
        return MHD_YES;
    }
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body_length, body, MHD_RESPMEM_PERSISTENT);
    if (!response) {
        return MHD_NO;
    }
    enum MHD_Result queued = MHD_queue_response(connection, MHD_HTTP_OK, response);
    MHD_destroy_response(response);
    return queued;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        (void)fputs("usage: echo PORT\n", stderr);
        return EXIT_FAILURE;
    }
    const unsigned flags = MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                           MHD_USE_POLL | MHD_USE_ITC | MHD_USE_ERROR_LOG;
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10)),
        .sin_addr.s_addr = htonl(INADDR_LOOPBACK),
    };
    if (!MHD_start_daemon(flags, 0, NULL, NULL, on_request, NULL, MHD_OPTION_SOCK_ADDR, &address,
                          MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY_BYTES,
                          MHD_OPTION_END)) {
        return EXIT_FAILURE;
    }
    pause();
    return EXIT_SUCCESS;
}
