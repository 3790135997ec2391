/* From an AdmissionReview to its reply. */
#include "admission.h"

#include <strings.h>

#include "base/log.h"
#include "policy/gpu/read.h"
#include "review.h"

#define REVIEW_VERSION "admission.k8s.io/v1"

enum {
    /* The most that the API server takes in one request. */
    MAX_PATCH_BYTES = 3 * 1024 * 1024,
};

const char *mutation_code(enum mutation mutation)
{
    static const char *const codes[MUTATION_COUNT] = {"right_size", "route", "pin_mode",
                                                      "mark_managed"};

    return codes[mutation];
}

const char *outcome_code(enum mutation_outcome outcome)
{
    static const char *const codes[OUTCOME_COUNT] = {"not_asked", "changed", "unchanged",
                                                     "declined", "stale"};

    return codes[outcome];
}

/* By now the API server has given the default to a pod that named no scheduler. */
static enum mutation_outcome mutate_scheduler(struct review *review)
{
    const char *own = pod_scheduler(review->pod);
    const char *ours = review->config->settings.scheduler_name;

    if (!review->config->admission.route || !review->request.route || review->pod->node_name) {
        return OUTCOME_NOT_ASKED;
    }
    if (same_text(own, ours) || !same_text(own, DEFAULT_SCHEDULER)) {
        return OUTCOME_UNCHANGED;
    }
    patch_set_text(&review->patch, review->spec, "schedulerName", ours);
    return OUTCOME_CHANGED;
}

static void warn_of_bad_annotations(struct review *review)
{
    static const char *const switches[] = {ANNOTATION_RIGHT_SIZE, ANNOTATION_ROUTE,
                                           ANNOTATION_PIN_MODE};

    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        const char *value = labels_get(&review->pod->annotations, switches[i]);

        if (value && strcasecmp(value, "true") != 0 && strcasecmp(value, "false") != 0) {
            review_warn(review, "%s must be \"true\" or \"false\"; slicewise took it as false",
                        switches[i]);
        }
    }
    if (movable_of(&review->config->settings, review->pod) == MOVABLE_INVALID) {
        review_warn(review, MOVABLE_FAULT "; slicewise took it as false");
    }
    if (review->request.fault != REFUSAL_NONE) {
        review_warn(review, "slicewise will not place the pod: %s",
                    refusal_words(review->request.fault));
    }
}

static void log_review(const struct review *review, const enum mutation_outcome *outcomes)
{
    LOG(LOG_DEBUG, "mutate", LOG_TEXT("namespace", review->pod->namespace_name),
        LOG_TEXT("name", review->pod->name), LOG_TEXT("resource", review->request.gpus[0].resource),
        LOG_TEXT("right_size", outcome_code(outcomes[MUTATION_RIGHT_SIZE])),
        LOG_TEXT("route", outcome_code(outcomes[MUTATION_ROUTE])),
        LOG_TEXT("pin_mode", outcome_code(outcomes[MUTATION_PIN_MODE])),
        LOG_TEXT("mark_managed", outcome_code(outcomes[MUTATION_MARK_MANAGED])),
        LOG_TEXT("dry_run", review->is_dry_run ? "true" : NULL));
}

/* A claim is another object, so all that we can do for such a pod is to see that slicewise is asked
 * about it. */
static void mutate_claiming_pod(struct review *review, enum mutation_outcome *outcomes)
{
    if (!review_read_claims(review)) {
        return;
    }
    outcomes[MUTATION_ROUTE] = mutate_scheduler(review);
    if (outcomes[MUTATION_ROUTE] != OUTCOME_CHANGED) {
        outcomes[MUTATION_MARK_MANAGED] = mutate_managed(review);
    }
    log_review(review, outcomes);
}

static void mutate_pod(struct review *review, const cJSON *object, enum mutation_outcome *outcomes)
{
    const struct place root = {"", object};
    struct error problem = {0};

    review->object = object;
    review->pod = pod_decode(object, DETAIL_PLACEMENT, &problem);
    if (!review->pod) {
        review_warn(review, "slicewise left the pod as it is: %s", problem.text);
        return;
    }
    review->request = pod_request_of(&review->config->settings, review->pod);
    if (review->request.gpu_count > 0) {
        review->metadata = place_member(&review->patch, root, "metadata");
        review->spec = place_member(&review->patch, root, "spec");
        warn_of_bad_annotations(review);
        outcomes[MUTATION_RIGHT_SIZE] = mutate_size(review);
        outcomes[MUTATION_ROUTE] = mutate_scheduler(review);
        outcomes[MUTATION_PIN_MODE] = mutate_affinity(review);
        log_review(review, outcomes);
    } else if (review->pod->resource_claim_count > 0) {
        review->spec = place_member(&review->patch, root, "spec");
        mutate_claiming_pod(review, outcomes);
    }
    pod_release(review->pod);
}

/* What the mutations change is fixed once a pod exists. */
static bool creates_a_pod(const cJSON *request)
{
    const cJSON *kind = json_object(request, "kind");
    const char *group = json_string(kind, "group");
    const char *subresource = json_string(request, "subResource");

    return json_string_is(request, "operation", "CREATE") && json_string_is(kind, "kind", "Pod") &&
           (!group || !*group) && (!subresource || !*subresource);
}

static void put_patch(struct json_writer *json, struct review *review)
{
    const struct buffer *patch = &review->patch.text;

    patch_finish(&review->patch);
    if (review->arena->exhausted) {
        review_warn(review, "slicewise left the pod as it is: it needs more memory than "
                            "limits.requestBytes allows");
    } else if (patch->failed) {
        review_warn(review, "slicewise left the pod as it is: the patch is larger than %zu bytes",
                    patch->limit);
    } else if (patch->length > 0) {
        json_put_string(json, "patchType", "JSONPatch");
        json_put_base64(json, "patch", buffer_span(patch));
    }
}

static void write_reply(struct review *review, struct buffer *reply)
{
    struct json_writer json = {.output = reply};

    json_begin_object(&json, NULL);
    json_put_string(&json, "apiVersion", REVIEW_VERSION);
    json_put_string(&json, "kind", "AdmissionReview");
    json_begin_object(&json, "response");
    json_put_bool(&json, "allowed", true);
    json_put_string(&json, "uid", review->request_uid);
    put_patch(&json, review);
    if (review->warnings.output->length > 0) {
        json_begin_array(&json, "warnings");
        json_put_encoded(&json, NULL, buffer_span(review->warnings.output));
        json_end_array(&json);
    }
    json_end_object(&json);
    json_end_object(&json);
    buffer_putc(reply, '\n');
}

bool admission_review(struct cache *cache, struct arena *arena, struct span body,
                      struct buffer *reply, struct admission *admission, struct error *error)
{
    const cJSON *json = json_parse(arena, body, error);
    const cJSON *request = json_object(json, "request");
    struct buffer warnings = {0};
    struct review review = {
        .cache = cache,
        .arena = arena,
        .request_uid = json_string(request, "uid"),
        .is_dry_run = json_is_true(request, "dryRun"),
        .patch = {arena, .text.limit = MAX_PATCH_BYTES},
        .warnings.output = &warnings,
    };

    if (!json) {
        return false;
    }
    if (!json_string_is(json, "apiVersion", REVIEW_VERSION) || !review.request_uid) {
        return FAIL(error, "expected an AdmissionReview of " REVIEW_VERSION " with request.uid");
    }
    *admission = (struct admission){.is_dry_run = review.is_dry_run};
    review.config = cache_config(cache);
    if (creates_a_pod(request) && !review.config->observe_only) {
        mutate_pod(&review, json_object(request, "object"), admission->outcomes);
    }
    write_reply(&review, reply);
    config_release(review.config);
    buffer_free(&review.patch.text);
    buffer_free(&warnings);
    return true;
}
