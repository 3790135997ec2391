#include "unschedulable_pods.h"

#include "assumed_pods.h"
#include "base/intern.h"
#include "decode/decode.h"
#include "judge.h"
#include "nomination.h"
#include "policy/model/arena.h"
#include "policy/model/quantity.h"
#include "store_nodes.h"
#include "store_pods.h"

enum {
    /* kube-scheduler usually sees the same change as we do, and comes back by itself. */
    GRACE_MS = 1000,

    /* Its own sweep comes sooner than this, and renews the record of a pod that still waits. */
    LIFETIME_MS = 10 * 60 * 1000,

    /* By then it has written its verdict, which would clear a nomination. */
    VERDICT_MS = 300,

    /* So long after a pod's last nomination, a change in the cluster starts them afresh. */
    NOMINATION_PAUSE_MS = 60 * 1000,

    /* After so many that failed, the pod may preempt, though another node seems to have room. */
    NOMINATIONS_BEFORE_PREEMPTION = 8,

    MOST_ATTEMPTS = 5,
    MOST_VETOES = 64,
    VETO_BYTES = 16 * 1024,
};

struct veto {
    const char *node_name;
    struct victims victims; /* and the pod itself, which may be nominated there */
    const struct veto *next;
};

/* Lasts from one refusal of a pod to the next. */
struct nominations {
    struct failed_nominations failed;
    int count;
    int64_t last_ms;
};

struct unschedulable_pod {
    UT_hash_handle hh;
    struct offer *offer; /* NULL if only preempt was asked */
    const struct veto *vetoes;
    struct arena veto_arena;
    int64_t refused_ms;
    uint64_t capacity_generation; /* the store's, when the pod was last judged */
    bool passes;                  /* at that time */
    int64_t passing_ms;           /* since when */
    bool was_watched;
    bool is_woken;
    bool has_failed; /* the last attempt to wake it */
    int attempts;
    bool is_sampled;              /* see may_be_sample */
    uint64_t searched_generation; /* the store's plus 1, when there was last no node to nominate */
    struct nominations *nominations; /* from malloc; NULL before the first */
    char uid[];
};

static struct unschedulable_pod *find(const struct unschedulable_pods *unschedulable,
                                      const char *uid)
{
    struct unschedulable_pod *record = NULL;

    HASH_FIND_STR(unschedulable->pods, uid, record);
    return record;
}

static void forget(struct unschedulable_pods *unschedulable, const char *uid)
{
    struct unschedulable_pod *record = find(unschedulable, uid);

    if (!record) {
        return;
    }
    if (unschedulable->next == record) {
        unschedulable->next = record->hh.next;
    }
    HASH_DEL(unschedulable->pods, record);
    arena_free(&record->veto_arena);
    free(record->offer);
    free(record->nominations);
    free(record);
}

static struct unschedulable_pod *add(struct unschedulable_pods *unschedulable, const char *uid)
{
    size_t length = strlen(uid);
    struct unschedulable_pod *record = xcalloc(1, sizeof *record + length + 1);

    memcpy(record->uid, uid, length + 1);
    record->veto_arena.limit = VETO_BYTES;
    HASH_ADD_KEYPTR(hh, unschedulable->pods, record->uid, length, record);
    return record;
}

/* A node that is newer to us than the offer may have been in it, as our watch can lag. */
static bool may_have_been_offered(const struct offer *offer, const struct node_info *node,
                                  const struct pod_request *request)
{
    if (offer_predates(offer, node)) {
        return request->gpu_count > 0 && node_pool(node, request->gpus[0].resource);
    }
    return offer_has(offer, node);
}

/* Keeps as many as there is room for. */
static void note_vetoes(struct unschedulable_pod *record, const struct decision *decision)
{
    struct arena *arena = &record->veto_arena;

    arena_free(arena);
    record->vetoes = NULL;
    for (size_t i = 0; i < decision->count && i < MOST_VETOES; i++) {
        const struct names *uids = &decision->victims[i].uids;
        const char **copies = ARENA_NEW(arena, const char *, uids->count + 1);
        const char *node_name = arena_strdup(arena, decision->candidates[i].name);
        struct veto *veto = ARENA_NEW(arena, struct veto, 1);

        for (size_t victim = 0; copies && victim < uids->count; victim++) {
            copies[victim] = arena_strdup(arena, uids->items[victim]);
        }
        if (!veto || !copies || arena->exhausted) {
            return;
        }
        copies[uids->count] = record->uid;
        *veto = (struct veto){node_name, {.uids = {copies, uids->count + 1}}, record->vetoes};
        record->vetoes = veto;
    }
}

static void enforce_limit(struct unschedulable_pods *unschedulable, const struct store *store)
{
    while (unschedulable->pods &&
           unschedulable_count(unschedulable) > (size_t)store->config->limits.parked_pods) {
        forget(unschedulable, unschedulable->pods->uid);
        unschedulable->forgotten++;
    }
}

static void note_offer(struct unschedulable_pod *record, const struct store *store,
                       const struct decision *decision)
{
    const struct pod_entry *pod = store_find_pod(store, record->uid);

    record->offer = offer_new(store, decision);
    record->capacity_generation = store->capacity_generation;
    record->is_sampled = may_be_sample(store, decision);
    if (record->is_sampled && record->nominations && pod) {
        nomination_note_failure(&record->nominations->failed, store, pod);
    }
}

/* A new record, at the end of the list. */
static struct unschedulable_pod *renew(struct unschedulable_pods *unschedulable, const char *uid)
{
    struct unschedulable_pod *old = find(unschedulable, uid);
    struct nominations *nominations = old ? old->nominations : NULL;

    if (old) {
        old->nominations = NULL;
        forget(unschedulable, uid);
    }
    struct unschedulable_pod *record = add(unschedulable, uid);

    record->nominations = nominations;
    return record;
}

void unschedulable_note(struct unschedulable_pods *unschedulable, const struct store *store,
                        const struct decision *decision, int64_t now_ms)
{
    const char *uid = decision->pod->uid;
    struct unschedulable_pod *record = find(unschedulable, uid);

    /* Preempt follows filter in the same attempt, and adds to its record. */
    bool continues = record && decision->victims && !record->is_woken;

    if (decision->passed > 0 || decision->count == 0 || !config_patches_pods(store->config)) {
        if (!continues) {
            forget(unschedulable, uid);
        } else if (decision->passed > 0) {
            record->is_sampled = false; /* kube-scheduler nominates a node itself */
        }
        return;
    }
    record = continues ? record : renew(unschedulable, uid);
    record->refused_ms = now_ms;
    if (decision->victims) {
        note_vetoes(record, decision);
    } else {
        note_offer(record, store, decision);
    }
    enforce_limit(unschedulable, store);
}

void unschedulable_restore(struct unschedulable_pods *unschedulable, const struct store *store,
                           int64_t now_ms)
{
    STORE_FOR_EACH_POD(pod, store) {
        if (!pod->pod->is_refused || pod->assumed || !config_patches_pods(store->config)) {
            continue;
        }
        struct unschedulable_pod *record = renew(unschedulable, pod->pod->uid);

        record->offer = offer_of_every_node();
        record->refused_ms = now_ms;
        record->capacity_generation = store->capacity_generation - 1;
        enforce_limit(unschedulable, store);
    }
}

static struct nomination find_nomination(struct unschedulable_pod *record, struct store *store,
                                         const struct pod_entry *pod)
{
    static const struct nominations none;
    const struct nominations *so_far = record->nominations ? record->nominations : &none;

    if (!record->is_sampled || so_far->count >= MOST_NOMINATIONS) {
        return (struct nomination){0};
    }
    return nomination_for(store, pod, record->offer, &so_far->failed);
}

bool unschedulable_finds_room(struct unschedulable_pods *unschedulable, struct store *store,
                              const struct decision *decision)
{
    struct unschedulable_pod *record = find(unschedulable, decision->pod->uid);
    const struct pod_entry *pod = store_find_pod(store, decision->pod->uid);

    return record && pod && !record->is_woken && !unschedulable->is_forbidden &&
           (!record->nominations || record->nominations->count < NOMINATIONS_BEFORE_PREEMPTION) &&
           find_nomination(record, store, pod).has_room;
}

/* Holds the node from now on, so that the next pod is not sent to the same room. */
static const char *nominate(struct unschedulable_pod *record, struct store *store,
                            struct pod_entry *pod, int64_t now_ms)
{
    if (record->nominations && now_ms - record->nominations->last_ms >= NOMINATION_PAUSE_MS) {
        free(record->nominations);
        record->nominations = NULL;
    }
    if (now_ms - record->refused_ms < VERDICT_MS ||
        record->searched_generation == store->capacity_generation + 1) {
        return NULL;
    }
    const char *name = intern_retain(find_nomination(record, store, pod).node_name);

    if (!name) {
        record->searched_generation = store->capacity_generation + 1;
        return NULL;
    }
    record->nominations = record->nominations ? record->nominations : NEW(struct nominations, 1);
    record->nominations->count++;
    record->nominations->last_ms = now_ms;
    store_reserve(store, store_offer(store, pod->pod, now_ms), name, BINDING_NOMINATED);
    return name;
}

/* It holds room against other pods. kube-scheduler clears it only for a pod that may preempt. */
static bool has_failed_nomination(const struct unschedulable_pod *record,
                                  const struct pod_entry *pod)
{
    return record->is_sampled && record->searched_generation != 0 && pod->pod->nominated_node &&
           !awaits_victims(pod);
}

static void add_candidate(struct decision *decision, const struct node_info *node)
{
    decision->candidates[decision->count++] = (struct candidate){node->object->name, .node = node};
}

/* The pod's own node counts without the pod. It counts if it has room even though it was not
 * offered, as kube-scheduler can miss the deletion of a victim that goes at once. */
static void list_offered(const struct unschedulable_pod *record, const struct store *store,
                         const struct pod_entry *pod, struct decision *decision)
{
    const struct victims itself = {.uids = {(const char *[]){record->uid}, 1}};

    FOR_EACH_NODE(node, &store->view) {
        bool is_own = pod->home && pod->home->node == node;

        if ((record->offer && may_have_been_offered(record->offer, node, pod->info->request)) ||
            (is_own && has_room_on(store, pod, node))) {
            add_candidate(decision, is_own ? node_without_victims(node, &itself) : node);
        }
    }
}

static bool passes_now(const struct unschedulable_pod *record, const struct store *store,
                       const struct pod_entry *pod)
{
    struct decision decision = {.pod = pod->pod};

    decision.candidates =
        xreallocarray(NULL, store->view.positions + MOST_VETOES, sizeof *decision.candidates);
    list_offered(record, store, pod, &decision);
    for (const struct veto *veto = record->vetoes; veto; veto = veto->next) {
        const struct node_entry *entry = store_find_node(store, veto->node_name);

        if (entry) {
            add_candidate(&decision, node_without_victims(entry->node, &veto->victims));
        }
    }
    judge_candidates(store, pod->info->request, &decision);
    free_node_copies(&decision);
    free(decision.candidates);
    return decision.passed > 0;
}

static bool is_due(struct unschedulable_pod *record, const struct store *store,
                   const struct pod_entry *pod, int64_t now_ms)
{
    if (!record->passes && record->capacity_generation == store->capacity_generation) {
        return false;
    }
    if (!record->passes) {
        record->passing_ms = now_ms;
    }
    record->passes = passes_now(record, store, pod);
    record->capacity_generation = store->capacity_generation;
    return record->passes && now_ms - max64(record->passing_ms, record->refused_ms) >= GRACE_MS;
}

/* A pod that the store lacks has gone, unless the watch has yet to show it. */
static bool has_left(const struct unschedulable_pod *record, const struct pod_entry *pod)
{
    if (!pod) {
        return record->was_watched;
    }
    return pod->info->state == BINDING_BOUND || pod->pod->terminating;
}

struct wake unschedulable_review(struct unschedulable_pods *unschedulable, struct store *store,
                                 int64_t now_ms)
{
    struct unschedulable_pod *record =
        unschedulable->next ? unschedulable->next : unschedulable->pods;

    if (!record) {
        return (struct wake){0};
    }
    struct pod_entry *pod = store_find_pod(store, record->uid);
    unschedulable->next = record->hh.next;
    if (!config_patches_pods(store->config) || has_left(record, pod) ||
        now_ms - record->refused_ms > LIFETIME_MS) {
        forget(unschedulable, record->uid);
        return (struct wake){0};
    }
    record->was_watched = pod && pod->watched;
    if (!pod || record->is_woken) {
        return (struct wake){0};
    }
    const char *node_name = nominate(record, store, pod, now_ms);
    bool withdraws = !node_name && has_failed_nomination(record, pod);
    if (!node_name && !withdraws && !is_due(record, store, pod, now_ms)) {
        return (struct wake){0};
    }
    record->is_woken = true;
    record->has_failed = false;
    record->attempts++;
    return (struct wake){pod_retain(pod->pod), node_name, withdraws};
}

void unschedulable_note_failure(struct unschedulable_pods *unschedulable, const char *uid,
                                bool is_passing)
{
    struct unschedulable_pod *record = find(unschedulable, uid);

    /* A record that is not woken is of a newer refusal. */
    if (record && record->is_woken) {
        record->has_failed = true;
        record->is_woken = !is_passing || record->attempts >= MOST_ATTEMPTS;
    }
}

void unschedulable_retry_failures(struct unschedulable_pods *unschedulable)
{
    for (struct unschedulable_pod *record = unschedulable->pods; record; record = record->hh.next) {
        if (record->has_failed) {
            record->is_woken = false;
            record->attempts = 0;
        }
    }
}

size_t unschedulable_count(const struct unschedulable_pods *unschedulable)
{
    return HASH_COUNT(unschedulable->pods);
}

void unschedulable_clear(struct unschedulable_pods *unschedulable)
{
    while (unschedulable->pods) {
        forget(unschedulable, unschedulable->pods->uid);
    }
}
