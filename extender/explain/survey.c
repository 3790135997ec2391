/* Every node's verdict and the best few, by the webhooks' own filter and ranking. Nodes are taken
 * in batches, between which the lock may be let go. */
#include "inquiry.h"

enum {
    BATCH_NODES = 32,
};

static bool list_nodes(struct inquiry *inquiry)
{
    struct explanation *result = inquiry->result;
    size_t room = HASH_COUNT(inquiry->store->nodes);
    const struct node_entry *entry = store_next_node(inquiry->store->nodes);

    inquiry->verdicts = ARENA_NEW(&result->arena, struct node_verdict, room + 1);
    while (inquiry->verdicts && entry && result->node_count < room) {
        if (!inquiry->nodes ||
            selector_matches(inquiry->nodes, &entry->node.object->labels, entry->name)) {
            inquiry->verdicts[result->node_count++].node = words(&result->arena, "%s", entry->name);
        }
        entry = store_next_node(entry->hh.next);
    }
    return inquiry_pause(inquiry);
}

static void add_candidate(struct inquiry *inquiry, struct decision *decision, const char *name)
{
    const struct node *site = site_of(inquiry, name);

    if (site) {
        decision->candidates[decision->count++] =
            (struct candidate){.name = site->object->name, .node = site};
    }
}

/* The mix as it would be with the pod off its node. */
static void copy_mix(struct inquiry *inquiry, struct mix *mix)
{
    const struct pod_entry *entry = store_find_pod(inquiry->store, inquiry->pod->uid);
    *mix = *store_mix(inquiry->store);
    const struct node *site = entry && entry->home ? site_of(inquiry, entry->home->name) : NULL;

    if (site) {
        mix_count_node(mix, mix->occupied, &entry->home->node, -1);
        mix_count_node(mix, mix->occupied, site, +1);
        mix_reprice(mix);
    }
}

/* The best so far run again with each batch. A score depends only on the node and the very best, so
 * the last round gives the scores of a single ranking. */
static void rank_batch(struct inquiry *inquiry, struct decision *fitting)
{
    const struct settings *settings = &inquiry->store->config->settings;
    struct explanation *result = inquiry->result;
    struct mix mix;

    if (fitting->count == 0 || (inquiry->demand.has_claims && inquiry->demand.gpu_count == 0)) {
        return;
    }
    copy_mix(inquiry, &mix);
    for (size_t i = 0; i < result->best_count; i++) {
        add_candidate(inquiry, fitting, result->best[i].name);
    }
    rank_candidates(settings, &mix, &inquiry->demand, fitting->candidates, fitting->count);
    result->best_count = best_candidates(settings, &mix, &inquiry->demand, fitting, result->best,
                                         EXPLAIN_BEST_NODES);
}

/* A node that has gone is left without a detail. */
static void survey_batch(struct inquiry *inquiry, struct node_verdict *verdicts, size_t count)
{
    struct candidate offered[BATCH_NODES];
    struct candidate passed[BATCH_NODES + EXPLAIN_BEST_NODES];
    struct decision batch = {&inquiry->scratch, inquiry->pod, offered, .count = count};
    struct decision fitting = {.candidates = passed};

    /* First, since it may mark the nodes that are then copied. */
    store_mix(inquiry->store);
    for (size_t i = 0; i < count; i++) {
        const char *name = verdicts[i].node;
        offered[i] = (struct candidate){.name = name, .node = site_of(inquiry, name)};
    }
    inquiry->failed |= !judge_candidates(inquiry->store, &inquiry->demand, &batch);
    for (size_t i = 0; i < count; i++) {
        if (!offered[i].node) {
            continue;
        }
        verdicts[i].refusal = offered[i].refusal;
        site_judge(inquiry, offered[i].node, &verdicts[i]);
        if (verdicts[i].obstacles == 0) {
            passed[fitting.count++] = offered[i];
        }
    }
    inquiry->result->fitting += fitting.count;
    rank_batch(inquiry, &fitting);
}

static void drop_vanished(struct inquiry *inquiry)
{
    size_t kept = 0;

    for (size_t i = 0; i < inquiry->result->node_count; i++) {
        if (inquiry->verdicts[i].detail) {
            inquiry->verdicts[kept++] = inquiry->verdicts[i];
        }
    }
    inquiry->result->node_count = kept;
}

bool survey_nodes(struct inquiry *inquiry)
{
    if (!list_nodes(inquiry)) {
        return false;
    }
    for (size_t done = 0; done < inquiry->result->node_count; done += BATCH_NODES) {
        size_t left = inquiry->result->node_count - done;

        survey_batch(inquiry, &inquiry->verdicts[done], left < BATCH_NODES ? left : BATCH_NODES);
        if (!inquiry_pause(inquiry)) {
            return false;
        }
    }
    drop_vanished(inquiry);
    return true;
}
