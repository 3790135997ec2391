/* A reading's life, and the memory of its result. */
#include "reading.h"

#include "base/buffer.h"
#include "base/counted.h"
#include "policy/gpu/mig.h"
#include "policy/model/memory.h"

struct owned_measurements {
    struct measurements measurements; /* first, so that a pointer to it is one to the whole */
    struct arena arena;               /* for its texts and its former pods */
};

static void free_figures(struct measurements *measurements)
{
    for (size_t i = 0; i < measurements->positions; i++) {
        free(measurements->nodes[i].devices);
        free(measurements->nodes[i].pods);
    }
    free(measurements->nodes);
    free(measurements->workloads);
    measurements->nodes = NULL;
    measurements->workloads = NULL;
    measurements->former_pods = NULL;
    measurements->positions = measurements->workload_count = 0;
}

static void destroy(void *object)
{
    struct owned_measurements *owned = object;

    free_figures(&owned->measurements);
    arena_free(&owned->arena);
}

struct reading reading_begin(const struct snapshot *snapshot, const struct measurements *previous,
                             int64_t now, int64_t period, bool is_history)
{
    struct owned_measurements *owned = counted_new(sizeof *owned, destroy);
    struct reading reading = {snapshot,
                              previous,
                              is_history,
                              .result = &owned->measurements,
                              .arena = &owned->arena,
                              .notes = NEW(struct device_notes *, snapshot->positions)};

    owned->measurements =
        (struct measurements){now, period, .nodes = NEW(struct measured_node, snapshot->positions),
                              .positions = snapshot->positions};
    FOR_EACH_NODE(node, snapshot) {
        owned->measurements.nodes[node->position].serial = node->serial;
    }
    index_names(&reading);
    return reading;
}

static bool comes_before(const struct measured_device *a, const struct measured_device *b)
{
    return a->card != b->card ? a->card < b->card : a->instance < b->instance;
}

/* Prometheus answers in no order. The pods' bits follow their devices. */
static void sort_devices(struct reading *reading, const struct node_info *node)
{
    struct measured_node *measured = &reading->result->nodes[node->position];
    struct measured_device *devices = measured->devices;
    struct device_notes *notes = reading->notes[node->position];

    for (size_t next = 1; next < measured->device_count; next++) {
        for (size_t i = next; i > 0 && comes_before(&devices[i], &devices[i - 1]); i--) {
            const struct measured_device device = devices[i];
            const struct device_notes note = notes[i];
            const uint64_t both = device_bit(i) | device_bit(i - 1);

            devices[i] = devices[i - 1];
            notes[i] = notes[i - 1];
            devices[i - 1] = device;
            notes[i - 1] = note;
            FOR_EACH_NAMED_POD(pod, reading, node)
            {
                pod->devices ^= __builtin_popcountll(pod->devices & both) == 1 ? both : 0;
            }
        }
    }
}

/* Exporters stop while a node is repartitioned, and a node that is down has none. */
static bool should_have_figures(const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (is_nvidia_resource(node->pools[i].resource) && node->pools[i].allocatable > 0) {
            return node->refusal == REFUSAL_NONE && node_is_ready(node->object);
        }
    }
    return false;
}

/* MIG instances often lack series for their memory, and placement can do without. */
static bool has_figures(const struct measurements *measurements, const struct node_info *node)
{
    const struct measured_node *measured = measured_node_of(measurements, node);

    for (size_t i = 0; measured && i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (pool_is_shared(pool) && !pool->partitioned && pool->allocatable > 0 &&
            measured->complete_pools[i] == 0) {
            return false;
        }
    }
    return measured != NULL;
}

/* Returns one that lacks figures, or NULL. */
static const struct node_info *count_nodes(const struct reading *reading)
{
    struct measurements *result = reading->result;
    const struct node_info *example = NULL;

    FOR_EACH_NODE(node, reading->snapshot) {
        if (has_figures(result, node)) {
            result->measured_nodes++;
        } else if (should_have_figures(node)) {
            result->unmeasured_nodes++;
            example = example ? example : node;
        }
    }
    return example;
}

static void describe_gap(struct buffer *text, const struct reading *reading,
                         const struct node_info *example)
{
    const struct measurements *result = reading->result;

    if (result->measured_nodes == 0 && reading->unknown_node) {
        buffer_puts(text, "dcgm-exporter's series name no node of this cluster, but \"");
        buffer_put_printable(text, reading->unknown_node);
        buffer_puts(text, "\"; set NODE_NAME in the exporter, or give its series a node label");
        return;
    }
    buffer_printf(text, "Prometheus lacks fresh dcgm-exporter series for %zu of %zu GPU nodes, %s ",
                  result->unmeasured_nodes, result->unmeasured_nodes + result->measured_nodes,
                  result->unmeasured_nodes == 1 ? "namely" : "such as");
    buffer_put_printable(text, example->object->name);
}

static const struct measurements *finish(struct reading *reading, const char *problem)
{
    const struct node_info *example = count_nodes(reading);
    struct buffer text = {0};

    if (problem) {
        buffer_put_printable(&text, problem);
    } else if (example) {
        describe_gap(&text, reading, example);
    }
    reading->result->problem = text.data ? arena_strdup(reading->arena, text.data) : NULL;
    buffer_free(&text);
    for (size_t i = 0; i < reading->snapshot->positions; i++) {
        free(reading->notes[i]);
    }
    free((void *)reading->notes);
    free(reading->pods);
    free(reading->first_pods);
    free(reading->node_names.entries);
    free(reading->pod_names.entries);
    return reading->result;
}

const struct measurements *reading_end(struct reading *reading, const char *problem)
{
    FOR_EACH_NODE(node, reading->snapshot) {
        if (measured_node_of(reading->result, node)) {
            sort_devices(reading, node);
            settle_devices(reading, node);
            attribute_to_pods(reading, node);
            reading->result->suspect_nodes += reading->result->nodes[node->position].has_suspects;
        }
    }
    measure_workloads(reading);
    FOR_EACH_NODE(node, reading->snapshot) {
        if (measured_node_of(reading->result, node)) {
            add_up_needs(reading, node);
        }
    }
    return finish(reading, problem);
}

const struct measurements *reading_fail(struct reading *reading, const char *problem)
{
    free_figures(reading->result);
    reading->result->has_failed = true;
    return finish(reading, problem);
}
