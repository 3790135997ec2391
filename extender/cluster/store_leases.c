/* A pod's time between being offered and being bound, and how that ends. */
#include <inttypes.h>
#include <stdio.h>
#include <utlist.h>

#include "base/intern.h"
#include "cluster/admitted.h"
#include "policy/model/workload.h"
#include "policy/quantity.h"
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

static int64_t age_ms(const struct store *store, const struct lease *lease)
{
    return store->now_ms - lease->since_ms;
}

void lease_end(struct store *store, struct pod_entry *entry)
{
    if (entry->lease) {
        entry->was_slow_to_bind |= entry->tenant.standing == STANDING_GUESSED &&
                                   age_ms(store, entry->lease) >= LATE_REPORT_MS;
        DL_DELETE(store->leases, entry->lease);
        store->lease_count--;
        free(entry->lease->observed);
        free(entry->lease);
        entry->lease = NULL;
    }
}

void lease_settle(struct store *store, struct pod_entry *entry, const char *bound_node)
{
    if (is_reserved(entry)) {
        bool was_right = same_text(entry->home->name, bound_node);
        store->reservations.right += was_right;
        store->reservations.wrong += !was_right;
    }
    lease_end(store, entry);
}

void lease_note_watched(struct pod_entry *entry, const struct pod *pod)
{
    entry->watched = true;
    entry->watched_attempt = attempt_of(pod);
    if (entry->lease && entry->lease->awaited_attempt == entry->watched_attempt) {
        entry->lease->awaited_attempt = 0;
    }
}

static bool keep_reservation(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    const char *node_name = intern_retain(entry->home->name);
    bool moved = store_move(store, entry, pod, node_name, entry->tenant.standing);

    intern_release(node_name);
    return moved;
}

bool lease_follow_pod(struct store *store, struct pod_entry *entry, const struct pod *pod)
{
    struct lease *lease = entry->lease;
    bool is_of_earlier_attempt = !lease || lease->awaited_attempt != 0;
    bool has_lost_nomination = entry->pod->nominated_node && !pod->nominated_node;
    bool has_failed = pod->failure != entry->pod->failure || has_lost_nomination;

    lease_note_watched(entry, pod);
    if (is_of_earlier_attempt) {
        return keep_reservation(store, entry, pod);
    }
    if (has_failed && age_ms(store, lease) < LATE_REPORT_MS) {
        lease->may_have_failed = true;
        return keep_reservation(store, entry, pod);
    }
    if (has_failed) {
        store->reservations.dropped++;
        lease_end(store, entry);
        return store_move_to_own_node(store, entry, pod);
    }
    /* From 1.35, kube-scheduler nominates the node that it chose before it waits to bind. */
    if (pod->nominated_node && !same_text(pod->nominated_node, entry->pod->nominated_node)) {
        lease->is_recorded = false;
        lease->may_have_failed = false;
        return store_move(store, entry, pod, pod->nominated_node, STANDING_RESERVED);
    }
    return keep_reservation(store, entry, pod);
}

static bool has_expired(const struct store *store, const struct lease *lease)
{
    const struct pod_entry *entry = lease->entry;

    if (!store->has_watch || !is_reserved(entry) || entry->demand.gpu_count == 0) {
        return true;
    }
    bool is_given_up = lease->may_have_failed && !pod_may_bind_late(entry->pod);

    return store->now_ms - max64(lease->since_ms, store->blind_ms) >=
           (is_given_up ? store->config->timeouts.reservation_ms : LONGEST_BINDING_MS);
}

static void expire(struct store *store, struct pod_entry *entry)
{
    store->reservations.expired += is_reserved(entry);
    lease_end(store, entry);
    if (entry->watched) {
        store_move_to_own_node(store, entry, entry->pod);
    } else {
        store_remove_entry(store, entry);
    }
}

void store_expire(struct store *store, int64_t now_ms)
{
    const struct config *config = store->config;
    struct lease *next = NULL;

    store->now_ms = now_ms;
    store->blind_ms = store->is_blind ? now_ms : store->blind_ms;
    for (struct lease *lease = store->leases;
         lease && age_ms(store, lease) >= config->timeouts.reservation_ms; lease = next) {
        next = lease->next;
        if (has_expired(store, lease)) {
            expire(store, lease->entry);
        }
    }
    while (store->leases && store->lease_count > (size_t)config->limits.reservations) {
        expire(store, store->leases->entry);
    }
    admitted_expire(store, now_ms);
}

struct pod_entry *store_offer(struct store *store, const struct pod *pod, int64_t now_ms)
{
    struct pod_entry *entry = store_find_pod(store, pod->uid);

    /* The watch knows better than a request that has been overtaken. */
    if (entry && entry->tenant.standing == STANDING_BOUND) {
        return entry;
    }
    struct lease *lease = calloc(1, sizeof *lease);
    entry = entry || !lease ? entry : store_add_entry(store, pod);
    if (!lease || !entry) {
        free(lease);
        return NULL;
    }
    store->reservations.dropped += is_reserved(entry);
    lease_end(store, entry);
    *lease = (struct lease){.entry = entry, .since_ms = now_ms};
    lease->awaited_attempt = attempt_of(pod) == entry->watched_attempt ? 0 : attempt_of(pod);
    entry->lease = lease;
    DL_APPEND(store->leases, lease);
    store->lease_count++;
    store_move(store, entry, pod, NULL, STANDING_WAITING);
    return entry;
}

bool store_reserve(struct store *store, struct pod_entry *entry, const char *node_name,
                   enum standing standing)
{
    if (entry->tenant.standing == STANDING_BOUND) {
        return true;
    }
    if (!node_name) {
        return store_move(store, entry, entry->pod, entry->pod->nominated_node, STANDING_NOMINATED);
    }
    if (entry->demand.gpu_count > 0 && entry->lease && standing != STANDING_NOMINATED) {
        const char *previous = store->last_reserved;

        store->last_reserved = intern(node_name);
        intern_release(previous);
        entry->reserved_ms = entry->lease->since_ms;
    }
    return store_move(store, entry, entry->pod, node_name, standing);
}

const struct lease *store_find_unwatched(const struct store *store)
{
    for (const struct lease *lease = store->leases; lease && age_ms(store, lease) >= WATCH_LAG_MS;
         lease = lease->next) {
        if (lease->entry->home && !lease->entry->watched && !lease->is_confirmed) {
            return lease;
        }
    }
    return NULL;
}

void store_note_lookup(struct store *store, const char *uid, bool exists)
{
    struct pod_entry *entry = store_find_pod(store, uid);

    if (!entry || entry->watched || !entry->lease) {
        return;
    }
    entry->lease->is_confirmed = true;
    if (!exists) {
        expire(store, entry);
    }
}

/* The value is void on a copy of the pod, and once kube-scheduler has reported another failure. */
static void write_reserved_node(const struct pod *pod, enum standing standing,
                                const char *node_name, char value[RESERVED_NODE_BYTES])
{
    snprintf(value, RESERVED_NODE_BYTES, "%08" PRIx32 "/%s/%s",
             (uint32_t)fold_text(pod->failure, pod->uid),
             standing == STANDING_GUESSED ? "likely" : "sure", node_name);
}

const struct lease *store_find_unrecorded(const struct store *store,
                                          char value[RESERVED_NODE_BYTES])
{
    for (const struct lease *lease = store->leases;
         lease && age_ms(store, lease) >= USUAL_BINDING_MS; lease = lease->next) {
        const struct pod_entry *entry = lease->entry;

        if (is_reserved(entry) && !lease->is_recorded && entry->watched &&
            node_shares_with(&entry->home->node, &entry->demand)) {
            write_reserved_node(entry->pod, entry->tenant.standing, entry->home->name, value);
            return lease;
        }
    }
    return NULL;
}

void store_note_recorded(struct store *store, const char *uid, int64_t since_ms)
{
    struct pod_entry *entry = store_find_pod(store, uid);

    if (entry && entry->lease && entry->lease->since_ms == since_ms) {
        entry->lease->is_recorded = true;
    }
}

/* Does nothing unless the pod was recorded with this standing, and is as it was then. */
static void restore(struct store *store, struct pod_entry *entry, enum standing standing)
{
    const char *value = labels_get(&entry->pod->annotations, ANNOTATION_RESERVED_NODE);
    char prefix[RESERVED_NODE_BYTES];

    if (!value || entry->lease) {
        return;
    }
    write_reserved_node(entry->pod, standing, "", prefix);
    if (text_starts_with(value, prefix)) {
        store_offer(store, entry->pod, store->now_ms);
    }
    if (entry->lease) {
        entry->lease->is_recorded = true;
        node_set_add_all(&entry->lease->offered);
        store_move(store, entry, entry->pod, value + strlen(prefix), standing);
    }
}

void store_restore_reservations(struct store *store)
{
    STORE_FOR_EACH_POD(entry, store) {
        restore(store, entry, STANDING_RESERVED);
        restore(store, entry, STANDING_GUESSED);
    }
}
