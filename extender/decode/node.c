#include <stdlib.h>

#include "base/intern.h"
#include "decode/hold.h"
#include "decoder.h"
#include "policy/model/memory.h"
#include "policy/model/quantity.h"

static int64_t amount_of(struct decoder *decoder, const cJSON *list, const char *resource,
                         int64_t fallback)
{
    const cJSON *member = json_get(list, resource);

    return member ? decoder_quantity(decoder, member, list->string) : fallback;
}

static void add_supply(struct decoder *decoder, struct node *node, const char *resource,
                       const cJSON *capacity, const cJSON *allocatable)
{
    int64_t healthy = amount_of(decoder, allocatable, resource, 0);

    node->resources[node->resource_count++] = (struct resource_supply){
        .resource = keep_text(resource),
        .capacity = max64(amount_of(decoder, capacity, resource, 0), healthy),
        .allocatable = healthy,
    };
}

/* Every node lists its sizes of huge pages, and nearly always has none. */
static bool is_supplied(const cJSON *member)
{
    return is_extended_resource(member->string) ||
           (is_scalar_resource(member->string) && !same_text(member->valuestring, "0"));
}

static void decode_supplies(struct decoder *decoder, struct node *node, const cJSON *capacity,
                            const cJSON *allocatable)
{
    size_t most = (size_t)cJSON_GetArraySize(capacity) + (size_t)cJSON_GetArraySize(allocatable);
    const cJSON *member = NULL;

    node->resources = new_items(most, sizeof *node->resources);
    if (!node->resources) {
        return;
    }
    cJSON_ArrayForEach(member, capacity) {
        if (is_supplied(member)) {
            add_supply(decoder, node, member->string, capacity, allocatable);
        }
    }
    cJSON_ArrayForEach(member, allocatable) {
        if (is_supplied(member) && !json_get(capacity, member->string)) {
            add_supply(decoder, node, member->string, capacity, allocatable);
        }
    }
    node_sort_resources(node);
    node->resources = xreallocarray(node->resources, node->resource_count, sizeof *node->resources);
}

static void decode_status(struct decoder *decoder, const cJSON *status, struct node *node)
{
    const cJSON *capacity = json_object(status, "capacity");
    const cJSON *allocatable = json_object(status, "allocatable");

    /* The API server's default. */
    allocatable = allocatable ? allocatable : capacity;
    node->cpu_milli = amount_of(decoder, allocatable, "cpu", 0);
    node->memory_bytes = amount_of(decoder, allocatable, "memory", 0);
    node->ephemeral_bytes = amount_of(decoder, allocatable, "ephemeral-storage", 0);
    node->pod_limit = amount_of(decoder, allocatable, "pods", INT64_MAX);
    decode_supplies(decoder, node, capacity, allocatable);
    if (node->resource_count > 0) {
        node->images = node_images_decode(status);
    }
}

static void decode_spec(const cJSON *spec, struct node *node)
{
    const cJSON *taints = json_array(spec, "taints");
    const cJSON *taint = NULL;

    node->cordoned = json_is_true(spec, "unschedulable");
    node->taints = new_items((size_t)cJSON_GetArraySize(taints), sizeof *node->taints);
    cJSON_ArrayForEach(taint, taints) {
        if (node->taints) {
            node->taints[node->taint_count++] = (struct taint){
                .key = keep_text(json_string(taint, "key")),
                .value = keep_text(json_string(taint, "value")),
                .effect = keep_text(json_string(taint, "effect")),
            };
        }
    }
}

static void destroy(void *object)
{
    struct node *node = object;

    for (size_t i = 0; i < node->resource_count; i++) {
        intern_release(node->resources[i].resource);
    }
    for (size_t i = 0; i < node->taint_count; i++) {
        intern_release(node->taints[i].key);
        intern_release(node->taints[i].value);
        intern_release(node->taints[i].effect);
    }
    intern_release(node->name);
    intern_release(node->hami_model);
    labels_release(&node->labels);
    counted_release(node->hold);
    free(node->resources);
    free(node->taints);
    free(node->images.items);
}

const struct node *node_decode(const cJSON *json, struct error *error)
{
    struct decoder decoder = {.error = error};
    const cJSON *metadata = json_object(json, "metadata");
    const cJSON *annotations = json_object(metadata, "annotations");
    const char *name = json_string(metadata, "name");

    if (!name || !*name) {
        decoder_reject(&decoder, "a node has no metadata.name");
        return NULL;
    }
    struct node *node = counted_new(sizeof *node, destroy);

    node->name = keep_text(name);
    node->labels = labels_decode(json_object(metadata, "labels"));
    node->hold = hold_decode(json_string(annotations, ANNOTATION_HOLD));
    node->is_kept =
        json_is_true(annotations, "cluster-autoscaler.kubernetes.io/scale-down-disabled") ||
        json_is_true(annotations, opt_out_key(OPT_OUT_DO_NOT_DISRUPT));
    hami_cards_decode(annotations, node);
    decode_spec(json_object(json, "spec"), node);
    decode_status(&decoder, json_object(json, "status"), node);
    if (decoder.failed) {
        error_set(error, "node %s: %s", name, error->text);
        node_release(node);
        return NULL;
    }
    return node;
}

const struct node *node_replicate(const struct node *original)
{
    struct node *node = counted_new(sizeof *node, destroy);

    *node = *original;
    node->name = keep_text(original->name);
    node->hami_model = keep_text(original->hami_model);
    node->hold = NULL;
    node->devices = NULL;
    node->images = (struct images){0};
    node->labels.items = copy_items(node->labels.items, node->labels.count, sizeof(struct label));
    node->resources = copy_items(node->resources, node->resource_count, sizeof *node->resources);
    node->taints = copy_items(node->taints, node->taint_count, sizeof *node->taints);
    for (size_t i = 0; i < node->labels.count; i++) {
        struct label *label = &node->labels.items[i];

        *label = (struct label){intern(label->key), intern(label->value)};
    }
    for (size_t i = 0; i < node->resource_count; i++) {
        node->resources[i].resource = keep_text(node->resources[i].resource);
    }
    for (size_t i = 0; i < node->taint_count; i++) {
        struct taint *taint = &node->taints[i];

        *taint = (struct taint){keep_text(taint->key), keep_text(taint->value),
                                keep_text(taint->effect)};
    }
    return node;
}

const struct node *node_retain(const struct node *node)
{
    return counted_retain(node);
}

void node_release(const struct node *node)
{
    counted_release(node);
}

bool node_equal(const struct node *a, const struct node *b)
{
    return a->name == b->name && a->cpu_milli == b->cpu_milli &&
           a->memory_bytes == b->memory_bytes && a->pod_limit == b->pod_limit &&
           a->ephemeral_bytes == b->ephemeral_bytes && a->cordoned == b->cordoned &&
           a->is_kept == b->is_kept && labels_equal(&a->labels, &b->labels) &&
           hold_equal(a->hold, b->hold) && a->hami_cards == b->hami_cards &&
           a->hami_units == b->hami_units && a->hami_mebibytes == b->hami_mebibytes &&
           a->hami_model == b->hami_model &&
           arrays_equal(a->taints, a->taint_count, b->taints, b->taint_count, sizeof *a->taints) &&
           arrays_equal(a->resources, a->resource_count, b->resources, b->resource_count,
                        sizeof *a->resources) &&
           arrays_equal(a->images.items, a->images.count, b->images.items, b->images.count,
                        sizeof *a->images.items);
}
