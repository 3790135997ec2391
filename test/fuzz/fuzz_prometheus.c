/* Prometheus's replies, one a line, into a reading and on to a placement. Where the network splits
 * them must make no difference. kube_send is replaced, so nothing is sent. */
#include "../../extender/cache/cache_state.h"
#include "cluster.h"
#include "fuzz.h"
#include "load.h"

enum {
    LARGEST_PIECE_BYTES = 23,
};

static struct span replies; /* the last one answers all further queries */
static size_t piece_bytes;

int send_no_request(struct kube_client *client, const struct kube_request *request,
                    struct buffer *reply, struct error *error) __asm__("__wrap_kube_send");

int send_no_request(struct kube_client *client, const struct kube_request *request,
                    struct buffer *reply, struct error *error)
{
    const char *start = replies.start;
    const char *newline = memchr(start, '\n', replies.length);
    const size_t length = newline ? (size_t)(newline - start) : replies.length;

    (void)client;
    if (length + 1 < replies.length) {
        replies = (struct span){newline + 1, replies.length - length - 1};
    }
    for (size_t sent = 0; sent < length; sent += piece_bytes) {
        buffer_append(reply, start + sent,
                      length - sent < piece_bytes ? length - sent : piece_bytes);
        if (!request->consume(request->context, reply)) {
            error_set(error, "the reader gave up");
            return 0;
        }
    }
    return 200;
}

static const struct measurements *read_in_pieces(struct cache *cache, struct span input,
                                                 size_t bytes, const struct measurements *previous)
{
    const struct prometheus_flags flags = {.url = "http://127.0.0.1"};
    const struct load_request request = {prometheus_settings_with(sample_config(), &flags),
                                         .history_seconds = input.length % 2 ? IDLE_SECONDS : 0,
                                         .previous = previous};

    replies = input;
    piece_bytes = bytes;
    return load_read(&request, store_view(cache->store));
}

void fuzz_one(struct span input)
{
    struct cache *cache = sample_cache(sample_config());
    const struct measurements *whole = read_in_pieces(cache, input, input.length, NULL);
    const struct measurements *split =
        read_in_pieces(cache, input, 1 + input.length % LARGEST_PIECE_BYTES, whole);

    REQUIRE(whole->has_failed == split->has_failed && whole->positions == split->positions);
    REQUIRE(whole->measured_nodes == split->measured_nodes);
    REQUIRE(!whole->has_failed || (whole->problem && whole->measured_nodes == 0));
    for (size_t i = 0; i < whole->positions; i++) {
        REQUIRE(whole->nodes[i].device_count == split->nodes[i].device_count);
        for (size_t j = 0; j < whole->nodes[i].device_count; j++) {
            const struct measured_device *device = &whole->nodes[i].devices[j];

            REQUIRE(device->memory == split->nodes[i].devices[j].memory);
            REQUIRE(device->recent_peak >= device->memory && device->use.busy <= 1);
        }
    }
    store_set_measurements(cache->store, split);
    counted_release(whole);
    counted_release(split);
    check_and_free(cache);
}
