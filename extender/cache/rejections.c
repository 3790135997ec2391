#include "rejections.h"

#include "decode/decode.h"
#include "policy/model/quantity.h"
#include "policy/schedule/rejections.h"

enum {
    /* A Job fails at its seventh lost pod, and a node has room for eight. */
    MOST_UNJUDGED_PODS = 3,
};

static struct rejections *rejections_of(const struct node_entry *entry)
{
    return (struct rejections *)entry->node.rejections;
}

static bool is_later_success(const struct store *store, const struct pod *pod,
                             const struct rejection *rejection)
{
    if (!pod || !pod->is_admitted || pod->started <= rejection->pod->started) {
        return false;
    }
    const struct pod_request request = pod_request_of(&store->config->settings, pod);
    return rejection_applies(rejection, &request);
}

/* A list shows pods in any order, so the success may have come first. */
static bool has_later_success(const struct store *store, const struct node_entry *entry,
                              const struct rejection *rejection)
{
    for (const struct pod_info *info = entry->infos; info; info = info->next) {
        if (is_later_success(store, pod_entry_of(info)->pod, rejection)) {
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

/* Returns NULL if the list is full of ones that are no older. */
static struct rejection *insert(struct rejections *rejections, const struct pod *pod)
{
    struct rejection *items = rejections->items;

    if (rejections->count == MAX_REJECTIONS) {
        if (pod->started <= items[MAX_REJECTIONS - 1].pod->started) {
            return NULL;
        }
        pod_release(items[--rejections->count].pod);
    }
    size_t at = rejections->count++;
    for (; at > 0 && items[at - 1].pod->started <= pod->started; at--) {
        items[at] = items[at - 1];
    }
    return &items[at];
}

bool rejections_add(struct store *store, struct node_entry *entry, const struct pod *pod)
{
    struct rejections *rejections = rejections_of(entry);

    rejections = rejections ? rejections : calloc(1, sizeof *rejections);
    if (!rejections) {
        return false;
    }
    entry->node.rejections = rejections;

    struct rejection *added = has_pod(rejections, pod) ? NULL : insert(rejections, pod);
    if (added) {
        *added = (struct rejection){
            .pod = pod_retain(pod),
            .request = pod_request_of(&store->config->settings, pod),
            .serial = ++store->rejection_serial,
        };
        added->is_superseded = has_later_success(store, entry, added);
    }
    return true;
}

void rejections_note_admission(const struct store *store, struct node_entry *entry,
                               const struct pod *pod, uint64_t bound_serial)
{
    struct rejections *rejections = rejections_of(entry);

    if (pod->request_count == 0) {
        entry->latest_plain_start = max64(entry->latest_plain_start, pod->started);
    } else if (!entry->latest_admitted || pod->started > entry->latest_admitted->started) {
        pod_release(entry->latest_admitted);
        entry->latest_admitted = pod_retain(pod);
    }
    if (!rejections) {
        return;
    }
    const struct pod_request request = pod_request_of(&store->config->settings, pod);
    for (size_t i = 0; i < rejections->count; i++) {
        struct rejection *rejection = &rejections->items[i];

        /* Times are whole seconds. Within one, the order of the watch tells. */
        bool is_later = pod->started > rejection->pod->started || bound_serial >= rejection->serial;
        rejection->is_superseded |= is_later && rejection_applies(rejection, &request);
    }
}

void rejections_free(struct node_entry *entry)
{
    struct rejections *rejections = rejections_of(entry);

    for (size_t i = 0; rejections && i < rejections->count; i++) {
        pod_release(rejections->items[i].pod);
    }
    free(rejections);
    entry->node.rejections = NULL;
    pod_release(entry->latest_admitted);
    entry->latest_admitted = NULL;
}

bool rejections_may_be_coming(const struct store *store, const struct node_entry *entry,
                              int64_t now_ms)
{
    int unjudged = 0;

    for (const struct pod_info *info = entry->infos; info; info = info->next) {
        const struct pod_entry *pod = pod_entry_of(info);
        bool is_new =
            pod->reserved_ms != 0 && now_ms - pod->reserved_ms < store->config->timeouts.settle_ms;

        if (is_new && pod->pod->is_admitted) {
            return false;
        }
        unjudged += is_new;
    }
    return unjudged >= MOST_UNJUDGED_PODS;
}
