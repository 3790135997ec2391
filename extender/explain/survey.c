/* Every node's verdict and the best few, by the webhooks' own filter and ranking. Nodes are judged
 * in batches, between which the lock may be let go. */
#include "inquiry.h"
#include "policy/schedule/rejections.h"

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

/* The mix as it would be with the pod off its node. */
static void copy_mix(struct inquiry *inquiry, struct mix *mix)
{
    const struct pod_entry *entry = store_find_pod(inquiry->store, inquiry->pod->uid);
    *mix = *store_mix(inquiry->store);
    const struct node_info *site =
        entry && entry->home ? site_of(inquiry, entry->home->name) : NULL;

    if (site) {
        mix_count_node(mix, mix->occupied, &entry->home->node, -1);
        mix_count_node(mix, mix->occupied, site, +1);
        mix_reprice(mix);
    }
}

static void note_rejecting(struct explanation *result, const struct ranking *ranking)
{
    struct arena *arena = &result->arena;

    for (size_t i = 0; i < ranking->count && result->rejecting_count < EXPLAIN_BEST_NODES; i++) {
        const struct candidate *candidate = &ranking->candidates[i];
        const struct rejection_streak streak =
            rejections_of_like_pods(candidate->node, ranking->request, ranking->cluster->now);

        if (streak.latest) {
            const char *message = streak.latest->rejection_message;

            result->rejecting[result->rejecting_count++] = (struct rejecting_node){
                .node = words(arena, "%s", candidate->name),
                .reason = words(arena, "%s", streak.latest->rejection_reason),
                .message = words(arena, "%s", message ? message : ""),
                .pods = streak.count,
            };
        }
    }
}

/* Preferences are scored against the best and the worst node, so this takes all at once. */
static void rank_fitting(struct inquiry *inquiry)
{
    struct explanation *result = inquiry->result;
    const struct pod_entry *entry = store_find_pod(inquiry->store, inquiry->pod->uid);
    struct ranking ranking =
        ranking_for(inquiry->store, inquiry->pod, entry ? &entry->request : &inquiry->request);
    struct mix mix;

    copy_mix(inquiry, &mix);
    ranking.mix = &mix;
    ranking.candidates = ARENA_NEW(&inquiry->scratch, struct candidate, result->fitting);
    for (size_t i = 0; ranking.candidates && i < result->node_count; i++) {
        const char *name = inquiry->verdicts[i].node;
        const struct node_info *site =
            inquiry->verdicts[i].obstacles ? NULL : site_of(inquiry, name);

        if (site) {
            ranking.candidates[ranking.count++] = (struct candidate){.name = name, .node = site};
        }
    }
    if (!rank_candidates(&ranking)) {
        inquiry->failed = true;
        return;
    }
    result->best_count = best_candidates(&ranking, result->best, EXPLAIN_BEST_NODES);
    result->has_unread_preferences = ranking.has_unread_preferences;
    note_rejecting(result, &ranking);
}

/* A node that has gone is left without a detail. */
static void survey_batch(struct inquiry *inquiry, struct node_verdict *verdicts, size_t count)
{
    struct candidate offered[BATCH_NODES];
    struct decision batch = {&inquiry->scratch, inquiry->pod, offered, .count = count};

    /* First, since it may mark the nodes that are then copied. */
    store_mix(inquiry->store);
    for (size_t i = 0; i < count; i++) {
        const char *name = verdicts[i].node;
        offered[i] = (struct candidate){.name = name, .node = site_of(inquiry, name)};
    }
    inquiry->failed |= !judge_candidates(inquiry->store, &inquiry->request, &batch);
    for (size_t i = 0; i < count; i++) {
        if (!offered[i].node) {
            continue;
        }
        verdicts[i].refusal = offered[i].refusal;
        site_judge(inquiry, offered[i].node, &verdicts[i]);
        inquiry->result->fitting += verdicts[i].obstacles == 0;
    }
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

    bool uses_only_claims = inquiry->request.has_claims && inquiry->request.gpu_count == 0;
    if (inquiry->result->fitting > 0 && !uses_only_claims) {
        rank_fitting(inquiry);
    }
    return inquiry_pause(inquiry);
}
