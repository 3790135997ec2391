#include "reservation_requests.h"

#include "assumed_pods.h"
#include "base/log.h"
#include "cache_state.h"
#include "kube/pod_requests.h"

enum {
    MOST_REQUESTS = 5,
};

/* Retained, or NULL. */
static const struct pod *next_unwatched(struct cache *cache)
{
    const struct assumed_pod *assumed = store_find_unwatched(cache_lock(cache));
    const struct pod *pod = assumed ? pod_retain(assumed->entry->pod) : NULL;

    cache_unlock(cache);
    return pod;
}

bool look_up_unwatched_pods(struct cache *cache, struct kube_client *client)
{
    const struct pod *pod = NULL;

    /* Without a watch, the next list settles them all. */
    if (!cache_feed_status(cache, FEED_PODS).watching) {
        return true;
    }
    for (int i = 0; i < MOST_REQUESTS && (pod = next_unwatched(cache)); i++) {
        enum pod_existence existence = kube_look_up_pod(client, pod);

        if (existence != POD_UNKNOWN) {
            store_note_lookup(cache_lock(cache), pod->uid, existence == POD_PRESENT);
            cache_unlock(cache);
        }
        pod_release(pod);
        if (existence == POD_UNKNOWN) {
            return false;
        }
    }
    return true;
}

struct record {
    const struct pod *pod; /* retained; NULL for none */
    int64_t since_ms;
    char value[RESERVED_NODE_BYTES];
};

static bool next_unrecorded(struct cache *cache, struct record *record)
{
    const struct store *store = cache_lock(cache);
    const struct assumed_pod *assumed =
        config_patches_pods(store->config) ? store_find_unrecorded(store, record->value) : NULL;

    if (assumed) {
        record->pod = pod_retain(assumed->entry->pod);
        record->since_ms = assumed->since_ms;
    }
    cache_unlock(cache);
    return assumed != NULL;
}

bool record_reservations(struct cache *cache, struct kube_client *client)
{
    struct record record;
    bool is_done = true;

    for (int i = 0; is_done && i < MOST_REQUESTS && next_unrecorded(cache, &record); i++) {
        const struct pod_patch patch = {ANNOTATION_RESERVED_NODE, .value = record.value};
        struct error error;
        int status = kube_patch_pod(client, record.pod, &patch, &error);

        if (status / 100 != 2) {
            LOG(LOG_DEBUG, "cannot record a reservation", LOG_TEXT("error", error.text));
        }
        is_done = !kube_means_try_again(status);
        if (is_done) {
            store_note_recorded(cache_lock(cache), record.pod->uid, record.since_ms);
            cache_unlock(cache);
        }
        pod_release(record.pod);
    }
    return is_done;
}
