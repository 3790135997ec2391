/* A watch stream into the cache. Where the network splits it must make no difference. */
#include "../../extender/cache/cache_state.h"
#include "../../extender/kube/watch.h"
#include "cluster.h"
#include "decode/decode.h"
#include "fuzz.h"

enum {
    LINE_LIMIT_BYTES = 2048,
    LARGEST_PIECE_BYTES = 97,
};

struct outcome {
    struct resource_version version;
    uint64_t events;
    uint64_t skipped;
    size_t pods;
    size_t nodes;
    bool failed;
};

static struct outcome deliver(struct span stream, enum cache_feed kind, size_t piece_bytes)
{
    struct cache *cache = sample_cache(sample_config());
    struct feed feed = {
        .collection = {.name = "objects",
                       .object_limit = LINE_LIMIT_BYTES,
                       .unread = kind == FEED_NODES ? unread_in_nodes : unread_in_pods},
        .sink = event_handler_sink(&cache->handlers[kind]),
    };
    struct watch watch = {.feed = &feed};

    for (size_t sent = 0; sent < stream.length && !watch.failed; sent += piece_bytes) {
        size_t left = stream.length - sent;

        buffer_append(&watch.unread, stream.start + sent, left < piece_bytes ? left : piece_bytes);
        REQUIRE(!watch_deliver(&watch) || watch.unread.length <= LINE_LIMIT_BYTES);
    }
    struct outcome outcome = {
        .version = feed.version,
        .events = feed.events,
        .skipped = feed.skipped,
        .pods = store_pod_count(cache->store),
        .nodes = HASH_COUNT(cache->store->nodes),
        .failed = watch.failed,
    };
    buffer_free(&watch.unread);
    arena_free(&feed.arena);
    check_and_free(cache);
    return outcome;
}

static enum cache_feed feed_of(struct span stream)
{
    if (memmem(stream.start, stream.length, "\"Node\"", strlen("\"Node\""))) {
        return FEED_NODES;
    }
    return memmem(stream.start, stream.length, "\"data\"", strlen("\"data\"")) ? FEED_PLUGIN_CONFIG
                                                                               : FEED_PODS;
}

void fuzz_one(struct span input)
{
    struct outcome whole = deliver(input, feed_of(input), input.length);
    struct outcome split = deliver(input, feed_of(input), 1 + input.length % LARGEST_PIECE_BYTES);

    REQUIRE(same_text(whole.version.text, split.version.text));
    REQUIRE(whole.events == split.events && whole.skipped == split.skipped);
    REQUIRE(whole.pods == split.pods && whole.nodes == split.nodes);
    REQUIRE(whole.failed == split.failed);
}
