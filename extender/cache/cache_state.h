/* The inside of the cache, shared by the files that answer from it and those that fill it. */
#ifndef SLICEWISE_CACHE_CACHE_STATE_H
#define SLICEWISE_CACHE_CACHE_STATE_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "cache/cache.h"
#include "store_state.h"

/* One collection's way into the store. Only its own thread touches it. */
struct event_handler {
    struct cache *cache;
    enum cache_feed feed;
    struct informer *informer; /* NULL unless it is watched */
    uint32_t listing;          /* numbers the list in progress */
    int64_t list_began_ms;
    bool has_listed;
    struct buffer staged;             /* pointers to that list's new and changed objects */
    atomic_uint_fast64_t undecodable; /* objects skipped; any thread may read it */
};

struct cache {
    pthread_mutex_t lock; /* guards the store, and its listener */
    pthread_cond_t capacity_freed;
    struct store *store;
    uint64_t generation_at_lock;

    pthread_mutex_t admission_lock; /* taken before `lock` */
    pthread_mutex_t config_lock;
    const struct config *config;

    struct kube_client *client; /* of the watches */
    enum pod_detail detail;
    struct dump_hook dump_hook;
    bool has_deployments;
    bool is_live;   /* a watch will show where pods land */
    bool has_clock; /* else it is a dump's, and time stands still */
    atomic_bool synced;
    struct event_handler handlers[FEED_COUNT];
};

/* After store_swap_config or store_swap_plugins, without the lock: reads every node and pod again,
 * a few at a time, with the webhooks let in between. */
void cache_reread(struct cache *cache);

struct kube_sink event_handler_sink(struct event_handler *handler);

#endif
