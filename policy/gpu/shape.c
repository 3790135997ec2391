#include "policy/gpu/shape.h"

/* The pod expected to fill a node takes this much of the CPU and memory that daemons leave. */
static const double filling_share = 0.9;

/* In bytes. A shape's are matched against every node while the webhooks wait, so other pods would
 * pay for longer ones. Such a shape suits no node. */
static const size_t longest_constraints = 4096;

/* The constraints of expected pods. They tolerate any taint, since a taint only says whom a node is
 * for. But they cannot use a node that is out of service. */
static const struct constraints any_working_node = {.text = "expected"};

static struct gpu_request gpu_request_of(const struct shape *shape)
{
    const int64_t in_container = shape->is_claimed ? 1 : min64(shape->units, INT16_MAX);

    return (struct gpu_request){shape->resource, shape->units, (int16_t)in_container,
                                .is_claimed = shape->is_claimed};
}

struct pod_request shape_request(const struct shape *shape)
{
    return (struct pod_request){
        .cpu_milli = shape->cpu_milli,
        .memory_bytes = shape->memory_bytes,
        .gpu_memory = shape->gpu_memory,
        .constraints = shape->constraints,
        .accept = (mode_set)shape->accept,
        .gpu_count = 1,
        .gpus = {gpu_request_of(shape)},
    };
}

struct shape shape_of(const struct pod_request *request)
{
    return (struct shape){
        .resource = request->gpus[0].resource,
        .constraints = request->constraints,
        .cpu_milli = request->cpu_milli,
        .memory_bytes = request->memory_bytes,
        .gpu_memory = request->gpu_memory,
        .units = request->gpus[0].units,
        .accept = request->accept,
        .is_claimed = request->gpus[0].is_claimed,
    };
}

int shape_compare(const struct shape *a, const struct shape *b)
{
    const int64_t numbers[][2] = {
        {a->units, b->units},           {a->cpu_milli, b->cpu_milli},
        {a->accept, b->accept},         {a->memory_bytes, b->memory_bytes},
        {a->gpu_memory, b->gpu_memory}, {a->is_claimed, b->is_claimed},
    };

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (numbers[i][0] != numbers[i][1]) {
            return numbers[i][0] < numbers[i][1] ? -1 : 1;
        }
    }
    int order = strcmp(a->resource, b->resource);
    return order != 0 ? order
                      : strcmp(a->constraints ? a->constraints->text : "",
                               b->constraints ? b->constraints->text : "");
}

enum refusal filter_pool(const struct pool *pool, mode_set accept, int64_t gpu_memory)
{
    if (pool->phantom) {
        return REFUSAL_PHANTOM_DEVICES;
    }
    if (pool->mode == MODE_UNKNOWN) {
        return accept == MODES_ALL && gpu_memory == 0 ? REFUSAL_NONE : REFUSAL_MODE_UNKNOWN;
    }
    if (!(accept & MODE_BIT(pool->mode))) {
        return (enum refusal)(REFUSAL_MODE_WHOLE + pool->mode);
    }
    if (gpu_memory > pool_usable_memory(pool)) {
        return pool->device_memory == 0 ? REFUSAL_MEMORY_UNKNOWN : REFUSAL_DEVICE_TOO_SMALL;
    }
    return REFUSAL_NONE;
}

static bool is_admissible(const struct shape *shape, const struct node_info *node)
{
    if (shape->constraints == &any_working_node) {
        return node->is_in_service;
    }
    return !(shape->constraints && shape->constraints->text_bytes > longest_constraints) &&
           constraints_allow(shape->constraints, node->object);
}

bool shape_suits_node(const struct shape *shape, const struct node_info *node)
{
    const struct gpu_request gpu = gpu_request_of(shape);
    const struct pool *pool = node_pool_for(node, &gpu);
    const struct load usable = node_usable(node);

    return pool && shape->units <= pool->allocatable && shape->cpu_milli <= usable.cpu_milli &&
           shape->memory_bytes <= usable.memory_bytes &&
           (gpu.container_units == 1 || !pool_is_shared(pool)) &&
           filter_pool(pool, (mode_set)shape->accept, shape->gpu_memory) == REFUSAL_NONE &&
           is_admissible(shape, node);
}

/* Keeps the leading bits, so that nodes of one type agree in spite of small differences. */
static int64_t round_down(double amount)
{
    const int64_t precision = 32;
    int64_t step = 1;

    while (amount / (double)step >= (double)precision) {
        step *= 2;
    }
    return (int64_t)(amount / (double)step) * step;
}

/* Someone bought each node for a pod that needs it. Without that guess, the few largest nodes are
 * broken up before the rare pod that only they can hold is ever seen. */
size_t shapes_expected(const struct node_info *node, const struct pool *pool,
                       struct shape shapes[MAX_EXPECTED_SHAPES])
{
    const int32_t largest_usual_size = 8;
    struct shape shape = {.resource = pool->resource,
                          .constraints = &any_working_node,
                          .accept = MODE_BIT(pool->mode),
                          .is_claimed = pool->takes_only_claims};
    size_t count = 0;

    if (pool->phantom || pool->allocatable == 0 ||
        (pool->mode != MODE_WHOLE && pool->mode != MODE_MIG)) {
        return 0;
    }
    for (shape.units = 1; shape.units <= pool->allocatable && shape.units <= largest_usual_size;
         shape.units *= 2) {
        shapes[count++] = shape;
    }
    shape.units = pool->allocatable;
    shape.cpu_milli = round_down((double)node_usable(node).cpu_milli * filling_share);
    shape.memory_bytes = round_down((double)node_usable(node).memory_bytes * filling_share);
    shapes[count++] = shape;
    return count;
}
