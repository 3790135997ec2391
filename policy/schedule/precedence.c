/* What ranks a node ahead of its cost. Each field of struct precedence decides only among the nodes
 * that the earlier ones leave equal. */
#include "policy/gpu/parts.h"
#include "policy/model/hold.h"
#include "policy/schedule/rejections.h"
#include "steps.h"

enum {
    MOST_POINTS = 1023, /* that the preferences add up to */

    /* Of a standing: the held room, the preferences, the kind of device, the concentration and the
     * idle part. */
    BITS_BELOW_TROUBLE = 1 + 10 + 9 + 2 + 1,
};

static inline uint64_t standing_of(const struct precedence *precedence)
{
    uint64_t standing = precedence->is_held;

    standing = standing << 1 | precedence->was_turned_down;
    standing = standing << 8 | precedence->rejections;
    standing = standing << 1 | precedence->has_earlier_pods;
    standing = standing << 1 | precedence->lacks_memory;
    standing = standing << 1 | precedence->has_suspect_device;
    standing = standing << 8 | precedence->fallbacks;
    standing = standing << 1 | !precedence->is_expected;
    standing = standing << 10 | (unsigned)(MOST_POINTS - preference_total(precedence));
    standing = standing << 1 | precedence->is_unasked_part;
    standing = standing << 8 | (unsigned)(UINT8_MAX - precedence->part_gibibytes);
    standing = standing << 2 | precedence->concentration;
    return standing << 1 | !precedence->is_idle_part;
}

uint64_t trouble_of(uint64_t standing)
{
    return standing >> BITS_BELOW_TROUBLE;
}

/* Whole gibibytes, as devices that are sold as one size differ a little. Like cards must not differ
 * by their load for a service that is still in one zone, or it would stay there. */
static uint8_t part_gibibytes(const struct ranking *ranking, const struct node_info *node,
                              const struct pool *pool, const struct measured_fit *measured)
{
    const struct pod_request *request = ranking->request;
    const bool ignores_load = request->packs || ranking->needs_spread;
    int64_t bytes = memory_to_itself(node, pool, ignores_load || measured->is_shared_and_measured);

    if (measured->is_shared_and_measured && !ignores_load && measured->available >= 0) {
        bytes = min64(bytes, measured->available);
    }
    return request->gpu_memory > 0
               ? 0
               : (uint8_t)min64(saturating_add(bytes, GIBIBYTE / 2) / GIBIBYTE, UINT8_MAX);
}

static void judge_devices(const struct ranking *ranking, const struct node_info *node,
                          struct precedence *precedence)
{
    const struct pod_request *request = ranking->request;
    struct pod_request resolved;

    if (request_claims_gpus(request)) {
        bool is_allocated = request_on_node(request, node, &resolved) == ALLOCATED;

        precedence->fallbacks =
            is_allocated || !request->claims->has_choices ? resolved.fallbacks : UINT8_MAX;
        request = &resolved;
    }
    const struct pool *part = ranking->snapshot->settings->weights[TERM_SHORTFALL] > 0
                                  ? find_unasked_part(node, request)
                                  : NULL;
    const struct measurements *measurements = ranking->snapshot->measurements;
    const struct measured_fit measured =
        measurements ? measured_fit_on(measurements, node, request, ranking->need)
                     : (struct measured_fit){0};

    precedence->lacks_memory = measured_fit_lacks_memory(&measured);
    precedence->has_suspect_device = measured.suspect != NULL;
    precedence->is_unasked_part = part != NULL;
    precedence->part_gibibytes = part ? part_gibibytes(ranking, node, part, &measured) : 0;
    precedence->is_idle_part = request->wants_part && gets_idle_part(node, request);
    for (size_t i = 0; i < node->pool_count; i++) {
        precedence->has_earlier_pods |=
            node->pools[i].has_earlier_pods && gpu_request_for(request, node->pools[i].resource);
    }
}

struct measured_fit candidate_measured_fit(const struct ranking *ranking,
                                           const struct candidate *candidate)
{
    struct pod_request resolved = *ranking->request;

    if (request_claims_gpus(ranking->request)) {
        request_on_node(ranking->request, candidate->node, &resolved);
    }
    return measured_fit_on(ranking->snapshot->measurements, candidate->node, &resolved,
                           ranking->need);
}

static inline void judge_node(const struct ranking *ranking, struct candidate *candidate)
{
    const struct node_info *node = candidate->node;
    const int64_t now = ranking->snapshot->now;
    struct precedence *precedence = &candidate->precedence;
    const struct node_hold *hold = node ? node_hold_at(node, now) : NULL;

    precedence->is_held = hold && hold_keeps_out(hold, node, ranking->pod);
    precedence->is_expected = hold && hold_is_for(hold, ranking->pod);
    if (node && node->rejections) {
        precedence->rejections =
            (uint8_t)rejections_of_like_pods(node, ranking->request, now).count;
    }
    if (node && ranking->request->gpu_count > 0) {
        judge_devices(ranking, node, precedence);
    }
    candidate->standing = standing_of(precedence);
}

void update_standing(const struct ranking *ranking, struct candidate *candidate)
{
    judge_node(ranking, candidate);
}

void judge_precedence(struct ranking *ranking)
{
    ranking->need = memory_need_of(ranking->snapshot->measurements, ranking->request);
    score_preferences(ranking);
    judge_availability(ranking);
    ranking->first_standing = UINT64_MAX;
    for (size_t i = 0; i < ranking->count; i++) {
        struct candidate *candidate = &ranking->candidates[i];

        prefetch_ahead(ranking->candidates, i, ranking->count);
        judge_node(ranking, candidate);
        if (candidate->node && candidate->standing < ranking->first_standing) {
            ranking->first_standing = candidate->standing;
        }
    }
}
