/* The prioritize verb. kube-scheduler may yet choose another node than the favourite. That is
 * harmless, since filter has left a choice only among unshared GPUs, which it counts itself. */
#include <math.h>

#include "call.h"
#include "journal_notes.h"
#include "policy/model/allocator.h"

/* Filter has ranked the nodes already, unless a later extender has dropped its favourite. */
static bool repeat_ranking(const struct attempts *attempts, struct decision *decision)
{
    const struct attempt *attempt = attempt_find(attempts, decision->pod->uid);

    decision->favourite = NULL;
    if (!attempt || attempt->phase != PHASE_ASSUMED || !attempt->answer.passed) {
        return false;
    }
    for (size_t i = 0; i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];
        bool is_favourite = same_text(candidate->name, attempt->node_name);

        candidate->score = is_favourite ? SCORE_TOP : 0;
        candidate->cost = NAN;
        decision->favourite = is_favourite ? candidate : decision->favourite;
    }
    return decision->favourite != NULL;
}

enum doubt decide_prioritize(struct attempts *attempts, struct decision *decision)
{
    if (repeat_ranking(attempts, decision)) {
        return DOUBT_NONE;
    }
    struct call call = call_begin(attempts, decision);
    struct ranking ranking = {store_view(attempts->store), decision->pod,
                              call.info->request,          .candidates = decision->candidates,
                              .count = decision->count,    .wanted = decision->wanted};
    enum doubt doubt = DOUBT_NONE;

    for (size_t i = 0; i < decision->count; i++) {
        decision->candidates[i].precedence = (struct precedence){0};
    }
    decision->no_opinion = request_has_only_unread_claims(ranking.request);
    if (decision->no_opinion) {
        ranking.count = 0;
    } else {
        doubt = call_rank(&call, &ranking);
    }
    decision->favourite = ranking.favourite;
    decision->has_unread_preferences = ranking.has_unread_preferences;
    journal_note_scores(attempts, call.info, &ranking);
    if (call.attempt) {
        call.attempt->answer.is_left_open = !ranking.favourite;
    }
    if (ranking.favourite) {
        call_end(&call, PHASE_ASSUMED, ranking.favourite->name);
    } else {
        call_end(&call, PHASE_OFFERED, decision->pod->nominated_node);
    }
    return doubt;
}
