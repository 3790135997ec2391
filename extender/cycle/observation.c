#include "observation.h"

#include <math.h>

#include "base/log.h"
#include "call.h"
#include "policy/model/allocator.h"
#include "policy/model/arena.h"
#include "policy/model/memory.h"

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

void observe_offer(struct attempts *attempts, struct decision *decision)
{
    struct call call = call_begin(attempts, decision);

    if (call.attempt) {
        attempt_forget_answer(call.attempt);
        call.attempt->answer.offered =
            offer_new(attempts->store, decision->candidates, decision->count);
    }
    call_end(&call, PHASE_OFFERED, decision->pod->nominated_node);
}

/* The node that the pod got comes first, offered or not. */
static size_t list_candidates(const struct snapshot *view, const struct offer *offer,
                              const struct node_info *bound, struct candidate *candidates)
{
    size_t count = 0;

    candidates[count++] = candidate_of(bound);
    FOR_EACH_NODE(node, view) {
        if (node != bound && offer_has(offer, node)) {
            candidates[count++] = candidate_of(node);
        }
    }
    return count;
}

static struct finding judge(const struct snapshot *view, const struct pod_info *info,
                            const struct offer *offer, const struct node_info *node)
{
    struct candidate *candidates = NEW(struct candidate, view->positions);
    struct ranking ranking =
        filter_offered(view, info, candidates, list_candidates(view, offer, node, candidates));
    struct finding finding = {VERDICT_NO_OPINION, candidates[0].refusal, .excess = NAN};

    free(candidates);
    rank_candidates(&ranking);
    const struct candidate *best = ranking.count > 0 ? ranking_best(&ranking) : NULL;

    best = best && best->score == SCORE_TOP ? best : NULL;
    finding.preferred = best ? best->name : NULL;

    if (finding.refusal != REFUSAL_NONE) {
        finding.verdict = VERDICT_REFUSED;
    } else if (best && !isnan(ranking.candidates[0].cost)) {
        const struct candidate *bound = &ranking.candidates[0];

        finding.excess = bound->cost - best->cost;
        bool is_close = bound == best || (finding.excess < view->settings->score_step &&
                                          bound->standing == best->standing);
        finding.verdict = is_close ? VERDICT_AS_GOOD : VERDICT_WORSE;
    }
    free(ranking.candidates);
    return finding;
}

static void report(struct observation_counts *counts, const struct pod *pod,
                   const struct finding *finding, struct arena *arena)
{
    bool differs = finding->verdict == VERDICT_WORSE || finding->verdict == VERDICT_REFUSED;

    counts->verdicts[finding->verdict]++;
    counts->refusals[finding->refusal]++;
    LOG(differs ? LOG_INFO : LOG_DEBUG, differs ? "would have chosen otherwise" : "observed",
        LOG_TEXT("pod", arena_printf(arena, "%s/%s", pod->namespace_name, pod->name)),
        LOG_TEXT("node", pod->node_name), LOG_TEXT("verdict", verdict_code(finding->verdict)),
        LOG_TEXT("reason", finding->refusal ? refusal_code(finding->refusal) : NULL),
        LOG_TEXT("preferred", finding->preferred), LOG_NUMBER("extra_cost", finding->excess));
}

void observe_binding(struct attempts *attempts, struct attempt *attempt, const struct pod *pod)
{
    struct store *store = attempts->store;
    struct finding finding = {.verdict = VERDICT_NO_OPINION, .excess = NAN};
    struct arena arena = {0};

    if (attempt->phase != PHASE_OFFERED || !attempt->answer.offered) {
        return;
    }
    /* On its nominated node, it would count against itself. */
    attempt_enter(attempts, attempt, PHASE_OFFERED, NULL);
    store_update_mix(store);

    const struct pod_info *info = store_place_of(store, pod->uid).info;
    const struct node_info *bound = store_node_named(store, pod->node_name);

    if (bound && !request_has_only_unread_claims(info->request)) {
        finding = judge(store_view(store), info, attempt->answer.offered, bound);
    }
    report(&attempts->counts.observations, pod, &finding, &arena);
    arena_free(&arena);
}
