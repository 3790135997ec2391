/* What will become of the pods that find no node: whom they preempt, and what would start them all.
 */
#include "policy/model/memory.h"
#include "policy/plan/new_nodes.h"
#include "policy/plan/preemption.h"
#include "state.h"

enum {
    /* In a fit's units, of which a plain pod takes one on each node. */
    MOST_PREEMPTION_WORK = 2000 * 1000,
};

static void note_preemption(struct explanation *result, const struct preemption *preemption)
{
    struct arena *arena = &result->arena;
    struct expected_preemption *noted = &result->preemptions[result->preemption_count++];

    *noted =
        (struct expected_preemption){arena_strdup(arena, preemption->node->object->name),
                                     {ARENA_NEW(arena, const char *, preemption->victims.count), 0},
                                     preemption->is_under_way};
    FOR_EACH_POD(info, preemption->victims) {
        noted->victims.items[noted->victims.count++] = path_words(arena, info);
    }
}

/* Places the pods that fit or would preempt, and returns the rest for the caller to free. */
static struct pod_list place_by_preempting(struct explanation *result, struct overlay *overlay,
                                           const struct explain_scope *scope, struct pod_list pods)
{
    struct scheduler scheduler = scheduler_among(overlay, scope->nodes);
    struct pod_list unplaced = place_pods(overlay, scope->nodes, pods);

    result->preemptions = ARENA_NEW(&result->arena, struct expected_preemption, pods.count);
    while (unplaced.count > 0 && scheduler.work < MOST_PREEMPTION_WORK) {
        struct pod_list before = unplaced;
        struct preemption preemption = find_preemption(&scheduler, before.items[0], scope->budgets);

        if (!preemption.node) {
            break;
        }
        const uint32_t position = preemption.node->position;

        note_preemption(result, &preemption);
        FOR_EACH_POD(victim, preemption.victims) {
            overlay_remove_pod(overlay, position, victim);
        }
        overlay_add_pod(overlay, position, before.items[0]);
        unplaced = place_pods(overlay, scope->nodes,
                              (struct pod_list){before.items + 1, .count = before.count - 1});
        pod_list_free(&preemption.victims);
        pod_list_free(&before);
    }
    if (unplaced.count > 0 && scheduler.work >= MOST_PREEMPTION_WORK) {
        note_unevaluated(result, "preemption by the rest of its pods");
    }
    if (result->preemption_count > 0 && !(scope->budgets && scope->budgets->known)) {
        note_unevaluated(result, "PodDisruptionBudgets, which may lead to other victims");
    }
    free((void *)scheduler.positions);
    return unplaced;
}

/* A nominated pod counts on its node, but has yet to get it. */
static struct pod_list as_waiting(struct overlay *overlay, struct arena *arena,
                                  struct pod_list pods)
{
    struct pod_list waiting = pod_list_copy(&pods);

    for (size_t i = 0; i < pods.count; i++) {
        if (pods.items[i]->state != BINDING_WAITING) {
            struct pod_info *copy = ARENA_NEW(arena, struct pod_info, 1);

            take_off_its_node(overlay, pods.items[i]);
            *copy = *pods.items[i];
            copy->state = BINDING_WAITING;
            waiting.items[i] = copy;
        }
    }
    return waiting;
}

/* No room would mend these. */
static bool is_beyond_remedy(enum cause_kind cause)
{
    return cause == CAUSE_MISSING_CLAIM || cause == CAUSE_UNUSABLE_CLAIM ||
           cause == CAUSE_FAILING_SELECTOR || cause == CAUSE_FORBIDDEN ||
           cause == CAUSE_PINNED_TO_NODE || cause == CAUSE_PINNED_TO_FLAVOR;
}

static void measure_cluster(struct explanation *result, const struct waiting_pods *waiting,
                            size_t unlisted)
{
    struct pod_counts *counts = &result->counts;
    const size_t beyond = counts->pods > 1 && result->cause.kind != CAUSE_UNKNOWN_RESOURCE
                              ? count_beyond_cluster(waiting)
                              : 0;

    if (beyond > 0 && beyond + unlisted < counts->pods) {
        counts->most = counts->pods - beyond - unlisted;
    }
}

void foresee(struct explanation *result, const struct snapshot *snapshot,
             const struct explain_scope *scope, struct pod_list pods, size_t unlisted)
{
    struct arena arena = {0};
    struct overlay overlay;

    if (pods.count == 0 || result->judged_by || is_beyond_remedy(result->cause.kind)) {
        return;
    }
    overlay_init(&overlay, snapshot);
    struct pod_list all = as_waiting(&overlay, &arena, pods);
    struct waiting_pods waiting = {&overlay.snapshot, scope->nodes,
                                   place_by_preempting(result, &overlay, scope, all),
                                   result->counts.pods > 1};

    result->fits_by_preempting = result->preemption_count > 0 && waiting.pods.count + unlisted == 0;
    if (result->fits_by_preempting && result->cause.kind == CAUSE_ROLLOUT_STUCK) {
        result->cause = (struct cause){0};
    }
    if (waiting.pods.count > 0) {
        measure_cluster(result, &waiting, unlisted);
    }
    if (waiting.pods.count > 0 && unlisted == 0) {
        find_remedies(result, &waiting);
    }
    pod_list_free(&waiting.pods);
    pod_list_free(&all);
    overlay_free(&overlay);
    arena_free(&arena);
}
