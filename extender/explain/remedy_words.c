/* Remedies and preemptions in words. */
#include "state.h"

enum {
    MOST_NAMED = 4,
};

const char *change_code(enum change_kind kind)
{
    static const char *const codes[CHANGE_COUNT] = {
        [CHANGE_PREEMPT] = "preempt",
        [CHANGE_ANNOTATION] = "remove_annotation",
        [CHANGE_NODE_READY] = "node_ready",
        [CHANGE_CPU] = "request",
        [CHANGE_MEMORY] = "request",
        [CHANGE_MAX_SHARERS] = "annotate",
        [CHANGE_ACCEPT] = "annotate",
        [CHANGE_GPU_MEMORY] = "annotate",
        [CHANGE_RESOURCE] = "switch_resource",
        [CHANGE_FINISH] = "finish",
        [CHANGE_GPUS] = "request",
        [CHANGE_UNCORDON] = "uncordon",
        [CHANGE_TOLERATE] = "tolerate",
        [CHANGE_SELECTOR] = "remove_selector",
        [CHANGE_ADD_NODES] = "add_nodes",
        [CHANGE_RECREATE] = "recreate",
    };

    return codes[kind];
}

static const char *change_words(struct arena *arena, const struct change *change)
{
    switch (change->kind) {
    case CHANGE_ANNOTATION:
        return arena_printf(arena, "remove the faulty annotation %s", change->key);
    case CHANGE_CPU:
    case CHANGE_MEMORY:
    case CHANGE_GPUS:
        return arena_printf(arena, "lower the %s request to %s", change->key, change->value);
    case CHANGE_RESOURCE:
        return arena_printf(arena, "request %s in place of %s", change->value, change->key);
    case CHANGE_RECREATE:
        return "recreate all its pods";
    case CHANGE_ADD_NODES:
        return arena_printf(arena, "add %s more node%s like %s", change->value,
                            same_text(change->value, "1") ? "" : "s", change->key);
    case CHANGE_TOLERATE:
        return arena_printf(arena, "tolerate the taint %s", change->key);
    case CHANGE_SELECTOR:
        return "remove the node selector and required node affinity";
    default:
        return arena_printf(arena, "set %s: \"%s\"", change->key, change->value);
    }
}

static const char *list_words(struct arena *arena, struct names names)
{
    const char *text = "";

    for (size_t i = 0; i < names.count && i < MOST_NAMED; i++) {
        text = joined(arena, text, ", ", names.items[i]);
    }
    return names.count > MOST_NAMED
               ? arena_printf(arena, "%s and %zu more", text, names.count - MOST_NAMED)
               : text;
}

/* All the changes to nodes that are of the kind of `first`. */
static const char *node_change_words(struct arena *arena, const struct suggestion *suggestion,
                                     const struct change *first)
{
    struct names names = {ARENA_NEW(arena, const char *, suggestion->change_count), 0};
    const bool names_pods = first->kind == CHANGE_FINISH || first->kind == CHANGE_PREEMPT;

    for (size_t i = 0; i < suggestion->change_count; i++) {
        const struct change *change = &suggestion->changes[i];

        if (change->kind == first->kind) {
            names.items[names.count++] = names_pods ? change->key : change->node;
        }
    }
    const bool is_its_node =
        names.count == 1 && suggestion->node_count == 1 && same_text(first->node, suggestion->node);
    const char *list = is_its_node && !names_pods ? "the node" : list_words(arena, names);

    switch (first->kind) {
    case CHANGE_PREEMPT:
        return arena_printf(arena,
                            "run slicewise rebalance --apply to preempt %s, which kube-scheduler "
                            "cannot do for a need on a shared GPU",
                            list);
    case CHANGE_FINISH:
        return arena_printf(arena, "wait for %s to finish", list);
    case CHANGE_UNCORDON:
        return arena_printf(arena, "uncordon %s", list);
    default:
        return arena_printf(arena, "wait until %s %s ready (%s)", list,
                            names.count == 1 ? "is" : "are", first->value);
    }
}

static const char *outcome_words(struct arena *arena, const struct suggestion *suggestion,
                                 size_t pods)
{
    const char *subject = pods > 1 ? arena_printf(arena, "its %zu pods fit", pods) : "it fits";

    return suggestion->node_count != 1 ? subject
                                       : arena_printf(arena, "%s %s", subject, suggestion->node);
}

const char *suggestion_words(struct arena *arena, const struct suggestion *suggestion, size_t pods)
{
    const char *text = "";
    unsigned told = 0;

    for (size_t i = 0; i < suggestion->change_count; i++) {
        const struct change *change = &suggestion->changes[i];

        if (!change->node) {
            text = joined(arena, text, " and ", change_words(arena, change));
        } else if (!(told & BIT(change->kind))) {
            text = joined(arena, text, " and ", node_change_words(arena, suggestion, change));
            told |= BIT(change->kind);
        }
    }
    return arena_printf(arena, "%s, and %s", text, outcome_words(arena, suggestion, pods));
}

const char *preemption_words(struct arena *arena, const struct expected_preemption *preemption)
{
    const char *victims = list_words(arena, preemption->victims);

    return preemption->is_under_way
               ? arena_printf(arena, "is nominated to %s, and starts there once %s %s ended",
                              preemption->node, victims,
                              preemption->victims.count == 1 ? "has" : "have")
               : arena_printf(arena, "will preempt %s on %s", victims, preemption->node);
}
