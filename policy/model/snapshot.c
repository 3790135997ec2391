#include "policy/model/snapshot.h"

size_t snapshot_namespace_index(const struct snapshot *cluster, const char *name)
{
    size_t low = 0;
    size_t high = cluster->namespace_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (strcmp(cluster->namespaces[middle].object->name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const struct namespace_object *snapshot_namespace(const struct snapshot *cluster, const char *name)
{
    size_t index = snapshot_namespace_index(cluster, name);

    return index < cluster->namespace_count &&
                   same_text(cluster->namespaces[index].object->name, name)
               ? cluster->namespaces[index].object
               : NULL;
}

const struct pod_traits *peer_next(struct peer_cursor *cursor)
{
    const struct background *background = &cursor->node->background;

    while (cursor->info) {
        const struct pod_info *info = cursor->info;

        cursor->info = info->next;
        if (info->state != BINDING_NOMINATED && info->request != cursor->self) {
            return info->request->traits;
        }
    }
    return cursor->background_index < background->count
               ? background->traits[cursor->background_index++]
               : NULL;
}

const struct pod_traits *sibling_next(struct peer_cursor *cursor)
{
    if (cursor->self->gpu_count > 0) {
        cursor->background_index = cursor->node->background.count;
    }
    const struct pod_traits *peer = peer_next(cursor);

    while (peer && (peer->workload.id != cursor->self->workload || peer->terminating)) {
        peer = peer_next(cursor);
    }
    return peer;
}
