#include "decode/manifest.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "policy/model/quantity.h"

/* Leaves `count` as it is if the key is absent. */
static bool read_count(const cJSON *spec, const char *key, size_t *count, struct error *error)
{
    const cJSON *value = json_get(spec, key);
    double number = value ? json_number(value) : (double)*count;

    if (!(number >= 0 && number <= MANIFEST_MAX_REPLICAS && number == floor(number))) {
        return FAIL(error, "spec.%s: expected a whole number up to %d", key, MANIFEST_MAX_REPLICAS);
    }
    *count = (size_t)number;
    return true;
}

/* How many pods the controller runs at once. */
static bool read_replicas(const struct dump_item *item, size_t *replicas, struct error *error)
{
    const cJSON *spec = json_object(item->object, "spec");
    size_t completions = MANIFEST_MAX_REPLICAS;

    *replicas = 1;
    if (strcasecmp(item->kind, "Job") != 0) {
        return read_count(spec, "replicas", replicas, error);
    }
    if (!read_count(spec, "parallelism", replicas, error) ||
        !read_count(spec, "completions", &completions, error)) {
        return false;
    }
    *replicas = completions < *replicas ? completions : *replicas;
    return true;
}

static bool is_fraction(const cJSON *amount)
{
    int64_t thousandths = 0;

    if (cJSON_IsNumber(amount)) {
        return amount->valuedouble != floor(amount->valuedouble);
    }
    return cJSON_IsString(amount) && quantity_parse_milli(amount->valuestring, &thousandths) &&
           thousandths < INT64_MAX && thousandths % 1000 != 0;
}

static bool has_whole_devices(const cJSON *amounts, struct error *error)
{
    const cJSON *amount = NULL;

    cJSON_ArrayForEach(amount, amounts) {
        if (strchr(amount->string, '/') && is_fraction(amount)) {
            return FAIL(error,
                        "%s: expected a whole number, as Kubernetes takes no fraction of a device",
                        amount->string);
        }
    }
    return true;
}

/* No API server has checked a manifest, and decoding would round half a GPU up to one. */
static bool asks_for_whole_devices(const cJSON *containers, struct error *error)
{
    const cJSON *container = NULL;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *resources = json_object(container, "resources");

        if (!has_whole_devices(json_object(resources, "limits"), error) ||
            !has_whole_devices(json_object(resources, "requests"), error)) {
            return false;
        }
    }
    return true;
}

/* Lets look-ups in `object` go on among the members of `other`, which stays as it is. */
static void chain_members(const cJSON *object, const cJSON *other)
{
    cJSON *last = object->child;

    while (last->next) {
        last = last->next;
    }
    last->next = other ? other->child : NULL;
}

static bool is_pod(const char *kind)
{
    return strcasecmp(kind, "Pod") == 0;
}

bool kind_makes_pods(const char *kind)
{
    return is_pod(kind) || strcasecmp(kind, "Deployment") == 0 ||
           strcasecmp(kind, "StatefulSet") == 0 || strcasecmp(kind, "Job") == 0;
}

static void put_identity(struct buffer *text, const struct dump_item *item, const char *name,
                         const char *default_namespace)
{
    const char *namespace_name = json_string(json_object(item->object, "metadata"), "namespace");
    struct json_writer json = {.output = text};

    if (!namespace_name || !*namespace_name) {
        namespace_name = default_namespace ? default_namespace : "";
    }
    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_put_string(&json, "namespace", namespace_name);
    json_put_optional(&json, "name", name);
    if (!is_pod(item->kind)) {
        json_begin_array(&json, "ownerReferences");
        json_begin_object(&json, NULL);
        json_put_bool(&json, "controller", true);
        json_put_string(&json, "kind", item->kind);
        json_put_string(&json, "name", name);
        json_end_object(&json);
        json_end_array(&json);
    }
    json_end_object(&json);
    json_end_object(&json);
}

/* The pod's name, namespace and owner, in front of its template. */
static const cJSON *instantiate(struct arena *arena, const struct buffer *identity,
                                const cJSON *template, struct error *error)
{
    const cJSON *pod = json_parse(arena, buffer_span(identity), error);

    if (pod) {
        chain_members(json_object(pod, "metadata"), json_object(template, "metadata"));
        chain_members(pod, template);
    }
    return pod;
}

bool manifest_read(struct manifest *manifest, struct arena *arena, const struct dump_item *item,
                   const char *default_namespace, struct error *error)
{
    const cJSON *metadata = json_object(item->object, "metadata");
    const cJSON *template = json_object(json_object(item->object, "spec"), "template");
    const char *name = json_string(metadata, "name");
    struct buffer identity = {0};

    name = name && *name ? name : json_string(metadata, "generateName");
    if (is_pod(item->kind)) {
        template = item->object;
    } else if (!name || !template) {
        return FAIL(error, "the %s has no %s", item->kind,
                    name ? "spec.template" : "metadata.name");
    }
    const cJSON *spec = json_object(template, "spec");
    if (!asks_for_whole_devices(json_array(spec, "containers"), error) ||
        !asks_for_whole_devices(json_array(spec, "initContainers"), error)) {
        return false;
    }
    put_identity(&identity, item, name, default_namespace);
    *manifest = (struct manifest){instantiate(arena, &identity, template, error), 1};
    buffer_free(&identity);
    return manifest->pod && (is_pod(item->kind) || read_replicas(item, &manifest->replicas, error));
}
