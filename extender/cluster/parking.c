#include "parking.h"

#include "base/intern.h"
#include "kube/decode.h"
#include "nomination.h"
#include "policy/quantity.h"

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

struct parked_pod {
    UT_hash_handle hh;
    struct offer *offer; /* NULL if only preempt was asked */
    const struct veto *vetoes;
    struct arena veto_arena;
    int64_t refused_ms;
    uint64_t reliefs;   /* the store's, when the pod was last judged */
    bool passes;        /* at that time */
    int64_t passing_ms; /* since when */
    bool was_watched;
    bool is_woken;
    bool has_failed; /* the last attempt to wake it */
    int attempts;
    bool is_sampled;           /* see may_be_sample */
    uint64_t searched_reliefs; /* the store's plus 1, when there was last no node to nominate */
    struct nominations *nominations; /* from malloc; NULL before the first */
    char uid[];
};

static struct parked_pod *find(const struct parking *parking, const char *uid)
{
    struct parked_pod *parked = NULL;

    HASH_FIND_STR(parking->pods, uid, parked);
    return parked;
}

static void forget(struct parking *parking, const char *uid)
{
    struct parked_pod *parked = find(parking, uid);

    if (!parked) {
        return;
    }
    if (parking->next == parked) {
        parking->next = parked->hh.next;
    }
    HASH_DEL(parking->pods, parked);
    arena_free(&parked->veto_arena);
    free(parked->offer);
    free(parked->nominations);
    free(parked);
}

static struct parked_pod *add(struct parking *parking, const char *uid)
{
    size_t length = strlen(uid);
    struct parked_pod *parked = calloc(1, sizeof *parked + length + 1);

    if (!parked) {
        return NULL;
    }
    memcpy(parked->uid, uid, length + 1);
    parked->veto_arena.limit = VETO_BYTES;
    HASH_ADD_KEYPTR(hh, parking->pods, parked->uid, length, parked);
    if (!parked->hh.tbl) {
        free(parked);
        return NULL;
    }
    return parked;
}

/* A node that is newer to us than the offer may have been in it, as our watch can lag. */
static bool may_have_been_offered(const struct offer *offer, const struct node_entry *entry,
                                  const struct demand *demand)
{
    if (offer_predates(offer, entry)) {
        return demand->gpu_count > 0 && node_pool(&entry->node, demand->gpus[0].resource);
    }
    return offer_has(offer, entry);
}

/* Keeps as many as there is room for. */
static void note_vetoes(struct parked_pod *parked, const struct decision *decision)
{
    struct arena *arena = &parked->veto_arena;

    arena_free(arena);
    parked->vetoes = NULL;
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
        copies[uids->count] = parked->uid;
        *veto = (struct veto){node_name, {.uids = {copies, uids->count + 1}}, parked->vetoes};
        parked->vetoes = veto;
    }
}

static void enforce_limit(struct parking *parking, const struct store *store)
{
    while (parking->pods && parking_count(parking) > (size_t)store->config->limits.parked_pods) {
        forget(parking, parking->pods->uid);
        parking->forgotten++;
    }
}

static void note_offer(struct parked_pod *parked, const struct store *store,
                       const struct decision *decision)
{
    const struct pod_entry *pod = store_find_pod(store, parked->uid);

    parked->offer = offer_new(store, decision);
    parked->reliefs = store->reliefs;
    parked->is_sampled = parked->offer && may_be_sample(store, decision);
    if (parked->is_sampled && parked->nominations && pod) {
        nomination_note_failure(&parked->nominations->failed, store, pod, decision->arena);
    }
}

/* A new record, at the end of the list. NULL if memory runs out. */
static struct parked_pod *renew(struct parking *parking, const char *uid)
{
    struct parked_pod *old = find(parking, uid);
    struct nominations *nominations = old ? old->nominations : NULL;

    if (old) {
        old->nominations = NULL;
        forget(parking, uid);
    }
    struct parked_pod *parked = add(parking, uid);
    if (parked) {
        parked->nominations = nominations;
    } else {
        free(nominations);
    }
    return parked;
}

void parking_note(struct parking *parking, const struct store *store,
                  const struct decision *decision, int64_t now_ms)
{
    const char *uid = decision->pod->uid;
    struct parked_pod *parked = find(parking, uid);

    /* Preempt follows filter in the same attempt, and adds to its record. */
    bool continues = parked && decision->victims && !parked->is_woken;

    if (decision->passed > 0 || decision->count == 0 || !config_patches_pods(store->config)) {
        if (!continues) {
            forget(parking, uid);
        } else if (decision->passed > 0) {
            parked->is_sampled = false; /* kube-scheduler nominates a node itself */
        }
        return;
    }
    parked = continues ? parked : renew(parking, uid);
    if (!parked) {
        parking->forgotten++;
        return;
    }
    parked->refused_ms = now_ms;
    if (decision->victims) {
        note_vetoes(parked, decision);
    } else {
        note_offer(parked, store, decision);
        parking->forgotten += !parked->offer;
    }
    enforce_limit(parking, store);
}

void parking_restore(struct parking *parking, const struct store *store, int64_t now_ms)
{
    STORE_FOR_EACH_POD(pod, store) {
        if (!pod->pod->is_refused || pod->lease || !config_patches_pods(store->config)) {
            continue;
        }
        struct parked_pod *parked = renew(parking, pod->pod->uid);

        if (parked) {
            parked->offer = offer_of_every_node();
            parked->refused_ms = now_ms;
            parked->reliefs = store->reliefs - 1;
        }
        parking->forgotten += !parked || !parked->offer;
        enforce_limit(parking, store);
    }
}

static struct nomination find_nomination(struct parked_pod *parked, struct store *store,
                                         const struct pod_entry *pod, struct arena *scratch)
{
    static const struct nominations none;
    const struct nominations *so_far = parked->nominations ? parked->nominations : &none;

    if (!parked->is_sampled || so_far->count >= MOST_NOMINATIONS) {
        return (struct nomination){0};
    }
    return nomination_for(store, pod, parked->offer, &so_far->failed, scratch);
}

bool parking_finds_room(struct parking *parking, struct store *store,
                        const struct decision *decision)
{
    struct parked_pod *parked = find(parking, decision->pod->uid);
    const struct pod_entry *pod = store_find_pod(store, decision->pod->uid);

    return parked && pod && !parked->is_woken && !parking->is_forbidden &&
           (!parked->nominations || parked->nominations->count < NOMINATIONS_BEFORE_PREEMPTION) &&
           find_nomination(parked, store, pod, decision->arena).has_room;
}

/* Holds the node from now on, so that the next pod is not sent to the same room. */
static const char *nominate(struct parked_pod *parked, struct store *store, struct pod_entry *pod,
                            struct arena *scratch, int64_t now_ms)
{
    if (parked->nominations && now_ms - parked->nominations->last_ms >= NOMINATION_PAUSE_MS) {
        free(parked->nominations);
        parked->nominations = NULL;
    }
    if (now_ms - parked->refused_ms < VERDICT_MS ||
        parked->searched_reliefs == store->reliefs + 1) {
        return NULL;
    }
    const struct node_entry *node = find_nomination(parked, store, pod, scratch).node;

    if (node && !parked->nominations) {
        parked->nominations = calloc(1, sizeof *parked->nominations);
    }
    if (!node || !parked->nominations) {
        parked->searched_reliefs = store->reliefs + 1;
        return NULL;
    }
    const char *name = intern_retain(node->name);

    parked->nominations->count++;
    parked->nominations->last_ms = now_ms;
    if (store_offer(store, pod->pod, now_ms)) {
        store_reserve(store, pod, name, STANDING_NOMINATED);
    }
    return name;
}

/* It holds room against other pods. kube-scheduler clears it only for a pod that may preempt. */
static bool has_failed_nomination(const struct parked_pod *parked, const struct pod_entry *pod)
{
    return parked->is_sampled && parked->searched_reliefs != 0 && pod->pod->nominated_node &&
           !awaits_victims(pod);
}

/* Adds a node as the pod would find it: without the victims, or the pod's own nomination. */
static void add_candidate(struct decision *decision, const struct pod_entry *pod,
                          const struct node_entry *entry, const struct victims *victims)
{
    const struct node *node = victims ? node_without_victims(decision->arena, &entry->node, victims)
                                      : node_without_pod(decision->arena, entry, pod);

    decision->candidates[decision->count++] = (struct candidate){.name = entry->name, .node = node};
}

/* kube-scheduler can miss the deletion of a victim that goes at once. */
static bool is_nominated_with_room(const struct pod_entry *pod, const struct node_entry *entry,
                                   struct arena *scratch)
{
    const struct node *node = pod->home == entry ? node_without_pod(scratch, entry, pod) : NULL;

    return node && node_has_room(node, &pod->demand);
}

static bool passes_now(const struct parked_pod *parked, const struct store *store,
                       const struct pod_entry *pod, struct arena *scratch)
{
    size_t most = HASH_COUNT(store->nodes) + MOST_VETOES;
    struct decision decision = {
        .arena = scratch,
        .pod = pod->pod,
        .candidates = arena_alloc(scratch, most * sizeof *decision.candidates),
    };

    if (!decision.candidates) {
        return false;
    }
    STORE_FOR_EACH_NODE(entry, store) {
        if ((parked->offer && may_have_been_offered(parked->offer, entry, &pod->demand)) ||
            is_nominated_with_room(pod, entry, scratch)) {
            add_candidate(&decision, pod, entry, NULL);
        }
    }
    for (const struct veto *veto = parked->vetoes; veto; veto = veto->next) {
        const struct node_entry *entry = store_find_node(store, veto->node_name);

        if (entry) {
            add_candidate(&decision, pod, entry, &veto->victims);
        }
    }
    return !scratch->exhausted && judge_candidates(store, &pod->demand, &decision) &&
           decision.passed > 0;
}

static bool is_due(struct parked_pod *parked, const struct store *store,
                   const struct pod_entry *pod, struct arena *scratch, int64_t now_ms)
{
    if (!parked->passes && parked->reliefs == store->reliefs) {
        return false;
    }
    if (!parked->passes) {
        parked->passing_ms = now_ms;
    }
    parked->passes = passes_now(parked, store, pod, scratch);
    if (!scratch->exhausted) {
        parked->reliefs = store->reliefs;
    }
    return parked->passes && now_ms - max64(parked->passing_ms, parked->refused_ms) >= GRACE_MS;
}

/* A pod that the store lacks has gone, unless the watch has yet to show it. */
static bool has_left(const struct parked_pod *parked, const struct pod_entry *pod)
{
    if (!pod) {
        return parked->was_watched;
    }
    return pod->tenant.standing == STANDING_BOUND || pod->pod->terminating;
}

struct wake parking_review(struct parking *parking, struct store *store, struct arena *scratch,
                           int64_t now_ms)
{
    struct parked_pod *parked = parking->next ? parking->next : parking->pods;

    if (!parked) {
        return (struct wake){0};
    }
    struct pod_entry *pod = store_find_pod(store, parked->uid);
    parking->next = parked->hh.next;
    if (!config_patches_pods(store->config) || has_left(parked, pod) ||
        now_ms - parked->refused_ms > LIFETIME_MS) {
        forget(parking, parked->uid);
        return (struct wake){0};
    }
    parked->was_watched = pod && pod->watched;
    if (!pod || parked->is_woken) {
        return (struct wake){0};
    }
    const char *node_name = nominate(parked, store, pod, scratch, now_ms);
    bool withdraws = !node_name && has_failed_nomination(parked, pod);
    if (!node_name && !withdraws && !is_due(parked, store, pod, scratch, now_ms)) {
        return (struct wake){0};
    }
    parked->is_woken = true;
    parked->has_failed = false;
    parked->attempts++;
    return (struct wake){pod_retain(pod->pod), node_name, withdraws};
}

void parking_note_failure(struct parking *parking, const char *uid, bool is_passing)
{
    struct parked_pod *parked = find(parking, uid);

    /* A record that is not woken is of a newer refusal. */
    if (parked && parked->is_woken) {
        parked->has_failed = true;
        parked->is_woken = !is_passing || parked->attempts >= MOST_ATTEMPTS;
    }
}

void parking_retry_failures(struct parking *parking)
{
    for (struct parked_pod *parked = parking->pods; parked; parked = parked->hh.next) {
        if (parked->has_failed) {
            parked->is_woken = false;
            parked->attempts = 0;
        }
    }
}

size_t parking_count(const struct parking *parking)
{
    return HASH_COUNT(parking->pods);
}

void parking_clear(struct parking *parking)
{
    while (parking->pods) {
        forget(parking, parking->pods->uid);
    }
}
