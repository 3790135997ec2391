#include "admitted.h"

#include "base/counted.h"
#include "cache/pod_info.h"

struct admitted_pod {
    UT_hash_handle hh; /* oldest first */
    const struct pod_info *info;
    int64_t since_ms;
};

static void forget(struct store *store, struct admitted_pod *admitted)
{
    HASH_DEL(store->admitted, admitted);
    counted_release(admitted->info);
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

void admitted_add(struct store *store, const struct pod *pod, int64_t now_ms)
{
    struct admitted_pod *admitted = NEW(struct admitted_pod, 1);

    admitted->info = pod_info_new(&store->view, pod, NULL, BINDING_WAITING);
    admitted->since_ms = now_ms;
    admitted_remove(store, pod->uid);
    HASH_ADD_KEYPTR(hh, store->admitted, pod->uid, strlen(pod->uid), admitted);
    admitted_expire(store, now_ms);
}

struct pod_list admitted_list(const struct store *store)
{
    struct pod_list pods = {0};

    for (const struct admitted_pod *admitted = store->admitted; admitted;
         admitted = admitted->hh.next) {
        pod_list_add(&pods, admitted->info);
    }
    return pods;
}

void admitted_expire(struct store *store, int64_t now_ms)
{
    const struct config *config = store->config;

    while (store->admitted && (now_ms - store->admitted->since_ms >= config->timeouts.admitted_ms ||
                               HASH_COUNT(store->admitted) > (size_t)config->limits.reservations)) {
        admitted_remove(store, store->admitted->info->pod->uid);
    }
}

void admitted_free(struct store *store)
{
    while (store->admitted) {
        admitted_remove(store, store->admitted->info->pod->uid);
    }
}
