#include "policy/plan/new_nodes.h"

#include "policy/gpu/read.h"
#include "policy/model/allocator.h"
#include "policy/model/memory.h"

enum {
    MOST_MODELS = 8,
    MOST_NEW_NODES = 2000,

    /* Machines of one type differ by less than this part of their CPU or memory. */
    SIZE_TOLERANCE = 50,
};

static bool is_about(int64_t a, int64_t b)
{
    return max64(a, b) - min64(a, b) <= a / SIZE_TOLERANCE;
}

bool nodes_are_alike(const struct node_info *a, const struct node_info *b)
{
    bool are_alike = a->pool_count == b->pool_count && same_text(a->model, b->model) &&
                     is_about(a->cpu_milli, b->cpu_milli) &&
                     is_about(a->memory_bytes, b->memory_bytes);

    for (size_t i = 0; are_alike && i < a->pool_count; i++) {
        const struct pool *pool = node_pool(b, a->pools[i].resource);

        are_alike =
            pool && pool->capacity == a->pools[i].capacity && pool->mode == a->pools[i].mode;
    }
    return are_alike;
}

/* Kubernetes and the autoscalers set these for what has become of one node. */
static bool tells_state(const struct taint *taint)
{
    return !taint->key || text_starts_with(taint->key, "node.kubernetes.io/") ||
           text_ends_with(taint->key, "ClusterAutoscaler") ||
           text_starts_with(taint->key, "karpenter.sh/disrupt");
}

const struct node *node_like(struct arena *arena, const struct node *model, const char *name)
{
    struct node *node = ARENA_NEW(arena, struct node, 1);

    *node = *model;
    node->name = name;
    node->cordoned = false;
    node->hold = NULL;
    node->images = (struct images){0};
    node->labels.items = ARENA_NEW(arena, struct label, model->labels.count + 1);
    node->resources = ARENA_NEW(arena, struct resource_supply, model->resource_count + 1);
    node->taints = ARENA_NEW(arena, struct taint, model->taint_count + 1);
    node->taint_count = 0;
    for (size_t i = 0; i < model->labels.count; i++) {
        const struct label *label = &model->labels.items[i];

        node->labels.items[i] =
            (struct label){label->key, same_text(label->key, HOSTNAME_LABEL) ? name : label->value};
    }
    for (size_t i = 0; i < model->resource_count; i++) {
        node->resources[i] = model->resources[i];
        node->resources[i].allocatable = model->resources[i].capacity;
    }
    for (size_t i = 0; i < model->taint_count; i++) {
        if (!tells_state(&model->taints[i])) {
            node->taints[node->taint_count++] = model->taints[i];
        }
    }
    return node;
}

/* A snapshot whose nodes from `first_own` on are its own. Do not move one. */
struct other_cluster {
    struct snapshot snapshot;
    struct mix mix;
    struct arena arena;
    size_t first_own;
};

static void cluster_init(struct other_cluster *cluster, const struct snapshot *base, size_t more)
{
    *cluster = (struct other_cluster){*base, *base->mix, .first_own = base->positions};
    cluster->snapshot.mix = &cluster->mix;
    cluster->snapshot.nodes = NEW(const struct node_info *, base->positions + more);
    for (size_t i = 0; i < base->positions; i++) {
        cluster->snapshot.nodes[i] = base->nodes[i];
    }
}

static void cluster_count(struct other_cluster *cluster, const struct node_info *node, int sign)
{
    snapshot_count_node(&cluster->snapshot, node, sign);
    mix_count_node(&cluster->mix, cluster->mix.occupied, node, sign);
}

static void cluster_free(struct other_cluster *cluster)
{
    for (size_t i = cluster->first_own; i < cluster->snapshot.positions; i++) {
        node_free((struct node_info *)cluster->snapshot.nodes[i]);
    }
    free((void *)cluster->snapshot.nodes);
    arena_free(&cluster->arena);
}

/* No node of the cluster can have its name, which has a space. */
static struct node_info *new_node(struct arena *arena, const struct snapshot *snapshot,
                                  const struct node_info *model, uint32_t position)
{
    const char *name = arena_printf(arena, "new node %u", position);
    struct node_info *node =
        node_read(node_like(arena, model->object, name), snapshot->settings, snapshot->plugins);

    node->position = position;
    node->serial = UINT32_MAX - 1 - position;
    FOR_EACH_POD(info, model->pods) {
        if (info->request->is_daemon) {
            node_add_pod(node, info);
        }
    }
    mix_match_node(snapshot->mix, node);
    return node;
}

static size_t count_unplaced(struct other_cluster *cluster, const struct waiting_pods *waiting)
{
    struct overlay overlay;

    mix_reprice(&cluster->mix);
    overlay_init(&overlay, &cluster->snapshot);
    struct pod_list unplaced = place_pods(&overlay, waiting->nodes, waiting->pods);
    const size_t count = unplaced.count;

    pod_list_free(&unplaced);
    overlay_free(&overlay);
    cluster_free(cluster);
    return count;
}

static size_t count_unplaced_with(const struct waiting_pods *waiting, struct node_addition addition)
{
    struct other_cluster cluster;
    struct snapshot *snapshot = &cluster.snapshot;

    cluster_init(&cluster, waiting->snapshot, addition.count);
    for (size_t i = 0; i < addition.count; i++) {
        const struct node_info *node =
            new_node(&cluster.arena, snapshot, addition.model, (uint32_t)snapshot->positions);

        snapshot->nodes[snapshot->positions++] = node;
        cluster_count(&cluster, node, +1);
    }
    return count_unplaced(&cluster, waiting);
}

/* Each further node is taken to hold as many as those so far, until a trial bears that out. */
static size_t count_nodes_needed(const struct waiting_pods *waiting, const struct node_info *model)
{
    struct node_addition addition = {model, 1};
    size_t before = waiting->pods.count;

    while (addition.count <= MOST_NEW_NODES) {
        const size_t left = count_unplaced_with(waiting, addition);

        if (left == 0 || left >= before) {
            return left == 0 ? addition.count : 0;
        }
        const size_t placed = waiting->pods.count - left;

        addition.count += (left * addition.count + placed - 1) / placed;
        before = left;
    }
    return 0;
}

static bool is_large_enough(const struct node_info *node, const struct pod_request *request)
{
    const struct load usable = node_usable(node);
    const struct pool *pool = request->gpu_count > 0 ? node_pool_for(node, request->gpus) : NULL;

    return usable.cpu_milli >= request->cpu_milli && usable.memory_bytes >= request->memory_bytes &&
           (request->gpu_count == 0 || request->gpus[0].is_claimed ||
            (pool && pool->capacity >= request->gpus[0].units));
}

/* Its new node stands in for the model, which is near enough to choose the models to try. */
static bool could_be_model(struct fit *fit, const struct node_info *model)
{
    struct arena arena = {0};
    struct node_info *node = new_node(&arena, fit->snapshot, model, model->position);
    const bool fits = fit_accepts(fit, node);

    node_free(node);
    arena_free(&arena);
    return fits;
}

/* A new node's devices have the keys of its model's, but are not the ones that a claim has. */
static bool has_allocated_claim(const struct pod_claims *claims)
{
    for (size_t i = 0; claims && i < claims->count; i++) {
        if (claims->items[i].is_allocated) {
            return true;
        }
    }
    return false;
}

static bool is_like_any(const struct node_info *node, const struct node_info *const *others,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (nodes_are_alike(node, others[i])) {
            return true;
        }
    }
    return false;
}

static bool is_smaller(struct node_addition a, struct node_addition b)
{
    const int64_t cards = (int64_t)a.count * a.model->cards - (int64_t)b.count * b.model->cards;

    if (cards != 0) {
        return cards < 0;
    }
    return a.count != b.count ? a.count < b.count : a.model->cpu_milli < b.model->cpu_milli;
}

/* The pod with the most GPUs decides which nodes may do. */
static const struct pod_info *find_largest(struct pod_list pods)
{
    const struct pod_info *largest = pods.items[0];

    FOR_EACH_POD(info, pods) {
        if (info->request->gpus[0].units > largest->request->gpus[0].units) {
            largest = info;
        }
    }
    return largest;
}

struct node_addition find_node_addition(const struct waiting_pods *waiting,
                                        struct device_floor floor)
{
    const struct pod_info *info = find_largest(waiting->pods);
    const struct node_info *models[MOST_MODELS];
    size_t model_count = 0;
    struct node_addition best = {0};

    if (has_allocated_claim(info->request->claims)) {
        return best;
    }
    struct fit fit = fit_begin(waiting->snapshot, info);

    FOR_EACH_NODE(node, waiting->snapshot) {
        if (model_count == MOST_MODELS || is_like_any(node, models, model_count) ||
            !is_large_enough(node, info->request) || !floor_allows(floor, node, info->request) ||
            !constraints_select(info->request->constraints, node->object) ||
            (waiting->nodes && !selector_matches(waiting->nodes, &node->object->labels, NULL)) ||
            !could_be_model(&fit, node)) {
            continue;
        }
        const struct node_addition addition = {node, count_nodes_needed(waiting, node)};

        models[model_count++] = node;
        best = addition.count > 0 && (!best.model || is_smaller(addition, best)) ? addition : best;
    }
    fit_end(&fit);
    return best;
}

static bool is_of_other_workload(const struct pod_info *info, const void *waiting)
{
    return !info->request->is_daemon && !is_placed_peer(info, waiting);
}

size_t count_beyond_cluster(const struct waiting_pods *waiting)
{
    struct other_cluster cluster;

    cluster_init(&cluster, waiting->snapshot, 0);
    cluster.first_own = 0;
    for (size_t i = 0; i < cluster.snapshot.positions; i++) {
        const struct node_info *before = cluster.snapshot.nodes[i];
        struct node_info *node = node_copy(before);

        if (node->object) {
            node_remove_pods(node, is_of_other_workload, waiting);
            cluster_count(&cluster, before, -1);
            cluster_count(&cluster, node, +1);
        }
        cluster.snapshot.nodes[i] = node;
    }
    return count_unplaced(&cluster, waiting);
}
