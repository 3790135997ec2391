#include "observation.h"

#include <math.h>

#include "assumed_pods.h"
#include "base/log.h"
#include "judge.h"
#include "offer.h"
#include "policy/model/allocator.h"
#include "policy/model/arena.h"
#include "store_nodes.h"
#include "store_pods.h"

struct finding {
    enum verdict verdict;
    enum refusal refusal;
    const char *preferred; /* NULL if we would have refused every node, or have no view */
    double excess;         /* cost above the preferred node's; NAN if there is none to compare */
};

const char *verdict_code(enum verdict verdict)
{
    static const char *const codes[VERDICT_COUNT] = {
        [VERDICT_AS_GOOD] = "as_good",
        [VERDICT_WORSE] = "worse",
        [VERDICT_REFUSED] = "refused",
        [VERDICT_NO_OPINION] = "no_opinion",
    };

    return codes[verdict];
}

void observe_offer(struct store *store, const struct decision *decision, int64_t now_ms)
{
    store_expire(store, now_ms);
    struct pod_entry *entry = store_offer(store, decision->pod, now_ms);

    if (entry->assumed) {
        entry->assumed->observed = offer_new(store, decision);
        store_reserve(store, entry, NULL, BINDING_WAITING);
    }
}

/* The node that the pod got comes first, offered or not. */
static void list_candidates(const struct store *store, const struct offer *offer,
                            const struct node_info *bound, struct decision *decision)
{
    decision->candidates = NEW(struct candidate, store->view.positions);
    decision->candidates[decision->count++] =
        (struct candidate){bound->object->name, .node = bound};
    FOR_EACH_NODE(node, &store->view) {
        if (node != bound && offer_has(offer, node)) {
            decision->candidates[decision->count++] =
                (struct candidate){node->object->name, .node = node};
        }
    }
}

/* NULL if none has it. */
static const struct candidate *find_top_score(const struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++) {
        if (ranking->candidates[i].score == SCORE_TOP) {
            return &ranking->candidates[i];
        }
    }
    return NULL;
}

static struct finding judge(const struct store *store, const struct pod_info *info,
                            struct decision *decision)
{
    judge_candidates(store, info->request, decision);

    struct finding finding = {VERDICT_NO_OPINION, decision->candidates[0].refusal, .excess = NAN};
    const struct ranking ranking = rank_passed(store, decision, info);
    const struct candidate *best = find_top_score(&ranking);

    finding.preferred = best ? best->name : NULL;

    if (finding.refusal != REFUSAL_NONE) {
        finding.verdict = VERDICT_REFUSED;
    } else if (best && !isnan(ranking.candidates[0].cost)) {
        const struct candidate *bound = &ranking.candidates[0];

        finding.excess = bound->cost - best->cost;
        bool is_close =
            bound == best || (finding.excess < store->config->settings.score_step &&
                              bound->standing == best->standing);
        finding.verdict = is_close ? VERDICT_AS_GOOD : VERDICT_WORSE;
    }
    free(ranking.candidates);
    return finding;
}

static void report(struct store *store, const struct pod *pod, const struct finding *finding,
                   struct arena *arena)
{
    bool differs = finding->verdict == VERDICT_WORSE || finding->verdict == VERDICT_REFUSED;

    store->observations.verdicts[finding->verdict]++;
    store->observations.refusals[finding->refusal]++;
    LOG(differs ? LOG_INFO : LOG_DEBUG, differs ? "would have chosen otherwise" : "observed",
        LOG_TEXT("pod", arena_printf(arena, "%s/%s", pod->namespace_name, pod->name)),
        LOG_TEXT("node", pod->node_name), LOG_TEXT("verdict", verdict_code(finding->verdict)),
        LOG_TEXT("reason", finding->refusal ? refusal_code(finding->refusal) : NULL),
        LOG_TEXT("preferred", finding->preferred), LOG_NUMBER("extra_cost", finding->excess));
}

void observe_binding(struct store *store, const struct pod *pod)
{
    struct pod_entry *entry = pod->node_name ? store_find_pod(store, pod->uid) : NULL;

    if (!entry || !entry->assumed || !entry->assumed->observed) {
        return;
    }
    const struct node_entry *bound = store_find_node(store, pod->node_name);
    struct finding finding = {.verdict = VERDICT_NO_OPINION, .excess = NAN};
    struct arena arena = {0};
    struct decision decision = {.pod = pod};

    if (bound && !request_has_only_unread_claims(entry->info->request)) {
        struct offer *offer = entry->assumed->observed;

        /* Offering it again takes it off its nominated node, where it would count against itself.
         */
        entry->assumed->observed = NULL;
        store_offer(store, entry->pod, entry->assumed->since_ms);
        store_update_mix(store);
        list_candidates(store, offer, bound->node, &decision);
        finding = judge(store, entry->info, &decision);
        free(decision.candidates);
        free(offer);
    }
    report(store, pod, &finding, &arena);
    arena_free(&arena);
}
