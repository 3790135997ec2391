#include "rejections.h"

#include "decode/decode.h"
#include "policy/gpu/read.h"
#include "policy/schedule/rejections.h"
#include "store_nodes.h"
#include "store_pods.h"

static struct rejections *edit_rejections(struct store *store, struct node_entry *entry)
{
    struct node_info *node = store_edit_node(store, entry);

    node->rejections = node->rejections ? node->rejections : NEW(struct rejections, 1);
    return (struct rejections *)node->rejections;
}

static bool is_later_success(const struct store *store, const struct pod *pod,
                             const struct rejection *rejection)
{
    if (!pod || !pod->is_admitted || pod->started <= rejection->pod->started) {
        return false;
    }
    const struct pod_request request = pod_request_of(store->view.settings, pod);
    return rejection_applies(rejection, &request);
}

/* A list shows pods in any order, so the success may have come first. */
static bool has_later_success(const struct store *store, const struct node_entry *entry,
                              const struct rejection *rejection)
{
    FOR_EACH_POD(info, entry->node->pods) {
        if (is_later_success(store, info->pod, rejection)) {
            return true;
        }
    }
    return is_later_success(store, entry->latest_admitted, rejection) ||
           (rejection->request.gpu_count == 0 &&
            entry->latest_plain_start > rejection->pod->started);
}

static bool has_pod(const struct rejections *rejections, const struct pod *pod)
{
    for (size_t i = 0; i < rejections->count; i++) {
        if (same_text(rejections->items[i].pod->uid, pod->uid)) {
            return true;
        }
    }
    return false;
}

/* One workload that keeps failing must not push out what is known of the node. */
static size_t first_to_drop(const struct rejections *rejections, const struct rejection *added)
{
    for (size_t i = rejections->count; rejection_may_be_self_inflicted(added) && i-- > 0;) {
        if (rejection_may_be_self_inflicted(&rejections->items[i])) {
            return i;
        }
    }
    return rejections->count - 1;
}

/* Returns NULL if the list is full, and the one to drop is no older. */
static struct rejection *insert(struct rejections *rejections, const struct rejection *added)
{
    struct rejection *items = rejections->items;

    if (rejections->count == MAX_REJECTIONS) {
        size_t dropped = first_to_drop(rejections, added);

        if (added->pod->started <= items[dropped].pod->started) {
            return NULL;
        }
        pod_release(items[dropped].pod);
        rejections->count--;
        memmove(&items[dropped], &items[dropped + 1],
                (rejections->count - dropped) * sizeof *items);
    }
    size_t at = rejections->count++;
    for (; at > 0 && items[at - 1].pod->started <= added->pod->started; at--) {
        items[at] = items[at - 1];
    }
    items[at] = *added;
    return &items[at];
}

static void note_rejection(struct store *store, struct node_entry *entry, const struct pod *pod)
{
    struct rejections *rejections = edit_rejections(store, entry);
    const struct pod_request request = pod_request_of(store->view.settings, pod);
    const struct rejection rejection = rejection_of(pod, &request);
    struct rejection *added = has_pod(rejections, pod) ? NULL : insert(rejections, &rejection);

    if (added) {
        pod_retain(pod);
        added->serial = ++store->rejection_serial;
        added->is_superseded = has_later_success(store, entry, added);
    }
}

static void note_admission(struct store *store, struct node_entry *entry, const struct pod *pod,
                           uint64_t bound_serial)
{
    if (pod->request_count == 0) {
        entry->latest_plain_start = max64(entry->latest_plain_start, pod->started);
    } else if (!entry->latest_admitted || pod->started > entry->latest_admitted->started) {
        pod_release(entry->latest_admitted);
        entry->latest_admitted = pod_retain(pod);
    }
    if (!entry->node->rejections) {
        return;
    }
    struct rejections *rejections = edit_rejections(store, entry);
    const struct pod_request request = pod_request_of(store->view.settings, pod);
    for (size_t i = 0; i < rejections->count; i++) {
        struct rejection *rejection = &rejections->items[i];

        /* Times are whole seconds. Within one, the order of the watch tells. */
        bool is_later = pod->started > rejection->pod->started || bound_serial >= rejection->serial;
        rejection->is_superseded |= is_later && rejection_applies(rejection, &request);
    }
}

/* A daemon has no choice of node, and is often unlike any other pod. */
void rejections_note_verdict(struct store *store, const struct pod *pod, uint64_t bound_serial)
{
    if (!pod->node_name || !(pod->is_admitted || pod->rejection_reason) || pod_is_daemon(pod)) {
        return;
    }
    struct node_entry *entry = store_ensure_node_entry(store, pod->node_name);

    if (pod->rejection_reason) {
        note_rejection(store, entry, pod);
    } else {
        note_admission(store, entry, pod, bound_serial);
    }
    store_drop_if_unused(store, entry);
}

void rejections_forget(struct store *store, struct node_entry *entry)
{
    struct rejections *rejections = edit_rejections(store, entry);

    for (size_t i = 0; i < rejections->count; i++) {
        pod_release(rejections->items[i].pod);
    }
    free(rejections);
    store_edit_node(store, entry)->rejections = NULL;
    pod_release(entry->latest_admitted);
    entry->latest_admitted = NULL;
}
