#include "cache/observation.h"

#include <math.h>

#include "base/log.h"
#include "cache/decision.h"
#include "offer.h"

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

    if (entry && entry->assumed) {
        entry->assumed->observed = offer_new(store, decision);
        store_reserve(store, entry, NULL, BINDING_WAITING);
    }
}

/* The node that the pod got comes first, offered or not. */
static bool list_candidates(const struct store *store, const struct offer *offer,
                            const struct node_entry *bound, struct decision *decision)
{
    decision->candidates = ARENA_NEW(decision->arena, struct candidate, HASH_COUNT(store->nodes));
    if (!decision->candidates) {
        return false;
    }
    decision->candidates[decision->count++] =
        (struct candidate){.name = bound->name, .node = &bound->node};
    STORE_FOR_EACH_NODE(entry, store) {
        if (entry != bound && offer_has(offer, entry)) {
            decision->candidates[decision->count++] =
                (struct candidate){.name = entry->name, .node = &entry->node};
        }
    }
    return true;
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

static struct finding judge(struct store *store, const struct pod_request *request,
                            struct decision *decision)
{
    struct finding finding = {.verdict = VERDICT_NO_OPINION, .excess = NAN};
    bool uses_only_claims = request->has_claims && request->gpu_count == 0;

    if (uses_only_claims || !judge_candidates(store, request, decision)) {
        return finding;
    }
    finding.refusal = decision->candidates[0].refusal;
    struct ranking ranking;
    const struct candidate *best =
        rank_passed(store, decision, request, &ranking) ? find_top_score(&ranking) : NULL;
    finding.preferred = best ? best->name : NULL;

    if (finding.refusal != REFUSAL_NONE) {
        finding.verdict = VERDICT_REFUSED;
    } else if (best && !isnan(ranking.candidates[0].cost)) {
        const struct candidate *bound = &ranking.candidates[0];

        finding.excess = bound->cost - best->cost;
        bool is_close =
            bound == best || (finding.excess < store->config->settings.score_step &&
                              precedence_compare(&bound->precedence, &best->precedence) == 0);
        finding.verdict = is_close ? VERDICT_AS_GOOD : VERDICT_WORSE;
    }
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
    struct decision decision = {.arena = &arena, .pod = pod};

    /* Offering it again takes it off its nominated node, where it would count against itself. */
    if (bound && list_candidates(store, entry->assumed->observed, bound, &decision) &&
        store_offer(store, entry->pod, entry->assumed->since_ms)) {
        finding = judge(store, &entry->request, &decision);
    }
    report(store, pod, &finding, &arena);
    arena_free(&arena);
}
