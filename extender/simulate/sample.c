#include "simulate/sample.h"

#include <math.h>

#include "policy/model/memory.h"
#include "run.h"

/* A node or a pod. Those of one kind are sorted so that an even choice among them is a fair one. */
struct member {
    uint64_t kind;
    double order;
    const char *name;
    const void *item;
};

static int compare_members(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;

    if (a->kind != b->kind) {
        return a->kind < b->kind ? -1 : 1;
    }
    return a->order != b->order ? (a->order > b->order) - (a->order < b->order)
                                : strcmp(a->name, b->name);
}

/* Moves the chosen to the front, and returns how many. With `keeps_each_kind`, every kind is
 * rounded on its own. Otherwise many small kinds add up to their share. */
static size_t choose(struct member *members, size_t count, double share, bool keeps_each_kind)
{
    size_t chosen = 0;

    qsort(members, count, sizeof *members, compare_members);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && (!keeps_each_kind || members[end].kind == members[first].kind)) {
            end++;
        }
        size_t size = end - first;
        size_t wanted = (size_t)max64(llround((double)size * share), keeps_each_kind);

        for (size_t i = 0; i < wanted; i++) {
            members[chosen++] = members[first + (2 * i + 1) * size / (2 * wanted)];
        }
    }
    return chosen;
}

static uint64_t fold_number(uint64_t hash, int64_t number)
{
    return fold_text(hash + (uint64_t)number, "");
}

static uint64_t kind_of_node(const struct node_info *node, struct weighted_shapes shapes)
{
    uint64_t kind = fold_text(FOLD_SEED, node->model);

    kind = fold_number(kind, node->is_in_service);
    kind = fold_number(kind, (node->cpu_milli + 500) / 1000);
    for (size_t i = 0; i < node->pool_count; i++) {
        kind = fold_text(kind, node->pools[i].resource);
        kind =
            fold_number(kind, (int64_t)node->pools[i].capacity * MODE_COUNT + node->pools[i].mode);
    }
    for (size_t i = 0; i < shapes.count; i++) {
        kind =
            fold_number(kind, constraints_allow(shapes.items[i].shape.constraints, node->object));
    }
    return kind;
}

static uint64_t kind_of_pod(const struct pod_request *request)
{
    uint64_t kind = fold_text(FOLD_SEED, request->constraints ? request->constraints->text : "");

    kind = fold_text(kind, request->gpu_count > 0 ? request->gpus[0].resource : "");
    kind = fold_number(kind, request->gpu_count > 0 ? request->gpus[0].units : 0);
    return fold_number(fold_number(kind, request->accept), request->cpu_milli);
}

static void add_nodes(struct store *store, const struct workload *workload, double share)
{
    const struct snapshot *cluster = workload->cluster;
    const struct weighted_shapes shapes = workload_shapes(workload);
    struct member *members = NEW(struct member, cluster->positions);
    size_t count = 0;

    FOR_EACH_NODE(node, cluster) {
        /* By their use, and among equals by zone. */
        double zone = (double)(fold_text(FOLD_SEED, node->zone ? node->zone : "") % 1000) / 1e6;

        members[count++] = (struct member){kind_of_node(node, shapes), node_free_cards(node) + zone,
                                           node->object->name, node};
    }
    count = choose(members, count, share, true);
    for (size_t i = 0; i < count; i++) {
        const struct node_info *node = members[i].item;

        store_put_node(store, node->object);
        FOR_EACH_POD(info, node->pods) {
            store_put_pod(store, info->pod);
        }
    }
    free(members);
    free(shapes.items);
}

static void add_waiting_pods(struct store *store, const struct snapshot *cluster, double share)
{
    struct member *members = NEW(struct member, cluster->waiting.count + 1);
    size_t count = 0;

    FOR_EACH_POD(info, cluster->waiting) {
        members[count++] = (struct member){kind_of_pod(info->request), (double)info->pod->created,
                                           info->pod->uid, info->pod};
    }
    count = choose(members, count, share, false);
    for (size_t i = 0; i < count; i++) {
        store_put_pod(store, members[i].item);
    }
    free(members);
}

const struct snapshot *sample_cluster(const struct workload *workload)
{
    const struct snapshot *cluster = workload->cluster;
    const double share = SAMPLE_NODES / (double)snapshot_node_count(cluster);
    struct store *store = store_like(cluster, snapshot_config(cluster));

    add_nodes(store, workload, share);
    add_waiting_pods(store, cluster, share);

    struct snapshot *sample = (struct snapshot *)store_snapshot(store);

    sample->now = cluster->now;
    store_free(store);
    return sample;
}

static int by_order(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;

    return (a->order > b->order) - (a->order < b->order);
}

bool sample_workload(struct workload *sample, const struct workload *whole, double share,
                     struct error *error)
{
    struct member *members = NEW(struct member, whole->count + 1);
    bool added = true;

    for (size_t i = 0; i < whole->count; i++) {
        const struct job *job = &whole->jobs[i];

        members[i] = (struct member){kind_of_pod(&job->request), (double)i, "", job};
    }
    size_t count = choose(members, whole->count, share, false);

    qsort(members, count, sizeof *members, by_order);
    for (size_t i = 0; added && i < count; i++) {
        const struct job *job = members[i].item;

        added = workload_add(sample, job->pod, job->arrival, job->end, error);
    }
    free(members);
    return added;
}
