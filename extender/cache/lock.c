#include <time.h>

#include "cache_state.h"

struct store *cache_lock(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    cache->generation_at_lock = cache->store->capacity_generation;
    if (cache->has_clock) {
        cache->store->view.now = time(NULL);
    }
    return cache->store;
}

void cache_unlock(struct cache *cache)
{
    if (cache->store->capacity_generation != cache->generation_at_lock) {
        pthread_cond_broadcast(&cache->capacity_freed);
    }
    pthread_mutex_unlock(&cache->lock);
}

void cache_wait_for_capacity(struct cache *cache, int64_t deadline_ms)
{
    const struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    const uint64_t generation = cache->store->capacity_generation;

    while (cache->store->capacity_generation == generation &&
           pthread_cond_timedwait(&cache->capacity_freed, &cache->lock, &deadline) == 0) {
    }
}

/* A mutex is not fair: taken again at once, it would pass over a webhook that is waiting for it. */
void cache_reread(struct cache *cache)
{
    const struct timespec pause = {.tv_nsec = 50000};
    bool has_more = true;

    while (has_more) {
        nanosleep(&pause, NULL);
        has_more = store_reread_some(cache_lock(cache));
        cache_unlock(cache);
    }
}
