#include "body.h"

#include <pthread.h>
#include <stdatomic.h>

#include "guard.h"
#include "policy/model/quantity.h"

enum {
    /* Not counted, so that large bodies cannot crowd out a call with the names of 5,000 nodes. */
    FREE_BYTES = 1024 * 1024,

    /* A JSON tree takes about three times its text, and [0,0,...] forty times. So only a few bodies
     * of any size are parsed at once. kube-scheduler makes one call at a time. */
    SMALL_BODY_BYTES = 64 * 1024,
    MOST_PARSED_AT_ONCE = 4,
    ARENA_BYTES_PER_BODY_BYTE = 4,
    USUAL_ARENA_BYTES = 4 * 1024 * 1024,
    ARENA_EXTRA_BYTES = 64 * 1024 * 1024,
};

static atomic_size_t total_bytes;

static pthread_mutex_t turn_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;
static int turns_taken;

static bool grow_share(struct body_share *share, size_t body_length)
{
    if (body_length <= FREE_BYTES + share->bytes) {
        return true;
    }
    size_t more = body_length - FREE_BYTES - share->bytes;
    share->bytes += more;
    if (atomic_fetch_add(&total_bytes, more) + more > share->total_limit) {
        body_end(share);
        share->is_denied = true;
    }
    return !share->is_denied;
}

static void fail_no_room(struct exchange *exchange, const struct body_share *share)
{
    exchange_fail(exchange, HTTP_TOO_LARGE,
                  "the bodies in progress are larger than limits.totalRequestBytes (%zu bytes)",
                  share->total_limit);
}

bool body_begin(struct exchange *exchange, struct body_share *share)
{
    const char *declared = exchange_header(exchange, "Content-Length");
    int64_t length = 0;

    if (declared && quantity_parse(declared, &length) && !grow_share(share, (size_t)length)) {
        fail_no_room(exchange, share);
    }
    return !exchange->failed;
}

void body_append(struct exchange *exchange, struct body_share *share, struct span piece)
{
    struct buffer *body = &exchange->body;

    if (share->is_denied || body->failed) {
        return;
    }
    share->received += piece.length;
    if (grow_share(share, share->received)) {
        buffer_append(body, piece.start, piece.length);
    } else {
        buffer_free(body);
    }
}

static void handle_in_turn(struct exchange *exchange, route_handler *handle)
{
    pthread_mutex_lock(&turn_lock);
    while (turns_taken == MOST_PARSED_AT_ONCE) {
        pthread_cond_wait(&turn_ended, &turn_lock);
    }
    turns_taken++;
    pthread_mutex_unlock(&turn_lock);

    handle(exchange);
    if (exchange->failed && exchange->arena.exhausted) {
        exchange_fail(
            exchange, exchange->status,
            "the request needs more memory than limits.requestBytes allows (%zu bytes once parsed)",
            exchange->arena.limit);
    }

    /* The block that a reset keeps would pin the rest in this thread's heap. */
    if (exchange->arena.allocated > USUAL_ARENA_BYTES) {
        arena_free(&exchange->arena);
    }

    pthread_mutex_lock(&turn_lock);
    turns_taken--;
    pthread_cond_signal(&turn_ended);
    pthread_mutex_unlock(&turn_lock);
}

/* The largest body and what is parsed from it stay under twice its size, at the default limit. */
static size_t arena_limit(const struct buffer *body)
{
    size_t bytes = body->length * ARENA_BYTES_PER_BODY_BYTE;

    /* A report has no body to go by, and grows with the cluster. */
    if (body->length == 0) {
        return body->limit * ARENA_BYTES_PER_BODY_BYTE + ARENA_EXTRA_BYTES;
    }
    return (bytes < body->limit / 2 ? bytes : body->limit / 2) + ARENA_EXTRA_BYTES;
}

void body_handle(struct exchange *exchange, const struct body_share *share, route_handler *handle)
{
    const struct buffer *body = &exchange->body;

    exchange->arena.limit = arena_limit(body);
    if (share->is_denied) {
        fail_no_room(exchange, share);
    } else if (share->received > body->limit) {
        fail_too_large(exchange);
    } else if (body->length > SMALL_BODY_BYTES) {
        handle_in_turn(exchange, handle);
    } else {
        handle(exchange);
    }
}

void body_end(struct body_share *share)
{
    total_bytes -= share->bytes;
    share->bytes = 0;
    share->received = 0;
    share->is_denied = false;
}
