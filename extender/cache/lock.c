#include <time.h>

#include "base/clock.h"
#include "cache_state.h"

struct store *cache_lock(struct cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    cache->generation_at_lock = cache->store->capacity_generation;
    if (cache->has_clock) {
        cache->store->view.now = time(NULL);
        cache->store->now_ms = clock_monotonic_ms();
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
