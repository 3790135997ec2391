/* Right-sizing: renames the pod's GPU request, and notes on the pod what was done. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/http_status.h"
#include "base/log.h"
#include "kube/namespace_limits.h"
#include "policy/model/affinity.h"
#include "policy/plan/right_size.h"
#include "policy/schedule/unevaluated.h"
#include "review.h"

#define DECLINED "slicewise did not right-size the pod: %s"
#define NEW_CONTAINER_TEXT "another webhook added a container with a GPU"

enum {
    /* The API server gives up on a request after a minute. */
    ADMISSION_SECONDS = 60,

    /* A third of the time that the chart gives the webhook. */
    QUOTA_WAIT_MS = 1000,

    /* It refuses a pod whose annotations, names and values, are longer in all. */
    MAX_ANNOTATIONS_BYTES = 256 * 1024,
    RECORD_BYTES = 1024, /* more than those that we add */
};

static bool has_room_for_record(const struct review *review)
{
    const cJSON *annotations = json_object(review->metadata.json, "annotations");
    const cJSON *member = NULL;
    size_t bytes = RECORD_BYTES;

    cJSON_ArrayForEach(member, annotations) {
        bytes += strlen(member->string) + (member->valuestring ? strlen(member->valuestring) : 0);
    }
    return bytes <= MAX_ANNOTATIONS_BYTES;
}

/* What the chooser cannot see for itself. NULL if nothing stands in the way. */
static const char *obstacle_in(const struct review *review)
{
    if (!review_knows_constraints(review)) {
        return LONG_CONSTRAINTS_TEXT;
    }
    if (!has_room_for_record(review)) {
        return "the pod's annotations leave no room to record it";
    }
    const struct affinity *affinity = review->pod->traits->affinity;
    return affinity && affinity->is_unread ? "the pod's affinity is too long to read" : NULL;
}

/* An id begins with its time. A recent one marks a reinvocation, at whichever replica, and stays.
 * An old one came with a copy of a pod, and each copy needs its own. */
static const char *recent_id_of(const struct review *review)
{
    const char *id = labels_get(&review->pod->annotations, ANNOTATION_ADMISSION_ID);
    const bool is_well_formed = id && id[strspn(id, "0123456789abcdef-")] == '\0';
    const int64_t issued = is_well_formed ? strtoll(id, NULL, 10) : 0;
    const int64_t now = time(NULL);

    return issued > now - ADMISSION_SECONDS && issued < now + ADMISSION_SECONDS ? id : NULL;
}

/* NULL if the review's arena is full. */
static const char *admission_id_of(const struct review *review)
{
    const char *id = recent_id_of(review);

    return id ? id
              : arena_printf(review->arena, "%" PRId64 "-%016" PRIx64, (int64_t)time(NULL),
                             hash_text(review->request_uid));
}

static void warn_of_doubts(struct review *review, const struct snapshot *snapshot,
                           const char *chosen)
{
    const struct pod *pod = review->pod;
    unsigned unevaluated = same_text(chosen, review->request.gpus[0].resource)
                               ? 0
                               : unevaluated_for(snapshot, pod, &review->request);

    if (unevaluated & BIT(UNEVALUATED_VOLUME_CLAIMS)) {
        review_warn(review,
                    "slicewise chose %s without knowing which nodes reach the pod's volumes",
                    chosen);
    }
    if (unevaluated & BIT(UNEVALUATED_NAMESPACE_LABELS)) {
        review_warn(
            review,
            "slicewise chose %s without the labels of namespaces that the pod's affinity needs",
            chosen);
    }
    if (unevaluated & BIT(UNEVALUATED_FOREIGN_SCHEDULER)) {
        review_warn(review, "slicewise chose %s, but scheduler %s may ignore the pod's annotations",
                    chosen, pod->scheduler_name);
    }
}

/* They are read for each pod, since the API server charges them before a watch could tell. Without
 * them the pod is still right-sized. */
static void read_quotas(struct review *review, struct namespace_limits *limits)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    struct kube_client *client = cache_client(review->cache);
    struct error error;

    if (!client || !may_right_size(review->pod, &review->request)) {
        return;
    }
    const int status =
        namespace_quotas_read(limits, client, review->pod->namespace_name, QUOTA_WAIT_MS, &error);

    if (status != HTTP_OK && status != HTTP_FORBIDDEN) {
        review_warn(review,
                    "slicewise could not read the quotas, and may choose a name that they forbid");
        LOG(LOG_WARN, "cannot read quotas", LOG_TEXT("namespace", review->pod->namespace_name),
            LOG_TEXT("error", error.text));
    } else if (status == HTTP_FORBIDDEN && !atomic_flag_test_and_set(&has_warned)) {
        LOG(LOG_WARN,
            "may not list resourcequotas; right-sizing may choose a name that is over quota");
    }
}

static struct sizing choose_within_quotas(struct review *review, const struct snapshot *snapshot,
                                          struct namespace_limits *limits)
{
    const struct new_pod new_pod = {&limits->arena, .json = review->object};

    quotas_catch_up(limits, snapshot, review->pod);
    const struct names over_quota =
        quotas_exhausted(limits, &new_pod, review->pod, review->request.gpus[0].units);
    return right_size_within(snapshot, review->pod, &over_quota);
}

/* Its resource is in the review's arena, or NULL if that is full. */
static struct sizing choose_and_remember(struct review *review, const char *id)
{
    struct namespace_limits limits = {0};

    read_quotas(review, &limits); /* before the lock, so that no other pod waits for this */
    const struct snapshot *snapshot = cache_begin_admission(review->cache);
    struct sizing sizing = choose_within_quotas(review, snapshot, &limits);
    const struct pod *renamed = NULL;

    if (sizing_is_choice(sizing.reason) && !sizing.is_over_quota && !review->is_dry_run) {
        renamed = pod_replicate_renamed(review->pod, id, review->request.gpus[0].resource,
                                        sizing.resource);
    }
    if (sizing_is_choice(sizing.reason)) {
        warn_of_doubts(review, snapshot, sizing.resource);
    }
    sizing.resource = sizing.resource ? arena_strdup(review->arena, sizing.resource) : NULL;
    cache_end_admission(review->cache, snapshot, renamed);
    pod_release(renamed);
    arena_free(&limits.arena);
    return sizing;
}

/* Changes a container's requests or limits, which have the name `from`. */
typedef void list_edit(struct patch *patch, struct place list, const char *from, const char *to);

static void edit_containers(struct review *review, const char *key, list_edit *edit,
                            const char *from, const char *to)
{
    static const char *const lists[] = {"requests", "limits"};
    struct patch *patch = &review->patch;
    const struct place containers = place_member(patch, review->spec, key);
    const cJSON *items = json_array(review->spec.json, key);
    const cJSON *item = NULL;
    size_t index = 0;

    cJSON_ArrayForEach(item, items) {
        struct place container = place_element(patch, containers, index++, item);
        struct place resources = place_member(patch, container, "resources");

        for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
            struct place list = place_member(patch, resources, lists[i]);

            if (json_get(list.json, from)) {
                edit(patch, list, from, to);
            }
        }
    }
}

/* Leaves `to` as the pod's one request. */
static void replace_request(struct review *review, list_edit *edit, const char *from,
                            struct gpu_request to)
{
    edit_containers(review, "initContainers", edit, from, to.resource);
    edit_containers(review, "containers", edit, from, to.resource);
    review->request.gpus[0] = to;
    review->request.gpu_count = 1;
}

static void set_to_zero(struct patch *patch, struct place list, const char *from, const char *to)
{
    if (json_get(list.json, to)) {
        patch_set_text(patch, list, from, "0");
    }
}

static bool any_names_only(const cJSON *containers, const char *name, const char *other)
{
    const cJSON *container = NULL;

    cJSON_ArrayForEach(container, containers) {
        const cJSON *limits = json_object(json_object(container, "resources"), "limits");

        if (json_get(limits, name) && !json_string_is(limits, name, "0") &&
            !json_get(limits, other)) {
            return true;
        }
    }
    return false;
}

/* A LimitRange gives its default for the name that was taken away, and that can go. But a container
 * from another webhook was never sized, so the pod gets its own name back. */
static void keep_one_name(struct review *review, struct gpu_request original,
                          struct gpu_request chosen)
{
    const cJSON *spec = review->spec.json;
    const struct place annotations = place_member(&review->patch, review->metadata, "annotations");

    if (!any_names_only(json_array(spec, "initContainers"), original.resource, chosen.resource) &&
        !any_names_only(json_array(spec, "containers"), original.resource, chosen.resource)) {
        replace_request(review, set_to_zero, original.resource, chosen);
        return;
    }
    replace_request(review, patch_rename, chosen.resource, original);
    patch_set_text(&review->patch, annotations, ANNOTATION_SIZING_REASON, NEW_CONTAINER_TEXT);
    review_warn(review, DECLINED, NEW_CONTAINER_TEXT);
}

/* Between two passes, the name that the first one took away can come back. No node may have both.
 */
static bool mend_two_names(struct review *review)
{
    const char *original = labels_get(&review->pod->annotations, ANNOTATION_ORIGINAL_REQUEST);
    const struct gpu_request *gpus = review->request.gpus;

    if (review->request.gpu_count != 2 || !original || !recent_id_of(review)) {
        return false;
    }
    const struct span name = {original, strcspn(original, "=")};
    for (size_t i = 0; i < 2; i++) {
        if (span_equals(name, gpus[i].resource)) {
            keep_one_name(review, gpus[i], gpus[1 - i]);
            return true;
        }
    }
    return false;
}

static void annotate(struct review *review, const char *id, const struct sizing *sizing)
{
    struct patch *patch = &review->patch;
    const struct gpu_request *wanted = &review->request.gpus[0];
    const struct place annotations = patch_ensure_object(patch, review->metadata, "annotations");
    const char *original =
        arena_printf(review->arena, "%s=%" PRId32, wanted->resource, wanted->units);

    if (original && !json_get(annotations.json, ANNOTATION_ORIGINAL_REQUEST)) {
        patch_set_text(patch, annotations, ANNOTATION_ORIGINAL_REQUEST, original);
    }
    if (sizing->reason != SIZING_CONFIRMED) {
        patch_set_text(patch, annotations, ANNOTATION_SIZING_REASON, sizing_text(sizing->reason));
    }
    patch_set_text(patch, annotations, ANNOTATION_ADMISSION_ID, id);
}

static enum mutation_outcome apply(struct review *review, const char *id,
                                   const struct sizing *sizing)
{
    struct gpu_request chosen = review->request.gpus[0];

    annotate(review, id, sizing);
    if (same_text(sizing->resource, review->request.gpus[0].resource)) {
        return OUTCOME_UNCHANGED;
    }
    chosen.resource = sizing->resource;
    replace_request(review, patch_rename, review->request.gpus[0].resource, chosen);
    return OUTCOME_CHANGED;
}

/* A rule covers pods of all kinds, so only one that asked for itself is told why it cannot be. */
static enum mutation_outcome decline(struct review *review, const char *cause)
{
    if (labels_get(&review->pod->annotations, ANNOTATION_RIGHT_SIZE)) {
        review_warn(review, DECLINED, cause);
    }
    return OUTCOME_DECLINED;
}

enum mutation_outcome mutate_size(struct review *review)
{
    if (!review->config->admission.right_size || !review->request.right_size) {
        return OUTCOME_NOT_ASKED;
    }
    if (mend_two_names(review)) {
        return OUTCOME_CHANGED;
    }
    const char *obstacle = obstacle_in(review);
    if (obstacle) {
        return decline(review, obstacle);
    }
    if (!review_has_fresh_cache(review)) {
        review_warn(review, DECLINED, STALE_CACHE_TEXT);
        return OUTCOME_STALE;
    }
    const char *id = admission_id_of(review);
    const struct sizing sizing = id ? choose_and_remember(review, id) : (struct sizing){0};
    if (review->arena->exhausted) {
        review_warn(review, DECLINED,
                    "the request needs more memory than limits.requestBytes allows");
        return OUTCOME_DECLINED;
    }
    if (sizing.reason == SIZING_NO_POOL || sizing.reason == SIZING_TOO_MANY_WAITING) {
        review_warn(review, DECLINED, sizing_text(sizing.reason));
        return OUTCOME_DECLINED;
    }
    return sizing_is_choice(sizing.reason) ? apply(review, id, &sizing)
                                           : decline(review, sizing_text(sizing.reason));
}
