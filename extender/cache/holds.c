#include "holds.h"

#include "base/clock.h"
#include "base/log.h"
#include "cache_state.h"
#include "kube/pod_requests.h"
#include "policy/model/hold.h"

enum {
    PAUSE_AFTER_FAULT_MS = 2000,
};

static bool has_called(const struct callers *callers, const struct pod *pod)
{
    const uint64_t name = fold_text(FOLD_SEED, pod_scheduler(pod));

    for (size_t i = 0; i < MOST_CALLERS; i++) {
        if (callers->names[i] == name) {
            return true;
        }
    }
    return false;
}

void callers_note(struct callers *callers, const struct pod *pod)
{
    if (!has_called(callers, pod)) {
        callers->names[callers->count++ % MOST_CALLERS] = fold_text(FOLD_SEED, pod_scheduler(pod));
    }
}

/* Returns a hold whose check is ours to answer, retained, or NULL. */
static const struct node_hold *review_holds(struct hold_keeper *keeper, struct cache *cache)
{
    struct store *store = cache_lock(cache);
    const struct node_hold *due = NULL;
    size_t in_force = 0;

    FOR_EACH_NODE(node, &store->view) {
        const struct node_hold *hold = node_hold_at(node, store->view.now);

        in_force += hold != NULL;
        if (hold && hold->check_id && fold_text(FOLD_SEED, hold->check_id) != keeper->answered &&
            has_called(&cache->callers, &hold->next_victim) && config_patches_pods(store->config)) {
            due = hold;
        }
    }
    store->capacity_generation += in_force < keeper->in_force;
    keeper->in_force = in_force;
    due = counted_retain(due);
    cache_unlock(cache);
    return due;
}

void holds_tick(struct hold_keeper *keeper, struct cache *cache, struct kube_client *client)
{
    const struct node_hold *hold = review_holds(keeper, cache);
    struct error error;

    if (hold && clock_monotonic_ms() >= keeper->resume_ms) {
        const struct pod_patch patch = {ANNOTATION_HOLD_SEEN, .value = hold->check_id};
        int status = kube_patch_pod(client, &hold->next_victim, &patch, &error);

        if (status / 100 != 2 && !kube_means_pod_is_gone(status)) {
            LOG(LOG_WARN, "cannot confirm a hold", LOG_TEXT("error", error.text),
                LOG_TEXT("effect", "rebalance evicts nobody"));
        }
        if (kube_means_try_again(status)) {
            keeper->resume_ms = clock_monotonic_ms() + PAUSE_AFTER_FAULT_MS;
        } else {
            keeper->answered = fold_text(FOLD_SEED, hold->check_id);
        }
    }
    counted_release(hold);
}
