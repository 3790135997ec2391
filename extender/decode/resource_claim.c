/* ResourceClaims, their templates, DeviceClasses, and a pod's references to the first two. */
#include "base/intern.h"
#include "base/json_writer.h"
#include "dra.h"
#include "policy/model/memory.h"
#include "shared.h"

struct decoded_class {
    struct device_class class;
    struct arena arena;
};

static void destroy_class(void *object)
{
    struct decoded_class *decoded = object;

    intern_release(decoded->class.extended_resource);
    arena_free(&decoded->arena);
    object_meta_release(object);
}

struct object_meta *device_class_decode(const cJSON *json)
{
    struct decoded_class *decoded = counted_new(sizeof *decoded, destroy_class);
    const cJSON *spec = json_object(json, "spec");

    decoded->class.selectors = selectors_decode(&decoded->arena, json_array(spec, "selectors"));
    decoded->class.extended_resource = keep_text(json_string(spec, "extendedResourceName"));
    return &decoded->class.meta;
}

static void destroy_claim(void *object)
{
    struct resource_claim *claim = object;

    for (size_t i = 0; i < claim->device_count; i++) {
        free(claim->devices[i].consumed.items);
    }
    for (size_t i = 0; i < claim->pods.count; i++) {
        free((void *)claim->pods.items[i]);
    }
    free(claim->devices);
    free((void *)claim->pods.items);
    shared_release(claim->spec);
    object_meta_release(object);
}

static const char *text_or_empty(const cJSON *object, const char *key)
{
    return json_string(object, key) ? json_string(object, key) : "";
}

static void read_results(struct resource_claim *claim, const cJSON *results)
{
    const cJSON *result = NULL;

    claim->devices = new_items(json_size(results), sizeof *claim->devices);
    cJSON_ArrayForEach(result, results) {
        const cJSON *consumed = json_object(result, "consumedCapacity");

        if (claim->devices && !json_is_true(result, "adminAccess")) {
            claim->devices[claim->device_count++] = (struct allocated_device){
                device_key(text_or_empty(result, "driver"), text_or_empty(result, "pool"),
                           text_or_empty(result, "device")),
                capacities_decode(new_items(json_size(consumed), sizeof(struct counter)), consumed),
            };
        }
    }
}

/* Of the references in the array that have `value` under `key`. */
static void add_pods(struct names *pods, const cJSON *references, const char *key,
                     const char *value)
{
    const cJSON *reference = NULL;

    cJSON_ArrayForEach(reference, references) {
        const char *uid = json_string(reference, "uid");

        if (uid && json_string_is(reference, key, value) && !names_contain(pods, uid)) {
            pods->items = xreallocarray((void *)pods->items, pods->count + 1, sizeof uid);
            pods->items[pods->count++] = allocated(strdup(uid));
        }
    }
}

struct object_meta *resource_claim_decode(const cJSON *json)
{
    struct resource_claim *claim = counted_new(sizeof *claim, destroy_claim);
    const cJSON *status = json_object(json, "status");
    const cJSON *allocation = json_object(status, "allocation");

    claim->spec = claim_spec_decode(json_object(json_object(json, "spec"), "devices"));
    claim->is_allocated = allocation != NULL;
    read_results(claim, json_array(json_object(allocation, "devices"), "results"));
    add_pods(&claim->pods, json_array(json_object(json, "metadata"), "ownerReferences"), "kind",
             "Pod");
    claim->is_generated = claim->pods.count > 0;
    add_pods(&claim->pods, json_array(status, "reservedFor"), "resource", "pods");
    claim->is_for_group = json_find_by(json_array(json_object(json, "metadata"), "ownerReferences"),
                                       "kind", "PodGroup") ||
                          json_find_by(json_array(status, "reservedFor"), "resource", "podgroups");
    return &claim->meta;
}

struct object_meta *claim_template_decode(const cJSON *json)
{
    return resource_claim_decode(json_object(json, "spec"));
}

static const char *generated_name(const cJSON *status, const char *name)
{
    const cJSON *statuses = json_array(status, "resourceClaimStatuses");

    return json_string(json_find_by(statuses, "name", name), "resourceClaimName");
}

/* Every DeviceClass can be asked for as an extended resource, under this prefix. Takes such
 * requests out of the pod, and returns the claim that they come to, or NULL. */
static const struct resource_claim *take_implied_claim(struct pod *pod)
{
    const char *prefix = "deviceclass.resource.kubernetes.io/";
    struct buffer text = {0};
    struct json_writer json = {.output = &text};
    struct arena arena = {0};
    struct error ignored;
    size_t kept = 0;

    for (size_t i = 0; i < pod->request_count; i++) {
        const struct resource_request *request = &pod->requests[i];

        if (!text_starts_with(request->resource, prefix)) {
            pod->requests[kept++] = *request;
            continue;
        }
        buffer_puts(&text, text.length == 0 ? "{\"spec\": {\"devices\": {\"requests\": [" : "");
        json_begin_object(&json, NULL);
        json_put_string(&json, "deviceClassName", request->resource + strlen(prefix));
        json_put_integer(&json, "count", request->units);
        json_end_object(&json);
        intern_release(request->resource);
    }
    pod->request_count = kept;
    if (text.length == 0) {
        return NULL;
    }
    buffer_puts(&text, "]}}}");
    const struct object_meta *claim =
        resource_claim_decode(json_parse(&arena, buffer_span(&text), &ignored));

    arena_free(&arena);
    buffer_free(&text);
    return (const struct resource_claim *)claim;
}

void claim_references_decode(const cJSON *spec, const cJSON *status, struct pod *pod)
{
    const cJSON *claims = json_array(spec, "resourceClaims");
    const char *for_request =
        json_string(json_object(status, "extendedResourceClaimStatus"), "resourceClaimName");
    const cJSON *claim = NULL;
    const struct resource_claim *implied = take_implied_claim(pod);

    pod->resource_claims =
        new_items(json_size(claims) + (for_request || implied), sizeof *pod->resource_claims);
    if (!pod->resource_claims) {
        return;
    }
    cJSON_ArrayForEach(claim, claims) {
        const char *template = keep_text(json_string(claim, "resourceClaimTemplateName"));
        const char *name = template ? generated_name(status, json_string(claim, "name"))
                                    : json_string(claim, "resourceClaimName");

        pod->resource_claims[pod->resource_claim_count++] =
            (struct claim_reference){keep_text(name), .template = template};
    }
    if (implied) {
        pod->resource_claims[pod->resource_claim_count++] = (struct claim_reference){
            keep_text(for_request), keep_text("(extended resource)"), .implied = implied};
    } else if (for_request) {
        pod->resource_claims[pod->resource_claim_count++] =
            (struct claim_reference){keep_text(for_request), .is_for_request = true};
    }
}
