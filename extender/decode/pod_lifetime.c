/* A decoded pod's life: made, copied, compared and freed. */
#include <stdlib.h>

#include "base/intern.h"
#include "shared.h"

enum {
    INTERNED_FIELDS = 11,
};

struct interned_fields {
    const char *items[INTERNED_FIELDS];
};

static struct interned_fields interned_fields(const struct pod *pod)
{
    return (struct interned_fields){{pod->namespace_name, pod->node_name, pod->nominated_node,
                                     pod->scheduler_name, pod->priority_class, pod->owner_kind,
                                     pod->owner_name, pod->rejection_reason, pod->rejection_message,
                                     pod->workload_name, pod->foreign_share}};
}

static void destroy(void *object)
{
    struct pod *pod = object;
    struct interned_fields fields = interned_fields(pod);

    for (size_t i = 0; i < INTERNED_FIELDS; i++) {
        intern_release(fields.items[i]);
    }
    for (size_t i = 0; i < pod->request_count; i++) {
        intern_release(pod->requests[i].resource);
    }
    for (size_t i = 0; i < pod->volume_claims.count; i++) {
        intern_release(pod->volume_claims.items[i]);
    }
    for (size_t i = 0; i < pod->resource_claim_count; i++) {
        intern_release(pod->resource_claims[i].claim);
        intern_release(pod->resource_claims[i].template);
        counted_release(pod->resource_claims[i].implied);
    }
    held_devices_release(pod);
    free(pod->resource_claims);
    free(pod->requests);
    free((void *)pod->volume_claims.items);
    free(pod->images.items);
    traits_release(pod->traits);
    labels_release(&pod->annotations);
    shared_release(pod->constraints);
}

struct pod *pod_new(const struct pod *fields, const char *uid, const char *name)
{
    size_t uid_size = strlen(uid) + 1;
    size_t name_size = strlen(name) + 1;
    struct pod *pod = counted_new(sizeof *pod + uid_size + name_size, destroy);
    char *identity = (char *)(pod + 1);

    *pod = *fields;
    pod->uid = memcpy(identity, uid, uid_size);
    pod->name = memcpy(identity + uid_size, name, name_size);
    return pod;
}

/* Gives a shallow copy references and arrays of its own. */
static void retain_parts(struct pod *pod)
{
    struct interned_fields fields = interned_fields(pod);
    struct names *claims = &pod->volume_claims;

    for (size_t i = 0; i < INTERNED_FIELDS; i++) {
        intern_retain(fields.items[i]);
    }
    for (size_t i = 0; i < pod->request_count; i++) {
        intern_retain(pod->requests[i].resource);
    }
    for (size_t i = 0; i < claims->count; i++) {
        intern_retain(claims->items[i]);
    }
    for (size_t i = 0; i < pod->resource_claim_count; i++) {
        intern_retain(pod->resource_claims[i].claim);
        intern_retain(pod->resource_claims[i].template);
        counted_retain(pod->resource_claims[i].implied);
    }
    pod->resource_claims =
        copy_items(pod->resource_claims, pod->resource_claim_count, sizeof *pod->resource_claims);
    shared_retain(pod->constraints);
    pod->traits = traits_of(pod, pod->traits);
    pod->annotations = labels_copy(&pod->annotations);
    pod->images.items = copy_items(pod->images.items, pod->images.count, sizeof *pod->images.items);
    pod->requests = copy_items(pod->requests, pod->request_count, sizeof *pod->requests);
    claims->items = copy_items((const void *)claims->items, claims->count, sizeof *claims->items);
}

struct pod *pod_copy(const struct pod *original, const char *uid, const char *name)
{
    struct pod *pod = pod_new(original, uid, name);

    pod->node_name = NULL;
    pod->nominated_node = NULL;
    pod->rejection_reason = NULL;
    pod->wait_reason = pod->is_gated ? pod->wait_reason : NULL;
    pod->failure = 0;
    pod->start_capacity = 0;
    pod->is_refused = false;
    pod->was_turned_down = false;
    pod->is_copy = true;
    pod->is_admitted = false;
    pod->has_unhealthy_device = false;
    pod->device_count = 0;
    pod->devices = NULL;
    pod->eviction.is_ready = false;
    pod->finished = false;
    pod->terminating = false;
    retain_parts(pod);
    return pod;
}

const struct pod *pod_replicate(const struct pod *original, const char *name)
{
    return pod_copy(original, name, name);
}

const struct pod *pod_replicate_renamed(const struct pod *original, const char *name,
                                        const char *from, const char *to)
{
    const struct pod *pod = pod_replicate(original, name);

    for (size_t i = 0; i < pod->request_count; i++) {
        struct resource_request *request = &pod->requests[i];

        if (same_text(request->resource, from)) {
            intern_release(request->resource);
            request->resource = intern(to);
        }
    }
    return pod;
}

const struct pod *pod_replicate_since(const struct pod *original, const char *node_name,
                                      int64_t since)
{
    struct pod *pod = (struct pod *)pod_replicate(original, original->uid);

    pod->node_name = node_name ? intern(node_name) : NULL;
    pod->eviction.is_ready = node_name != NULL;
    pod->created = since;
    pod->started = since;
    return pod;
}

const struct pod *pod_retain(const struct pod *pod)
{
    return counted_retain(pod);
}

void pod_release(const struct pod *pod)
{
    counted_release(pod);
}

bool pod_claims_equal(const struct pod *a, const struct pod *b)
{
    bool are_same = a->resource_claim_count == b->resource_claim_count;

    for (size_t i = 0; are_same && i < a->resource_claim_count; i++) {
        are_same = a->resource_claims[i].claim == b->resource_claims[i].claim &&
                   a->resource_claims[i].template == b->resource_claims[i].template;
    }
    return are_same && a->has_volume_claims == b->has_volume_claims &&
           arrays_equal((const void *)a->volume_claims.items, a->volume_claims.count,
                        (const void *)b->volume_claims.items, b->volume_claims.count,
                        sizeof *a->volume_claims.items);
}

bool pod_requests_equal(const struct pod *a, const struct pod *b)
{
    return a->cpu_milli == b->cpu_milli && a->memory_bytes == b->memory_bytes &&
           a->ephemeral_bytes == b->ephemeral_bytes &&
           arrays_equal(a->requests, a->request_count, b->requests, b->request_count,
                        sizeof *a->requests);
}

static bool eviction_facts_equal(const struct eviction_facts *a, const struct eviction_facts *b)
{
    return a->opt_out == b->opt_out && a->deletion_time == b->deletion_time &&
           a->opt_out_seconds == b->opt_out_seconds && a->index_failures == b->index_failures &&
           a->is_ready == b->is_ready && a->has_local_data == b->has_local_data &&
           a->has_subdomain == b->has_subdomain && a->has_probe == b->has_probe &&
           a->has_disk == b->has_disk && a->start_seconds == b->start_seconds;
}

bool pod_equal(const struct pod *a, const struct pod *b)
{
    struct interned_fields fields[] = {interned_fields(a), interned_fields(b)};

    return same_text(a->uid, b->uid) && same_text(a->name, b->name) &&
           memcmp(fields[0].items, fields[1].items, sizeof fields->items) == 0 &&
           a->created == b->created && a->priority == b->priority && a->is_gated == b->is_gated &&
           pod_claims_equal(a, b) && a->finished == b->finished &&
           a->terminating == b->terminating && a->constraints == b->constraints &&
           pod_requests_equal(a, b) && a->traits == b->traits && a->started == b->started &&
           a->is_admitted == b->is_admitted && a->failure == b->failure &&
           a->has_pod_group == b->has_pod_group && held_devices_equal(a, b) &&
           a->start_capacity == b->start_capacity &&
           a->has_topology_assignment == b->has_topology_assignment &&
           arrays_equal(a->images.items, a->images.count, b->images.items, b->images.count,
                        sizeof *a->images.items) &&
           eviction_facts_equal(&a->eviction, &b->eviction) &&
           labels_equal(&a->annotations, &b->annotations);
}
