/* The cache's life, and what readers get from it. */
#include "admitted.h"
#include "base/clock.h"
#include "base/json.h"
#include "cache_state.h"

struct cache *cache_new(const struct config *config, enum pod_detail detail)
{
    struct cache *cache = NEW(struct cache, 1);

    pthread_mutex_init(&cache->admission_lock, NULL);
    pthread_mutex_init(&cache->lock, NULL);
    pthread_mutex_init(&cache->config_lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&cache->capacity_freed, &monotonic);
    pthread_condattr_destroy(&monotonic);

    cache->store = store_new(config, detail == DETAIL_PLACEMENT);
    cache->config = config_retain(config);
    json_limit_nesting(config->limits.nesting);
    cache->detail = detail;
    for (enum cache_feed feed = 0; feed < FEED_COUNT; feed++) {
        cache->handlers[feed] = (struct event_handler){cache, feed, .listing = 1};
    }
    return cache;
}

void cache_free(struct cache *cache)
{
    if (!cache) {
        return;
    }
    for (enum cache_feed feed = 0; feed < FEED_COUNT; feed++) {
        struct kube_sink sink = event_handler_sink(&cache->handlers[feed]);

        informer_stop(cache->handlers[feed].informer);
        sink.list_end(sink.context, false);
    }
    store_free(cache->store);
    config_release(cache->config);
    pthread_cond_destroy(&cache->capacity_freed);
    pthread_mutex_destroy(&cache->config_lock);
    pthread_mutex_destroy(&cache->admission_lock);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

const struct config *cache_config(struct cache *cache)
{
    pthread_mutex_lock(&cache->config_lock);
    const struct config *config = config_retain(cache->config);
    pthread_mutex_unlock(&cache->config_lock);
    return config;
}

void cache_set_config(struct cache *cache, const struct config *config)
{
    pthread_mutex_lock(&cache->config_lock);
    const struct config *previous = cache->config;
    cache->config = config_retain(config);
    pthread_mutex_unlock(&cache->config_lock);
    config_release(previous);
    json_limit_nesting(config->limits.nesting);

    store_swap_config(cache_lock(cache), config);
    cache_unlock(cache);
    cache_reread(cache);
}

const struct snapshot *cache_snapshot(struct cache *cache)
{
    const struct snapshot *snapshot = store_snapshot(cache_lock(cache));

    cache_unlock(cache);
    return snapshot;
}

size_t cache_pod_count(struct cache *cache)
{
    size_t count = store_pod_count(cache_lock(cache));

    cache_unlock(cache);
    return count;
}

bool cache_is_live(const struct cache *cache)
{
    return cache->is_live;
}

const struct snapshot *cache_begin_admission(struct cache *cache)
{
    pthread_mutex_lock(&cache->admission_lock);
    admitted_expire(cache_lock(cache), clock_monotonic_ms());
    cache_unlock(cache);
    return cache_snapshot(cache);
}

void cache_end_admission(struct cache *cache, const struct snapshot *snapshot,
                         const struct pod *admitted)
{
    if (admitted) {
        admitted_add(cache_lock(cache), admitted, clock_monotonic_ms());
        cache_unlock(cache);
    }
    pthread_mutex_unlock(&cache->admission_lock);
    snapshot_release(snapshot);
}
