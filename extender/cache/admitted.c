#include "cache/admitted.h"

#include "decode/decode.h"

static void forget(struct store *store, struct admitted_pod *admitted)
{
    HASH_DEL(store->admitted, admitted);
    pod_release(admitted->pod);
    free(admitted);
}

void admitted_remove(struct store *store, const char *admission_id)
{
    struct admitted_pod *admitted = NULL;

    if (admission_id) {
        HASH_FIND_STR(store->admitted, admission_id, admitted);
    }
    if (admitted) {
        forget(store, admitted);
    }
}

bool admitted_add(struct store *store, const struct pod *pod, int64_t now_ms)
{
    struct admitted_pod *admitted = calloc(1, sizeof *admitted);

    if (!admitted) {
        return false;
    }
    admitted_remove(store, pod->uid);
    HASH_ADD_KEYPTR(hh, store->admitted, pod->uid, strlen(pod->uid), admitted);
    if (!admitted->hh.tbl) {
        free(admitted);
        return false;
    }
    admitted->pod = pod_retain(pod);
    admitted->request = pod_request_of(&store->config->settings, pod);
    admitted->since_ms = now_ms;
    admitted_expire(store, now_ms);
    return true;
}

void admitted_expire(struct store *store, int64_t now_ms)
{
    const struct config *config = store->config;

    while (store->admitted && (now_ms - store->admitted->since_ms >= config->timeouts.admitted_ms ||
                               HASH_COUNT(store->admitted) > (size_t)config->limits.reservations)) {
        admitted_remove(store, store->admitted->pod->uid);
    }
}

void admitted_free(struct store *store)
{
    while (store->admitted) {
        admitted_remove(store, store->admitted->pod->uid);
    }
}
