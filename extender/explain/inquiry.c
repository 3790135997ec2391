/* Sharing the cache's lock with the webhooks. */
#include "inquiry.h"

#include <time.h>

#include "base/clock.h"
#include "decode/decode.h"

enum {
    TURN_US = 400,

    /* A mutex is not fair: without a rest we would take it again before a waiter woke. */
    REST_NS = 100 * 1000,

    PODS_PER_STEP = 512,
};

void inquiry_lock(struct inquiry *inquiry)
{
    inquiry->store = cache_lock(inquiry->cache);
    inquiry->turn_began_us = clock_monotonic_us();
}

bool inquiry_pause(struct inquiry *inquiry)
{
    inquiry->failed |= inquiry->scratch.exhausted || inquiry->result->arena.exhausted;
    arena_reset(&inquiry->scratch);
    if (inquiry->cache && clock_monotonic_us() - inquiry->turn_began_us >= TURN_US) {
        cache_unlock(inquiry->cache);
        nanosleep(&(struct timespec){.tv_nsec = REST_NS}, NULL);
        inquiry_lock(inquiry);
    }
    return !inquiry->failed;
}

static bool has_path(const struct pod *pod, const char *path)
{
    size_t length = strlen(pod->namespace_name);

    return strncmp(path, pod->namespace_name, length) == 0 && path[length] == '/' &&
           same_text(path + length + 1, pod->name);
}

/* Returns the same entry after a pause, or the first if it has gone meanwhile. */
static const struct pod_entry *pause_at(struct inquiry *inquiry, const struct pod_entry *entry)
{
    const struct pod *bookmark = pod_retain(entry->pod);

    inquiry_pause(inquiry);
    entry = store_find_pod(inquiry->store, bookmark->uid);
    pod_release(bookmark);
    return entry ? entry : inquiry->store->pods;
}

const struct pod *inquiry_find_pod(struct inquiry *inquiry, const char *path)
{
    const struct pod_entry *entry = inquiry->store->pods;

    for (size_t seen = 1; entry && !has_path(entry->pod, path); seen++) {
        entry = entry->hh.next;
        if (entry && inquiry->cache && seen % PODS_PER_STEP == 0) {
            entry = pause_at(inquiry, entry);
        }
    }
    return entry ? entry->pod : NULL;
}

const struct pod *find_pod_by_path(struct store *store, const char *path)
{
    return inquiry_find_pod(&(struct inquiry){.store = store}, path);
}
