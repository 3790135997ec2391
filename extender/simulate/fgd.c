/* Fragmentation gradient descent (Weng et al., USENIX ATC 2023). For a shape that does not fit on
 * a node, all the node's free GPUs are fragments. The node's fragmentation is the mean of that over
 * the shapes, by their share of the pods, and a pod goes where it grows least. */
#include "policy/model/quantity.h"
#include "run.h"

enum {
    MEMO_ROWS = 256,
};

/* Growths are rounded to this many GPUs, so that the order of a sum breaks no tie. */
static const double resolution = 1e-9;

struct memo_cell {
    uint32_t version; /* of the site; 0 if empty */
    double growth;
};

/* Few nodes change between two pods of one size, so most growths are known. */
struct memo_row {
    struct pod_request request; /* a copy: a job lasts only for its arrival */
    struct memo_cell *cells;    /* one for each site; NULL in an unused row */
};

struct fgd {
    double *popularity; /* of each shape; they add up to 1 */
    bool *suits;        /* for each site and shape */
    struct memo_row rows[MEMO_ROWS];
    size_t rows_taken;
};

static void weigh_by_pods(const struct testbed *testbed, double *popularity)
{
    double pods = 0;

    for (size_t i = 0; i < testbed->shapes.count; i++) {
        const struct weighted_shape *item = &testbed->shapes.items[i];

        popularity[i] =
            item->weight / request_gpus(testbed->cluster, item->shape.resource, item->shape.units);
        pods += popularity[i];
    }
    for (size_t i = 0; i < testbed->shapes.count; i++) {
        popularity[i] /= pods;
    }
}

void fgd_start(struct run *run)
{
    const struct weighted_shapes *shapes = &run->testbed->shapes;
    struct fgd *fgd = ARENA_NEW(&run->arena, struct fgd, 1);

    fgd->popularity = ARENA_NEW(&run->arena, double, shapes->count);
    fgd->suits = ARENA_NEW(&run->arena, bool, run->node_count * shapes->count);
    weigh_by_pods(run->testbed, fgd->popularity);
    for (size_t i = 0; i < shapes->count; i++) {
        struct shape shape = shapes->items[i].shape;

        shape.accept = (int16_t)(run->policy->pins_modes ? shape.accept : MODES_ALL);
        for (size_t target = 0; target < run->node_count; target++) {
            fgd->suits[target * shapes->count + i] =
                shape_suits_node(&shape, run->nodes[target].node);
        }
    }
    run->fgd = fgd;
}

/* Of one pool, once the node also holds `extra`. */
static double fragments(const struct run *run, size_t target, const struct pool *pool,
                        const struct pod_request *extra)
{
    const struct weighted_shapes *shapes = &run->testbed->shapes;
    const struct node_info *node = run->nodes[target].node;
    const struct gpu_request *gpu = gpu_request_for(extra, pool->resource);
    const bool *suits = &run->fgd->suits[target * shapes->count];
    int64_t cpu = max64(node->cpu_milli - node->cpu_used - extra->cpu_milli, 0);
    int64_t memory = max64(node->memory_bytes - node->memory_used - extra->memory_bytes, 0);
    int32_t units = pool_free(pool) - (gpu ? gpu->units : 0);
    double unfit = 1;

    for (size_t i = 0; units > 0 && i < shapes->count; i++) {
        const struct shape *shape = &shapes->items[i].shape;

        if (suits[i] && shape->units <= units && shape->cpu_milli <= cpu &&
            shape->memory_bytes <= memory && same_text(shape->resource, pool->resource)) {
            unfit -= run->fgd->popularity[i];
        }
    }
    return unfit * units * pool->unit_share;
}

static double growth_on(const struct run *run, size_t target, const struct pod_request *request)
{
    static const struct pod_request nothing;
    const struct node_info *node = run->nodes[target].node;
    double growth = 0;

    for (size_t i = 0; i < node->pool_count; i++) {
        growth += fragments(run, target, &node->pools[i], request) -
                  fragments(run, target, &node->pools[i], &nothing);
    }
    return round(growth / resolution);
}

static bool is_same_size(const struct pod_request *a, const struct pod_request *b)
{
    bool same = a->cpu_milli == b->cpu_milli && a->memory_bytes == b->memory_bytes &&
                a->gpu_count == b->gpu_count;

    for (size_t i = 0; same && i < a->gpu_count; i++) {
        same = a->gpus[i].units == b->gpus[i].units &&
               same_text(a->gpus[i].resource, b->gpus[i].resource);
    }
    return same;
}

/* A new size takes over the oldest row. */
static struct memo_cell *memo_for(struct run *run, const struct pod_request *request)
{
    struct fgd *fgd = run->fgd;

    for (size_t i = 0; i < MEMO_ROWS && fgd->rows[i].cells; i++) {
        if (is_same_size(&fgd->rows[i].request, request)) {
            return fgd->rows[i].cells;
        }
    }
    struct memo_row *row = &fgd->rows[fgd->rows_taken++ % MEMO_ROWS];
    row->request = *request;
    if (row->cells) {
        memset(row->cells, 0, run->node_count * sizeof *row->cells);
    } else {
        row->cells = ARENA_NEW(&run->arena, struct memo_cell, run->node_count);
    }
    return row->cells;
}

void fgd_score(struct run *run, const struct job *job)
{
    struct memo_cell *memo = memo_for(run, &job->request);

    for (size_t i = 0; i < run->choice_count; i++) {
        struct choice *choice = &run->choices[i];
        size_t target = (size_t)(choice->target - run->nodes);

        if (memo[target].version != choice->target->version) {
            memo[target].version = choice->target->version;
            memo[target].growth = growth_on(run, target, &job->request);
        }
        choice->score = -memo[target].growth;
    }
}
