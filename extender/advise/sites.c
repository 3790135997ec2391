/* The order in which nodes are tried for a new layout or for other sharing. */
#include "mig_node.h"
#include "planner.h"

/* Switching MIG on resets a card and takes it from the whole ones, so that comes later. */
static int compare_sites(const void *left, const void *right)
{
    const struct site *a = left;
    const struct site *b = right;

    if (a->is_partitioned != b->is_partitioned) {
        return a->is_partitioned ? -1 : 1;
    }
    if (a->unowned_pods != b->unowned_pods) {
        return a->unowned_pods < b->unowned_pods ? -1 : 1;
    }
    if (a->loss != b->loss) {
        return a->loss < b->loss ? -1 : 1;
    }
    if (a->gpu_pods != b->gpu_pods) {
        return a->gpu_pods < b->gpu_pods ? -1 : 1;
    }
    return compare_node_sizes(a->node, b->node);
}

static struct site site_of(struct planner *planner, struct node_entry *node)
{
    struct site site = {node, .is_partitioned = mig_node_is_partitioned(&node->node)};

    for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next) {
        if (tenant->demand->gpu_count > 0) {
            const struct pod *pod = pod_entry_of(tenant)->pod;
            struct eviction_context context = context_for(planner, pod, INT32_MAX);
            struct eviction eviction = eviction_of(&context, pod);

            site.gpu_pods++;
            site.unowned_pods += !pod->owner_kind;
            site.loss += eviction_loss(&eviction);
        }
    }
    return site;
}

const struct site *list_sites(struct planner *planner)
{
    struct site *sites = ARENA_NEW(&planner->advice->arena, struct site, planner->node_count);

    if (!sites) {
        planner->out_of_memory = true;
        return NULL;
    }
    for (size_t i = 0; i < planner->node_count; i++) {
        sites[i] = site_of(planner, planner->nodes[i]);
    }
    qsort(sites, planner->node_count, sizeof *sites, compare_sites);
    return sites;
}
