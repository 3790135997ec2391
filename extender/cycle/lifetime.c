/* Starts and stops the cycle, with its thread. */
#include "base/clock.h"
#include "cycle_state.h"
#include "policy/model/memory.h"

enum {
    /* Pods that truly do not fit come back again and again, and in a long burst some kubelet is
     * always about to report. So each kind of wait may take one part in this many of the time,
     * which adds up to less than a tenth. */
    WATCH_RATIO = 13,
    KUBELET_RATIO = 50,
};

struct cycle *cycle_start(struct cache *cache, struct kube_client *client, struct error *error)
{
    struct cycle *cycle = NEW(struct cycle, 1);
    const int64_t now_ms = clock_monotonic_ms();

    cycle->cache = cache;
    cycle->watch_budget = (struct wait_budget){WATCH_RATIO, WAIT_RESERVE_MS, now_ms};
    cycle->kubelet_budget = (struct wait_budget){KUBELET_RATIO, WAIT_RESERVE_MS, now_ms};
    attempts_init(&cycle->attempts, cache_lock(cache));
    cycle->attempts.clock = clock_monotonic_ms;
    cycle->attempts.has_watch = cache_is_live(cache);
    cache_unlock(cache);
    cycle->writer = client ? writer_start(cycle, client) : NULL;
    if (client && !cycle->writer) {
        error_set(error, "cannot start the thread that wakes pods");
        cycle_stop(cycle);
        return NULL;
    }
    return cycle;
}

void cycle_stop(struct cycle *cycle)
{
    if (cycle) {
        writer_stop(cycle->writer);
        cache_lock(cycle->cache);
        attempts_free(&cycle->attempts);
        cache_unlock(cycle->cache);
        free(cycle);
    }
}
