/* A decoded pod's life: made, copied, compared and freed. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/intern.h"
#include "shared.h"

enum {
    INTERNED_FIELDS = 9,
};

struct counted_pod {
    struct pod pod; /* first, so that a pointer to it is one to the whole */
    atomic_uint references;
    char identity[]; /* the UID and the name */
};

struct interned_fields {
    const char *items[INTERNED_FIELDS];
};

static struct interned_fields interned_fields(const struct pod *pod)
{
    return (struct interned_fields){{pod->namespace_name, pod->node_name, pod->nominated_node,
                                     pod->scheduler_name, pod->priority_class, pod->owner_kind,
                                     pod->owner_name, pod->rejection_reason,
                                     pod->rejection_message}};
}

struct pod *pod_new(const struct pod *fields, const char *uid, const char *name)
{
    size_t uid_size = strlen(uid) + 1;
    size_t name_size = strlen(name) + 1;
    struct counted_pod *counted = malloc(sizeof *counted + uid_size + name_size);

    if (!counted) {
        return NULL;
    }
    atomic_init(&counted->references, 1);
    counted->pod = *fields;
    counted->pod.uid = memcpy(counted->identity, uid, uid_size);
    counted->pod.name = memcpy(counted->identity + uid_size, name, name_size);
    return &counted->pod;
}

const struct pod *pod_replicate(const struct pod *original, const char *name)
{
    struct decode_error error;
    struct decoder decoder = {.error = &error};
    struct pod *pod = pod_new(original, name, name);

    if (!pod) {
        return NULL;
    }
    pod->node_name = NULL;
    pod->nominated_node = NULL;
    pod->rejection_reason = NULL;
    pod->rejection_message = NULL;
    pod->failure = 0;
    pod->is_refused = false;
    pod->is_admitted = false;
    pod->eviction.is_ready = false;
    pod->finished = false;
    pod->terminating = false;

    struct interned_fields fields = interned_fields(pod);
    for (size_t i = 0; i < INTERNED_FIELDS; i++) {
        intern_retain(fields.items[i]);
    }
    shared_retain(pod->constraints);
    pod->traits = traits_of(&decoder, pod, original->traits);
    pod->annotations = labels_copy(&decoder, &original->annotations);
    pod->images.items = decoder_copy(&decoder, original->images.items, original->images.count,
                                     sizeof *pod->images.items);
    pod->requests =
        decoder_copy(&decoder, original->requests, original->request_count, sizeof *pod->requests);
    pod->request_count = pod->requests ? original->request_count : 0;
    for (size_t i = 0; i < pod->request_count; i++) {
        intern_retain(pod->requests[i].resource);
    }
    if (decoder.failed) {
        pod_release(pod);
        return NULL;
    }
    return pod;
}

const struct pod *pod_replicate_renamed(const struct pod *original, const char *name,
                                        const char *from, const char *to)
{
    const char *renamed = intern(to);
    const struct pod *pod = renamed ? pod_replicate(original, name) : NULL;

    for (size_t i = 0; pod && i < pod->request_count; i++) {
        struct resource_request *request = &pod->requests[i];

        if (same_text(request->resource, from)) {
            intern_release(request->resource);
            request->resource = intern_retain(renamed);
        }
    }
    intern_release(renamed);
    return pod;
}

const struct pod *pod_retain(const struct pod *pod)
{
    ((struct counted_pod *)pod)->references++;
    return pod;
}

void pod_release(const struct pod *pod)
{
    struct counted_pod *counted = (struct counted_pod *)pod;

    if (!counted || --counted->references > 0) {
        return;
    }
    struct interned_fields fields = interned_fields(pod);
    for (size_t i = 0; i < INTERNED_FIELDS; i++) {
        intern_release(fields.items[i]);
    }
    for (size_t i = 0; i < pod->request_count; i++) {
        intern_release(pod->requests[i].resource);
    }
    free(counted->pod.requests);
    free(counted->pod.images.items);
    traits_release(pod->traits);
    labels_release(&counted->pod.annotations);
    shared_release(pod->constraints);
    free(counted);
}

static bool requests_equal(const struct pod *a, const struct pod *b)
{
    return a->cpu_milli == b->cpu_milli && a->memory_bytes == b->memory_bytes &&
           arrays_equal(a->requests, a->request_count, b->requests, b->request_count,
                        sizeof *a->requests);
}

static bool eviction_facts_equal(const struct eviction_facts *a, const struct eviction_facts *b)
{
    return a->opt_out == b->opt_out && a->opt_out_seconds == b->opt_out_seconds &&
           a->index_failures == b->index_failures && a->is_ready == b->is_ready &&
           a->has_local_data == b->has_local_data && a->has_subdomain == b->has_subdomain &&
           a->has_group_name == b->has_group_name;
}

bool pod_equal(const struct pod *a, const struct pod *b)
{
    struct interned_fields fields[] = {interned_fields(a), interned_fields(b)};

    return same_text(a->uid, b->uid) && same_text(a->name, b->name) &&
           memcmp(fields[0].items, fields[1].items, sizeof fields->items) == 0 &&
           a->created == b->created && a->priority == b->priority && a->features == b->features &&
           a->finished == b->finished && a->terminating == b->terminating &&
           a->constraints == b->constraints && requests_equal(a, b) && a->traits == b->traits &&
           a->started == b->started && a->is_admitted == b->is_admitted &&
           a->failure == b->failure && a->has_pod_group == b->has_pod_group &&
           arrays_equal(a->images.items, a->images.count, b->images.items, b->images.count,
                        sizeof *a->images.items) &&
           eviction_facts_equal(&a->eviction, &b->eviction) &&
           labels_equal(&a->annotations, &b->annotations);
}
