#include "judge.h"

static struct pod_in_flight *list_in_flight(const struct store *store, struct decision *decision,
                                            struct filter_context *context)
{
    struct pod_in_flight *in_flight = NEW(struct pod_in_flight, store->assumed_count);

    for (const struct assumed_pod *assumed = store->assumed_pods; assumed;
         assumed = assumed->next) {
        const struct pod_info *info = assumed->entry->info;

        if (info->state == BINDING_GUESSED && info->request->gpu_count > 0) {
            in_flight[context->in_flight_count++] =
                (struct pod_in_flight){info->request, &assumed->offered};
            context->in_flight_has_limits |= request_has_limits(info->request);
            decision->newest_guess_ms = assumed->since_ms;
        }
    }
    return in_flight;
}

void judge_candidates(const struct store *store, const struct pod_request *request,
                      struct decision *decision)
{
    struct filter_context context = filter_context_for(&store->view, decision->pod, request);
    struct pod_in_flight *in_flight =
        request->gpu_count > 0 ? list_in_flight(store, decision, &context) : NULL;
    bool unsettled = false;

    context.doubts_guesses = true;
    context.in_flight = in_flight;
    decision->passed = 0;
    decision->may_be_stale = request->fault == REFUSAL_NONE;
    for (size_t i = 0; i < decision->count; i++) {
        struct candidate *candidate = &decision->candidates[i];

        prefetch_ahead(decision->candidates, i, decision->count);
        enum refusal refusal = filter_node(&context, candidate->node, request);
        candidate->refusal = refusal;
        decision->passed += refusal == REFUSAL_NONE;
        unsettled |= refusal == REFUSAL_UNSETTLED;
    }
    if (!unsettled) {
        decision->newest_guess_ms = INT64_MIN;
    }
    free(in_flight);
}

struct ranking rank_passed(const struct store *store, const struct decision *decision,
                           const struct pod_info *info)
{
    struct ranking ranking = {&store->view, decision->pod, info->request,
                              .candidates = NEW(struct candidate, decision->passed)};

    for (size_t i = 0; i < decision->count; i++) {
        if (decision->candidates[i].refusal == REFUSAL_NONE) {
            ranking.candidates[ranking.count++] = decision->candidates[i];
        }
    }
    rank_candidates(&ranking);
    return ranking;
}

/* A summary has no UID, but nor has it a GPU. */
static bool is_victim(const struct pod_info *info, const void *context)
{
    const struct victims *victims = context;

    return info->pod && names_contain(&victims->uids, info->pod->uid);
}

struct node_info *node_without_victims(const struct node_info *node, const struct victims *victims)
{
    struct node_info *copy = node_copy(node);

    node_remove_pods(copy, is_victim, victims);
    return copy;
}

void free_node_copies(struct decision *decision)
{
    for (size_t i = 0; i < decision->count; i++) {
        const struct node_info *node = decision->candidates[i].node;

        if (node && node->references == 0) {
            node_free((struct node_info *)node);
        }
        decision->candidates[i].node = NULL;
    }
}
