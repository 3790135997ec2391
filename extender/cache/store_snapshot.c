#include "admitted.h"
#include "decode/decode.h"
#include "store_nodes.h"

struct owned_snapshot {
    struct snapshot snapshot; /* first, so that a pointer to it is one to the whole */
    const struct config *config;
    struct mix mix; /* its shapes borrow from the snapshot's pods and nodes */
};

static void retain_pods(struct pod_list pods)
{
    FOR_EACH_POD(info, pods) {
        counted_retain(info);
    }
}

static void release_pods(struct pod_list *pods)
{
    FOR_EACH_POD(info, *pods) {
        counted_release(info);
    }
    pod_list_free(pods);
}

const struct snapshot *store_snapshot(struct store *store)
{
    struct owned_snapshot *owned = NEW(struct owned_snapshot, 1);
    struct snapshot *snapshot = &owned->snapshot;

    store_update_mix(store);
    *owned = (struct owned_snapshot){store->view, config_retain(store->config), store->shapes.mix};
    snapshot->mix = &owned->mix;
    counted_retain(snapshot->plugins);
    counted_retain(snapshot->measurements);
    snapshot->nodes = NEW(const struct node_info *, snapshot->positions);
    for (size_t i = 0; i < snapshot->positions; i++) {
        snapshot->nodes[i] = store->view.nodes[i];
        node_info_retain(snapshot->nodes[i]);
    }
    snapshot->waiting = pod_list_copy(&store->view.waiting);
    snapshot->admitted = admitted_list(store);
    retain_pods(snapshot->waiting);
    retain_pods(snapshot->admitted);
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++) {
        counted_retain(snapshot->objects[kind]);
    }
    return snapshot;
}

void snapshot_release(const struct snapshot *snapshot)
{
    struct owned_snapshot *owned = (struct owned_snapshot *)snapshot;

    if (!owned) {
        return;
    }
    for (size_t i = 0; i < snapshot->positions; i++) {
        node_info_release(snapshot->nodes[i]);
    }
    for (enum object_kind kind = 0; kind < KIND_COUNT; kind++) {
        counted_release(snapshot->objects[kind]);
    }
    release_pods(&owned->snapshot.waiting);
    release_pods(&owned->snapshot.admitted);
    counted_release(snapshot->plugins);
    counted_release(snapshot->measurements);
    config_release(owned->config);
    free((void *)snapshot->nodes);
    free(owned);
}

const struct config *snapshot_config(const struct snapshot *snapshot)
{
    return ((const struct owned_snapshot *)snapshot)->config;
}
