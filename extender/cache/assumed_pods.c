#include "assumed_pods.h"

#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#include "admitted.h"
#include "base/intern.h"
#include "pod_summaries.h"
#include "policy/model/quantity.h"
#include "policy/model/workload.h"
#include "store_pods.h"

enum {
    /* kube-scheduler waits at most 15 minutes at Permit, and then 10 for volumes. */
    LONGEST_BINDING_MS = 30 * 60 * 1000,

    /* It may offer a pod again before it has seen its own report of the last attempt. */
    LATE_REPORT_MS = 1000,

    WATCH_LAG_MS = 4000,    /* more than a healthy watch has in a burst */
    USUAL_BINDING_MS = 500, /* with volumes that are ready, and no backlog */
};

/* Tells apart what kube-scheduler has written on a pod after each attempt; 0 before the first. */
static uint32_t attempt_of(const struct pod *pod)
{
    if (!pod->nominated_node) {
        return pod->failure;
    }
    return (uint32_t)fold_text(pod->failure, pod->nominated_node) | 1;
}

static int64_t age_ms(const struct store *store, const struct assumed_pod *assumed)
{
    return store->now_ms - assumed->since_ms;
}

void assumption_end(struct store *store, struct pod_entry *entry)
{
    if (entry->assumed) {
        entry->was_slow_to_bind |= entry->info->state == BINDING_GUESSED &&
                                   age_ms(store, entry->assumed) >= LATE_REPORT_MS;
        DL_DELETE(store->assumed_pods, entry->assumed);
        store->assumed_count--;
        free(entry->assumed->observed);
        free(entry->assumed);
        entry->assumed = NULL;
    }
}

void assumption_settle(struct store *store, struct pod_entry *entry, const char *bound_node)
{
    if (is_reserved(entry)) {
        bool was_right = same_text(entry->home->name, bound_node);
        store->reservations.right += was_right;
        store->reservations.wrong += !was_right;
    }
    assumption_end(store, entry);
}

void assumption_note_watched(struct pod_entry *entry, const struct pod *pod)
{
    entry->watched = true;
    entry->watched_attempt = attempt_of(pod);
    if (entry->assumed && entry->assumed->awaited_attempt == entry->watched_attempt) {
        entry->assumed->awaited_attempt = 0;
    }
}

void assumption_follow_pod(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    struct assumed_pod *assumed = entry->assumed;
    bool is_of_earlier_attempt = !assumed || assumed->awaited_attempt != 0;
    bool has_lost_nomination = entry->pod->nominated_node && !pod->nominated_node;
    bool has_failed = pod->failure != entry->pod->failure || has_lost_nomination;

    assumption_note_watched(entry, pod);
    if (is_of_earlier_attempt) {
        store_refresh(store, entry, pod);
        return;
    }
    if (has_failed && age_ms(store, assumed) < LATE_REPORT_MS) {
        assumed->may_have_failed = true;
        store_refresh(store, entry, pod);
    } else if (has_failed) {
        store->reservations.dropped++;
        assumption_end(store, entry);
        store_move_to_own_node(store, entry, pod);
    } else if (pod->nominated_node && !same_text(pod->nominated_node, entry->pod->nominated_node)) {
        /* From 1.35, kube-scheduler nominates the node that it chose before it waits to bind. */
        assumed->is_recorded = false;
        assumed->may_have_failed = false;
        store_move(store, entry, pod, pod->nominated_node, BINDING_RESERVED);
    } else {
        store_refresh(store, entry, pod);
    }
}

static bool has_expired(const struct store *store, const struct assumed_pod *assumed)
{
    const struct pod_entry *entry = assumed->entry;

    if (!store->has_watch || !is_reserved(entry) || entry->info->request->gpu_count == 0) {
        return true;
    }
    bool is_given_up = assumed->may_have_failed && !pod_may_bind_late(entry->pod);

    return store->now_ms - max64(assumed->since_ms, store->blind_ms) >=
           (is_given_up ? store->config->timeouts.reservation_ms : LONGEST_BINDING_MS);
}

static void expire(struct store *store, struct pod_entry *entry)
{
    store->reservations.expired += is_reserved(entry);
    assumption_end(store, entry);
    if (entry->watched) {
        store_move_to_own_node(store, entry, entry->pod);
    } else {
        store_remove_entry(store, entry);
    }
}

void store_expire(struct store *store, int64_t now_ms)
{
    const struct config *config = store->config;
    struct assumed_pod *next = NULL;

    store->now_ms = now_ms;
    store->blind_ms = store->is_blind ? now_ms : store->blind_ms;
    for (struct assumed_pod *assumed = store->assumed_pods;
         assumed && age_ms(store, assumed) >= config->timeouts.reservation_ms; assumed = next) {
        next = assumed->next;
        if (has_expired(store, assumed)) {
            expire(store, assumed->entry);
        }
    }
    while (store->assumed_pods && store->assumed_count > (size_t)config->limits.reservations) {
        expire(store, store->assumed_pods->entry);
    }
    admitted_expire(store, now_ms);
}

struct pod_entry *store_offer(struct store *store, const struct pod *pod, int64_t now_ms)
{
    struct pod_entry *entry = store_find_pod(store, pod->uid);

    /* The watch knows better than a request that has been overtaken. */
    if (entry && entry->info->state == BINDING_BOUND) {
        return entry;
    }
    struct assumed_pod *assumed = NEW(struct assumed_pod, 1);

    entry = entry ? entry : store_add_entry(store, pod);
    store->reservations.dropped += is_reserved(entry);
    assumption_end(store, entry);
    *assumed = (struct assumed_pod){.entry = entry, .since_ms = now_ms};
    assumed->awaited_attempt = attempt_of(pod) == entry->watched_attempt ? 0 : attempt_of(pod);
    entry->assumed = assumed;
    DL_APPEND(store->assumed_pods, assumed);
    store->assumed_count++;
    store_move(store, entry, pod, NULL, BINDING_WAITING);
    return entry;
}

void store_reserve(struct store *store, struct pod_entry *entry, const char *node_name,
                   enum binding_state state)
{
    if (entry->info->state == BINDING_BOUND) {
        return;
    }
    /* A call that kube-scheduler gave up on can come after the pod's binding. */
    if (!entry->watched && summary_node_name(store, entry->pod->uid)) {
        expire(store, entry);
        return;
    }
    if (!node_name) {
        store_move(store, entry, entry->pod, entry->pod->nominated_node, BINDING_NOMINATED);
        return;
    }
    if (has_gpus(entry) && entry->assumed && state != BINDING_NOMINATED) {
        const char *previous = store->last_reserved;

        store->last_reserved = intern(node_name);
        intern_release(previous);
        entry->reserved_ms = entry->assumed->since_ms;
    }
    store_move(store, entry, entry->pod, node_name, state);
}

const struct assumed_pod *store_find_unwatched(const struct store *store)
{
    for (const struct assumed_pod *assumed = store->assumed_pods;
         assumed && age_ms(store, assumed) >= WATCH_LAG_MS; assumed = assumed->next) {
        if (assumed->entry->home && !assumed->entry->watched && !assumed->is_confirmed) {
            return assumed;
        }
    }
    return NULL;
}

void store_note_lookup(struct store *store, const char *uid, bool exists)
{
    struct pod_entry *entry = store_find_pod(store, uid);

    if (!entry || entry->watched || !entry->assumed) {
        return;
    }
    entry->assumed->is_confirmed = true;
    if (!exists) {
        expire(store, entry);
    }
}

/* The value is void on a copy of the pod, and once kube-scheduler has reported another failure. */
static void write_reserved_node(const struct pod *pod, enum binding_state state,
                                const char *node_name, char value[RESERVED_NODE_BYTES])
{
    snprintf(value, RESERVED_NODE_BYTES, "%08" PRIx32 "/%s/%s",
             (uint32_t)fold_text(pod->failure, pod->uid),
             state == BINDING_GUESSED ? "likely" : "sure", node_name);
}

const struct assumed_pod *store_find_unrecorded(const struct store *store,
                                                char value[RESERVED_NODE_BYTES])
{
    for (const struct assumed_pod *assumed = store->assumed_pods;
         assumed && age_ms(store, assumed) >= USUAL_BINDING_MS; assumed = assumed->next) {
        const struct pod_entry *entry = assumed->entry;

        if (is_reserved(entry) && !assumed->is_recorded && entry->watched &&
            node_shares_with(entry->home->node, entry->info->request)) {
            write_reserved_node(entry->pod, entry->info->state, entry->home->name, value);
            return assumed;
        }
    }
    return NULL;
}

void store_note_recorded(struct store *store, const char *uid, int64_t since_ms)
{
    struct pod_entry *entry = store_find_pod(store, uid);

    if (entry && entry->assumed && entry->assumed->since_ms == since_ms) {
        entry->assumed->is_recorded = true;
    }
}

/* Does nothing unless the pod was recorded with this state, and is as it was then. */
static void restore(struct store *store, struct pod_entry *entry, enum binding_state state)
{
    const char *value = labels_get(&entry->pod->annotations, ANNOTATION_RESERVED_NODE);
    char prefix[RESERVED_NODE_BYTES];

    if (!value || entry->assumed) {
        return;
    }
    write_reserved_node(entry->pod, state, "", prefix);
    if (text_starts_with(value, prefix)) {
        store_offer(store, entry->pod, store->now_ms);
    }
    if (entry->assumed) {
        entry->assumed->is_recorded = true;
        node_set_add_all(&entry->assumed->offered);
        store_move(store, entry, entry->pod, value + strlen(prefix), state);
    }
}

void store_restore_reservations(struct store *store)
{
    STORE_FOR_EACH_POD(entry, store) {
        restore(store, entry, BINDING_RESERVED);
        restore(store, entry, BINDING_GUESSED);
    }
}
