#include "deletion_costs.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache_state.h"
#include "kube/pod_requests.h"
#include "policy/gpu/read.h"
#include "policy/schedule/scale_down.h"

enum {
    PAUSE_AFTER_FAULT_MS = 5000,
};

/* Writes retained pods, and returns how many. */
static size_t find_due_pods(struct deletion_costs *state, struct cache *cache,
                            const struct pod *due[LAST_REPLICAS])
{
    struct store *store = cache_lock(cache);
    const struct config *config = store->config;
    const struct pod_info *chosen[LAST_REPLICAS];
    size_t count = 0;

    state->replica = state->replica ? state->replica : store_take_new_replica(store);
    if (state->replica && config_patches_pods(config)) {
        const struct pod_request request = pod_request_of(&config->settings, state->replica);

        count = choose_last_replicas(&store->view, &request, chosen);
    }
    for (size_t i = 0; i < count; i++) {
        due[i] = pod_retain(chosen[i]->pod);
    }
    cache_unlock(cache);
    return count;
}

/* Returns false if it is worth another try. */
static bool annotate(struct deletion_costs *state, struct kube_client *client,
                     const struct pod *pod)
{
    struct error error;
    const struct pod_patch patch = {ANNOTATION_DELETION_COST, .value = "1"};
    int status = kube_patch_pod(client, pod, &patch, &error);

    if (status / 100 == 2 || kube_means_pod_is_gone(status)) {
        return true;
    }
    LOG(state->has_warned ? LOG_DEBUG : LOG_WARN, "cannot set a replica's deletion cost",
        LOG_TEXT("error", error.text),
        LOG_TEXT("effect", "a service that is scaled down may be left on one node"));
    state->has_warned = true;
    return !kube_means_try_again(status);
}

void deletion_costs_tick(struct deletion_costs *state, struct cache *cache,
                         struct kube_client *client)
{
    const struct pod *due[LAST_REPLICAS];
    bool is_done = true;

    if (clock_monotonic_ms() < state->resume_ms) {
        return;
    }
    size_t count = find_due_pods(state, cache, due);
    for (size_t i = 0; i < count; i++) {
        is_done = is_done && annotate(state, client, due[i]);
        pod_release(due[i]);
    }
    if (is_done) {
        pod_release(state->replica);
        state->replica = NULL;
    } else {
        state->resume_ms = clock_monotonic_ms() + PAUSE_AFTER_FAULT_MS;
    }
}
