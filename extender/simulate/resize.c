#include "simulate/resize.h"

#include "decode/decode.h"
#include "policy/gpu/foreign.h"
#include "policy/model/memory.h"
#include "policy/plan/new_nodes.h"
#include "run.h"

struct resized {
    const struct snapshot *cluster;
    struct store *store;
    struct arena arena;
    bool *is_removed; /* by position */
    size_t added;
};

static bool is_left_out(const struct node_info *node)
{
    return foreign_system_of(node) == FOREIGN_HAMI;
}

size_t count_nodes_left_out(const struct snapshot *cluster)
{
    size_t count = 0;

    FOR_EACH_NODE(node, cluster) {
        count += is_left_out(node);
    }
    return count;
}

static bool has_cards_to_simulate(const struct snapshot *cluster, struct error *error)
{
    FOR_EACH_NODE(node, cluster) {
        if (node->pool_count > 0 && !is_left_out(node)) {
            return true;
        }
    }
    return count_nodes_left_out(cluster) == 0 ||
           FAIL(error, "HAMi shares all the cards, and only it can tell what fits on them");
}

static void add_node(struct resized *resized, const struct node_info *model)
{
    struct arena *arena = &resized->arena;
    const char *name = arena_printf(arena, "%s+%zu", model->object->name, ++resized->added);
    const struct node *node = node_replicate(node_like(arena, model->object, name));

    store_put_node(resized->store, node);
    node_release(node);
    FOR_EACH_POD(info, model->pods) {
        if (info->request->is_daemon) {
            const struct pod *named = pod_replicate(
                info->pod, arena_printf(arena, "%s+%zu", info->pod->uid, resized->added));
            const struct pod *daemon = pod_replicate_since(named, name, info->pod->started);

            store_put_pod(resized->store, daemon);
            pod_release(daemon);
            pod_release(named);
        }
    }
}

/* NULL if none like it is left. */
static const struct node_info *choose_to_remove(const struct resized *resized,
                                                const struct node_info *model)
{
    const struct node_info *emptiest = NULL;

    if (!resized->is_removed[model->position]) {
        return model;
    }
    FOR_EACH_NODE(node, resized->cluster) {
        if (!resized->is_removed[node->position] && nodes_are_alike(model, node) &&
            (!emptiest || node_free_cards(node) > node_free_cards(emptiest))) {
            emptiest = node;
        }
    }
    return emptiest;
}

static bool resize(struct resized *resized, const struct resizing *resizing, struct error *error)
{
    const struct node_info *model = snapshot_find_node(resized->cluster, resizing->model);

    if (!model) {
        return FAIL(error, "there is no node %s", resizing->model);
    }
    if (resizing->adds && model->has_devices) {
        return FAIL(error, "cannot add nodes like %s, whose GPUs come through DRA",
                    resizing->model);
    }
    if (is_left_out(model)) {
        return FAIL(error, "cannot simulate nodes like %s, whose cards HAMi shares",
                    resizing->model);
    }
    for (size_t i = 0; i < resizing->count; i++) {
        const struct node_info *node = resizing->adds ? model : choose_to_remove(resized, model);

        if (!node) {
            return FAIL(error, "cannot remove %zu nodes like %s: there are only %zu",
                        resizing->count, resizing->model, i);
        }
        if (resizing->adds) {
            add_node(resized, model);
        } else {
            resized->is_removed[node->position] = true;
        }
    }
    return true;
}

static void copy_node(const struct resized *resized, const struct node_info *node)
{
    const bool stays = !resized->is_removed[node->position];

    if (stays) {
        store_put_node(resized->store, node->object);
    }
    FOR_EACH_POD(info, node->pods) {
        if (stays) {
            store_put_pod(resized->store, info->pod);
        } else if (!info->request->is_daemon && !info->pod->terminating) {
            const struct pod *pod = pod_replicate_since(info->pod, NULL, info->pod->created);

            store_put_pod(resized->store, pod);
            pod_release(pod);
        }
    }
}

static const struct snapshot *finish(const struct resized *resized)
{
    FOR_EACH_NODE(node, resized->cluster) {
        if (!is_left_out(node)) {
            copy_node(resized, node);
        }
    }
    FOR_EACH_POD(info, resized->cluster->waiting) {
        if (foreign_system_asked_by(info->pod) != FOREIGN_HAMI) {
            store_put_pod(resized->store, info->pod);
        }
    }
    struct snapshot *snapshot = (struct snapshot *)store_snapshot(resized->store);

    snapshot->now = resized->cluster->now;
    snapshot->read_kinds = resized->cluster->read_kinds;
    return snapshot;
}

const struct snapshot *resize_cluster(const struct snapshot *cluster,
                                      const struct resizing *resizings, size_t count,
                                      struct error *error)
{
    struct resized resized = {cluster, store_like(cluster, snapshot_config(cluster)),
                              .is_removed = NEW(bool, cluster->positions + 1)};
    bool done = has_cards_to_simulate(cluster, error);

    for (size_t i = 0; done && i < count; i++) {
        done = resize(&resized, &resizings[i], error);
    }
    const struct snapshot *snapshot = done ? finish(&resized) : NULL;

    store_free(resized.store);
    arena_free(&resized.arena);
    free(resized.is_removed);
    return snapshot;
}
