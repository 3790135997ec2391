/* One rule finds the pods of every kind: whatever has containers is a pod's spec, and the counts on
 * the way down to it multiply. */
#include "decode/manifest.h"

#include <math.h>
#include <strings.h>

#include "decoder.h"
#include "json_edit.h"
#include "policy/model/quantity.h"

enum {
    MOST_LEVELS = 12,
};

struct reading {
    struct manifest *manifest;
    struct arena *arena;
    const struct dump_item *item;
    const char *name;
    const char *namespace_name;
    struct decoder decoder;
};

/* Where a kind has no pod template, and states only some of a container. */
static const struct {
    const char *kind;
    const char *member;
} partial_specs[] = {
    {"InferenceService", "predictor"},
    {"InferenceService", "transformer"},
    {"InferenceService", "explainer"},
    {"TrainJob", "trainer"},
};

/* By the end of their names, like the next: kinds whose templates are not pods to place. */
static const char *const passed_over_kinds[] = {
    "DaemonSet", "Runtime", "Template", "Policy", "Workload", "Workflow", NULL,
};

/* The pods of other kinds stand in for each other. */
static const char *const job_kinds[] = {
    "Job", "JobSet", "LeaderWorkerSet", "RayCluster", "RayService", "AppWrapper", NULL,
};

/* The labels in which a controller gives its pods its name. Their rules often select by these. */
static const struct {
    const char *kind;
    const char *key;
} name_labels[] = {
    {"Job", "job-name"},
    {"Job", "batch.kubernetes.io/job-name"},
    {"JobSet", "jobset.sigs.k8s.io/jobset-name"},
    {"LeaderWorkerSet", "leaderworkerset.sigs.k8s.io/name"},
    {"MPIJob", "training.kubeflow.org/job-name"},
    {"PyTorchJob", "training.kubeflow.org/job-name"},
    {"TFJob", "training.kubeflow.org/job-name"},
    {"RayCluster", "ray.io/cluster"},
};

static bool is_among(const char *kind, const char *const *endings)
{
    for (size_t length = strlen(kind); *endings; endings++) {
        if (length >= strlen(*endings) &&
            strcasecmp(kind + length - strlen(*endings), *endings) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_kind(const struct reading *reading, const char *kind)
{
    return strcasecmp(reading->item->kind, kind) == 0;
}

static size_t read_count(struct reading *reading, const cJSON *object, const char *key,
                         size_t fallback)
{
    const cJSON *value = json_get(object, key);
    double number = value ? json_number(value) : (double)fallback;

    if (!(number >= 0 && number <= MANIFEST_MAX_REPLICAS && number == floor(number))) {
        decoder_reject(&reading->decoder, "%s.%s: expected a whole number up to %d",
                       object->string ? object->string : "spec", key, MANIFEST_MAX_REPLICAS);
        return 0;
    }
    return (size_t)number;
}

/* Stops just past the limit, so that no product overflows. */
static size_t times(size_t a, size_t b)
{
    return (size_t)min64((int64_t)a * (int64_t)b, MANIFEST_MAX_REPLICAS + 1);
}

/* How many copies of what it holds this object runs at once. */
static size_t copies_in(struct reading *reading, const cJSON *object)
{
    size_t count = read_count(reading, object, "minReplicas", 1);
    size_t parallelism = read_count(reading, object, "parallelism", 1);
    size_t completions = read_count(reading, object, "completions", parallelism);

    reading->manifest->runs_in_turns |= completions > parallelism;
    count = read_count(reading, object, "replicas", count);
    count = times(count, completions < parallelism ? completions : parallelism);
    count = times(count, read_count(reading, object, "numOfHosts", 1));
    return times(count, read_count(reading, object, "numNodes", 1));
}

/* A LeaderWorkerSet's size includes the leader, which may have its own template. */
static size_t copies_of_member(struct reading *reading, const cJSON *object, const cJSON *member)
{
    if (!same_text(member->string, "workerTemplate")) {
        return 1;
    }
    size_t size = read_count(reading, object, "size", 1);
    return size - (size > 0 && json_object(object, "leaderTemplate"));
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

static const cJSON *owners_of(const struct reading *reading)
{
    struct arena *arena = reading->arena;
    const char *kind = reading->item->kind;
    const char *service = is_kind(reading, "StatefulSet") ? "StatefulSet" : "Deployment";
    const cJSON *owner = json_with_text(arena, NULL, "controller", "true");

    owner = json_with_text(arena, owner, "kind", is_among(kind, job_kinds) ? kind : service);
    return json_appended(arena, NULL, json_with_text(arena, owner, "name", reading->name));
}

static const cJSON *labels_of(const struct reading *reading, const cJSON *metadata)
{
    const cJSON *labels = json_object(metadata, "labels");

    for (size_t i = 0; i < sizeof name_labels / sizeof *name_labels; i++) {
        if (is_kind(reading, name_labels[i].kind)) {
            labels = json_with_text(reading->arena, labels, name_labels[i].key, reading->name);
        }
    }
    return labels;
}

static void add_set(struct reading *reading, const cJSON *template, size_t replicas)
{
    struct manifest *manifest = reading->manifest;
    struct arena *arena = reading->arena;
    struct decoder *decoder = &reading->decoder;
    const cJSON *spec = json_object(template, "spec");
    const cJSON *metadata = json_object(template, "metadata");

    if (replicas > MANIFEST_MAX_REPLICAS || manifest->set_count == MANIFEST_MAX_POD_SETS) {
        decoder_reject(decoder, "expected at most %d pod templates, of at most %d pods each",
                       MANIFEST_MAX_POD_SETS, MANIFEST_MAX_REPLICAS);
    }
    decoder->failed = decoder->failed ||
                      !asks_for_whole_devices(json_array(spec, "containers"), decoder->error) ||
                      !asks_for_whole_devices(json_array(spec, "initContainers"), decoder->error);
    if (decoder->failed) {
        return;
    }
    metadata = json_with_text(arena, metadata, "name", reading->name);
    metadata = json_with_text(arena, metadata, "namespace", reading->namespace_name);
    if (!is_kind(reading, "Pod")) {
        metadata = json_with(arena, metadata, "ownerReferences", owners_of(reading));
        metadata = json_with(arena, metadata, "labels", labels_of(reading, metadata));
    }
    manifest->sets[manifest->set_count++] =
        (struct pod_set){json_with(arena, template, "metadata", metadata), replicas};
}

static bool is_partial_spec(const struct reading *reading, const cJSON *object)
{
    for (size_t i = 0; i < sizeof partial_specs / sizeof *partial_specs; i++) {
        if (is_kind(reading, partial_specs[i].kind) &&
            same_text(object->string, partial_specs[i].member)) {
            return true;
        }
    }
    return false;
}

/* Each member with resources is a container. Such pods take their owner's metadata. NULL if
 * only the runtime knows the requests, or how many workers there are. */
static const cJSON *complete_template(struct reading *reading, const cJSON *spec)
{
    struct arena *arena = reading->arena;
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *member = NULL;

    reading->manifest->has_runtime |= !containers || json_object(spec, "workerSpec");
    if (json_object(spec, "workerSpec")) {
        return NULL;
    }
    cJSON_ArrayForEach(member, spec) {
        if (same_text(member->string, "resourcesPerNode")) {
            containers =
                json_appended(arena, containers, json_with(arena, NULL, "resources", member));
        } else if (json_object(member, "resources")) {
            containers = json_appended(arena, containers, member);
        }
    }
    const cJSON *template =
        json_with(arena, NULL, "metadata", json_object(reading->item->object, "metadata"));
    return containers ? json_with(arena, template, "spec",
                                  json_with(arena, spec, "containers", containers))
                      : NULL;
}

/* Counts are checked only where they count pods: elsewhere such a key may mean anything. */
static bool holds_pod_spec(const struct reading *reading, const cJSON *object, int level)
{
    bool holds = json_array(object, "containers") ||
                 (cJSON_IsObject(object) && is_partial_spec(reading, object));

    for (const cJSON *member = object->child; member && !holds && level < MOST_LEVELS;
         member = member->next) {
        holds = holds_pod_spec(reading, member, level + 1);
    }
    return holds;
}

static void find_sets(struct reading *reading, const cJSON *parent, const cJSON *object,
                      size_t copies, int level)
{
    const cJSON *member = NULL;

    if (!holds_pod_spec(reading, object, level)) {
        return;
    }
    if (json_object(object, "leaderWorkerTemplate")) {
        reading->manifest->groups = copies_in(reading, object);
    }
    reading->manifest->has_claim_templates |= json_array(object, "volumeClaimTemplates") != NULL;
    copies = times(copies, copies_in(reading, object));
    if (is_partial_spec(reading, object)) {
        const cJSON *template = complete_template(reading, object);

        if (template) {
            add_set(reading, template, copies);
        }
    } else if (json_array(object, "containers")) {
        const cJSON *template = same_text(object->string, "spec") ? parent : NULL;

        add_set(reading, json_with(reading->arena, template, "spec", object), copies);
    } else {
        cJSON_ArrayForEach(member, object) {
            find_sets(reading, object, member,
                      times(copies, copies_of_member(reading, object, member)), level + 1);
        }
    }
}

/* A ReplicaSet's pods are counted with its Deployment. */
static bool is_passed_over(const struct reading *reading)
{
    const cJSON *metadata = json_object(reading->item->object, "metadata");

    return is_among(reading->item->kind, passed_over_kinds) ||
           (is_kind(reading, "ReplicaSet") && json_array(metadata, "ownerReferences"));
}

static const char *first_nonempty(const char *first, const char *second)
{
    return first && *first ? first : second;
}

bool manifest_read(struct manifest *manifest, struct arena *arena, const struct dump_item *item,
                   const char *default_namespace, struct error *error)
{
    const cJSON *metadata = json_object(item->object, "metadata");
    const cJSON *spec = json_object(item->object, "spec");
    struct reading reading = {
        manifest,
        arena,
        item,
        first_nonempty(json_string(metadata, "name"), json_string(metadata, "generateName")),
        first_nonempty(json_string(metadata, "namespace"), default_namespace),
        {.error = error},
    };

    *manifest = (struct manifest){
        .groups = 1,
        .queue = json_string(json_object(metadata, "labels"), "kueue.x-k8s.io/queue-name"),
    };
    if (is_kind(&reading, "Pod")) {
        add_set(&reading, item->object, 1);
        return !reading.decoder.failed;
    }
    if (spec && !is_passed_over(&reading)) {
        find_sets(&reading, item->object, spec, 1, 0);
    }
    if (manifest->set_count > 0 && !reading.name) {
        decoder_reject(&reading.decoder, "the %s has no metadata.name", item->kind);
    }
    if (manifest->set_count == 0 &&
        (is_kind(&reading, "Deployment") || is_kind(&reading, "StatefulSet") ||
         is_kind(&reading, "Job"))) {
        decoder_reject(&reading.decoder, "the %s has no spec.template with containers", item->kind);
    }
    return !reading.decoder.failed;
}

/* Any custom resource may have an operator that makes pods. */
bool may_make_pods(const struct dump_item *item)
{
    const cJSON *spec = json_object(item->object, "spec");
    const char *version = json_string(item->object, "apiVersion");

    return json_object(spec, "template") || json_object(spec, "jobTemplate") ||
           (version && strchr(version, '.') && !strstr(version, ".k8s.io/"));
}
