#include "refused.h"

#include "base/counted.h"
#include "base/intern.h"
#include "call.h"
#include "policy/model/arena.h"
#include "policy/model/memory.h"

enum {
    /* kube-scheduler usually sees the same change as we do, and comes back by itself. */
    GRACE_MS = 1000,

    /* By then it has written its verdict, which would clear a nomination. */
    VERDICT_MS = 300,

    /* So long after a pod's last nomination, a change in the cluster starts them afresh. */
    NOMINATION_PAUSE_MS = 60 * 1000,

    /* After so many that failed, the pod may preempt, though another node seems to have room. */
    NOMINATIONS_BEFORE_PREEMPTION = 8,

    MOST_SKIPPED = 256,
    MOST_VETOES = 64,
    VETO_BYTES = 16 * 1024,
};

struct veto {
    const char *node_name;
    struct victims victims; /* and the pod itself, which may be nominated there */
    const struct veto *next;
};

struct vetoes {
    const struct veto *first;
    struct arena arena;
};

static void destroy_vetoes(void *vetoes)
{
    arena_free(&((struct vetoes *)vetoes)->arena);
}

/* Keeps as many as there is room for. */
const struct vetoes *vetoes_new(const struct decision *decision)
{
    struct vetoes *vetoes = counted_new(sizeof *vetoes, destroy_vetoes);
    struct arena *arena = &vetoes->arena;

    arena->limit = VETO_BYTES;
    for (size_t i = 0; i < decision->count && i < MOST_VETOES; i++) {
        const struct names *uids = &decision->victims[i].uids;
        const char **copies = ARENA_NEW(arena, const char *, uids->count + 1);
        const char *node_name = arena_strdup(arena, decision->candidates[i].name);
        struct veto *veto = ARENA_NEW(arena, struct veto, 1);

        for (size_t k = 0; copies && k <= uids->count; k++) {
            copies[k] = arena_strdup(arena, k < uids->count ? uids->items[k] : decision->pod->uid);
        }
        if (!veto || !copies || arena->exhausted) {
            break;
        }
        *veto = (struct veto){node_name, {.uids = {copies, uids->count + 1}}, vetoes->first};
        vetoes->first = veto;
    }
    return vetoes;
}

void restore_refusal(struct attempts *attempts, const struct pod *pod)
{
    struct attempt *attempt =
        pod->is_refused && attempts_can_park(attempts) && !attempt_find(attempts, pod->uid)
            ? attempt_offer(attempts, pod)
            : NULL;

    if (attempt) {
        attempt->answer.offered = offer_of_every_node();
        attempt_enter(attempts, attempt, PHASE_REFUSED, pod->nominated_node);
    }
}

/* Choosing */

static void begin_review(const struct attempts *attempts, const struct attempt *attempt,
                         struct pod_place place, struct review *review)
{
    const struct nominations *so_far = attempt->nominations;

    *review = (struct review){counted_retain(place.info), intern_retain(place.node_name),
                              attempt->serial, .answer = attempt->answer};
    counted_retain(review->answer.offered);
    counted_retain(review->answer.vetoes);
    if (so_far && attempts->now_ms - so_far->last_ms < NOMINATION_PAUSE_MS) {
        review->nominations = *so_far;
    }
}

void review_free(struct review *review)
{
    counted_release(review->info);
    intern_release(review->own_node);
    counted_release(review->answer.offered);
    counted_release(review->answer.vetoes);
}

static bool is_due(const struct attempts *attempts, const struct attempt *attempt)
{
    const struct answer *answer = &attempt->answer;

    if (attempt->phase != PHASE_REFUSED || attempts->now_ms - attempt->since_ms < VERDICT_MS) {
        return false;
    }
    return answer->passes_since_ms > 0
               ? attempts->now_ms - answer->passes_since_ms >= GRACE_MS
               : answer->reviewed_generation != attempts_generation(attempts);
}

bool review_next(struct attempts *attempts, struct review *review)
{
    const int64_t reservation_ms = store_config(attempts->store)->timeouts.reservation_ms;
    struct attempt *attempt =
        attempts->next_to_review ? attempts->next_to_review : attempts->queues[QUEUE_PARKED];

    for (int skipped = 0; attempt && skipped < MOST_SKIPPED; skipped++, attempt = attempt->next) {
        attempts->next_to_review = attempt->next;

        /* By now the watch has shown the pod and any nomination, if they exist. */
        if (attempts->now_ms - attempt->since_ms >= reservation_ms) {
            store_forget_pod(attempts->store, attempt->pod->uid);
        }
        if (!is_due(attempts, attempt)) {
            continue;
        }
        const struct pod_place place = store_place_of(attempts->store, attempt->pod->uid);

        if (place.info) {
            begin_review(attempts, attempt, place, review);
            return true;
        }
    }
    return false;
}

bool review_preemptor(struct attempts *attempts, const char *uid, struct review *review)
{
    const struct attempt *attempt = attempt_find(attempts, uid);
    const struct pod_place place = store_place_of(attempts->store, uid);

    if (!attempt || !place.info || attempt->phase != PHASE_REFUSED || !attempt->answer.is_sample ||
        (attempt->nominations && attempt->nominations->count >= NOMINATIONS_BEFORE_PREEMPTION)) {
        return false;
    }
    begin_review(attempts, attempt, place, review);
    return true;
}

/* Judging */

/* A node that is newer to us than the offer may have been in it, as our watch can lag. */
static bool may_have_been_offered(const struct offer *offer, const struct node_info *node,
                                  const struct pod_request *request)
{
    if (offer && offer_predates(offer, node)) {
        return request->gpu_count > 0 && node_pool(node, request->gpus[0].resource);
    }
    return offer_has(offer, node);
}

/* The pod's nominated node counts without the pod. It counts if it has room even though it was not
 * offered, as kube-scheduler can miss the deletion of a victim that goes at once. */
static size_t list_refused_nodes(const struct review *review, const struct snapshot *snapshot,
                                 struct candidate *candidates)
{
    const struct pod_info *info = review->info;
    const struct victims itself = {.uids = {(const char *[]){info->pod->uid}, 1}};
    const struct veto *vetoes = review->answer.vetoes ? review->answer.vetoes->first : NULL;
    size_t count = 0;

    FOR_EACH_NODE(node, snapshot) {
        bool is_own = node->has_nominated_pods && same_text(node->object->name, review->own_node);

        if (may_have_been_offered(review->answer.offered, node, info->request) ||
            (is_own && has_room_on(snapshot, info, node))) {
            candidates[count++] = candidate_of(is_own ? node_without_victims(node, &itself) : node);
        }
    }
    for (const struct veto *veto = vetoes; veto; veto = veto->next) {
        const struct node_info *node = snapshot_find_node(snapshot, veto->node_name);

        if (node) {
            candidates[count++] = candidate_of(node_without_victims(node, &veto->victims));
        }
    }
    return count;
}

static bool passes_now(const struct review *review, const struct snapshot *snapshot)
{
    struct candidate *candidates =
        xreallocarray(NULL, snapshot->positions + MOST_VETOES, sizeof *candidates);
    const size_t count = list_refused_nodes(review, snapshot, candidates);
    const struct ranking passing = filter_offered(snapshot, review->info, candidates, count);

    free(passing.candidates);
    free_node_copies(candidates, count);
    free(candidates);
    return passing.count > 0;
}

/* kube-scheduler clears a nomination that failed only for a pod that may preempt. */
void review_judge(struct review *review, const struct snapshot *snapshot)
{
    const struct pod_info *info = review->info;

    if (review->answer.is_sample) {
        review->nomination =
            nomination_for(snapshot, info, review->answer.offered, &review->nominations);
        review->withdraws_nomination = !review->nomination.node_name && info->pod->nominated_node &&
                                       !awaits_victims(snapshot, info);
    }
    review->passes = review->nomination.node_name || review->answer.has_other_nodes ||
                     passes_now(review, snapshot);
}

/* Acting */

static void note_nomination(const struct attempts *attempts, struct attempt *attempt,
                            const struct review *review)
{
    attempt->nominations = attempt->nominations ? attempt->nominations : NEW(struct nominations, 1);
    *attempt->nominations = review->nominations;
    attempt->nominations->count++;
    attempt->nominations->last_ms = attempts->now_ms;
}

const struct attempt *review_apply(struct attempts *attempts, const struct review *review,
                                   uint64_t generation)
{
    struct attempt *attempt = attempt_find(attempts, review->info->pod->uid);
    const char *nominated = review->nomination.node_name;

    if (!attempt || attempt->serial != review->serial) {
        return NULL;
    }
    struct answer *answer = &attempt->answer;
    const bool has_waited = answer->passes_since_ms > 0;

    answer->reviewed_generation = generation;
    answer->passes_since_ms = review->passes ? attempts->now_ms : 0;
    if (!nominated && !review->withdraws_nomination && !(review->passes && has_waited)) {
        return NULL;
    }
    /* It holds the node from now on, so that the next pod is not sent to the same room. */
    if (nominated) {
        note_nomination(attempts, attempt, review);
    } else if (!review->withdraws_nomination) {
        nominated = review->own_node;
    }
    attempt_enter(attempts, attempt, PHASE_WOKEN, nominated);
    return attempt;
}
