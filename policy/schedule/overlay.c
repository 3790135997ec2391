#include "policy/schedule/overlay.h"

#include "policy/gpu/read.h"
#include "policy/model/memory.h"

void overlay_init(struct overlay *overlay, const struct snapshot *base)
{
    *overlay = (struct overlay){*base, base, *base->mix};
    overlay->snapshot.mix = &overlay->mix;
    overlay->snapshot.nodes = NEW(const struct node_info *, base->positions);
    for (size_t i = 0; i < base->positions; i++) {
        overlay->snapshot.nodes[i] = base->nodes[i];
    }
}

/* NULL while the node is the base's. */
static struct node_info *own_node(const struct overlay *overlay, size_t position)
{
    const struct node_info *node = overlay->snapshot.nodes[position];

    return node == overlay->base->nodes[position] ? NULL : (struct node_info *)node;
}

void overlay_free(struct overlay *overlay)
{
    for (size_t i = 0; i < overlay->snapshot.positions; i++) {
        node_free(own_node(overlay, i));
    }
    free((void *)overlay->snapshot.nodes);
}

/* Takes the node out of the cluster's totals, and returns a copy to change. */
static struct node_info *take_out(struct overlay *overlay, uint32_t position)
{
    const struct node_info *node = overlay->snapshot.nodes[position];
    struct node_info *own = own_node(overlay, position);

    mix_count_node(&overlay->mix, overlay->mix.occupied, node, -1);
    snapshot_count_node(&overlay->snapshot, node, -1);
    return own ? own : node_copy(node);
}

static void put_back(struct overlay *overlay, const struct node_info *node)
{
    overlay->snapshot.nodes[node->position] = node;
    snapshot_count_node(&overlay->snapshot, node, +1);
    mix_count_node(&overlay->mix, overlay->mix.occupied, node, +1);
    mix_reprice(&overlay->mix);
}

void overlay_add_pod(struct overlay *overlay, uint32_t position, const struct pod_info *info)
{
    struct node_info *node = take_out(overlay, position);

    node_add_pod(node, info);
    put_back(overlay, node);
}

void overlay_remove_pod(struct overlay *overlay, uint32_t position, const struct pod_info *info)
{
    struct node_info *node = take_out(overlay, position);

    node_remove_pod(node, info);
    put_back(overlay, node);
}

void overlay_set_object(struct overlay *overlay, uint32_t position, const struct node *object)
{
    struct node_info *before = take_out(overlay, position);
    struct node_info *node = node_read(object, overlay->base->settings, overlay->base->plugins);

    node_inherit(node, before);
    node_free(before);
    mix_match_node(&overlay->mix, node);
    put_back(overlay, node);
}
