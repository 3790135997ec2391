#include "policy/gpu/read.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "policy/gpu/mig.h"
#include "policy/model/allocator.h"
#include "policy/model/quantity.h"

bool is_gpu_resource(const struct settings *settings, const char *resource)
{
    for (size_t i = 0; i < settings->node_rules.count; i++) {
        if (same_text(settings->node_rules.items[i].resource, resource)) {
            return true;
        }
    }
    return is_nvidia_resource(resource);
}

static bool pod_matches(const struct pod_match *match, const struct pod *pod)
{
    const struct names *namespaces = &match->namespaces;
    const struct names *classes = &match->priority_classes;

    return (namespaces->count == 0 || names_contain(namespaces, pod->namespace_name)) &&
           (classes->count == 0 || names_contain(classes, pod->priority_class)) &&
           selector_matches(&match->labels, &pod->traits->labels, NULL);
}

static void note_fault(struct pod_request *request, enum refusal fault)
{
    if (request->fault == REFUSAL_NONE) {
        request->fault = fault;
    }
}

static void read_requests(const struct settings *settings, const struct pod *pod,
                          struct pod_request *request)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        const struct resource_request *wanted = &pod->requests[i];

        if (wanted->units == 0 || !is_gpu_resource(settings, wanted->resource)) {
            continue;
        }
        if (request->gpu_count == MAX_GPU_REQUESTS) {
            note_fault(request, REFUSAL_TOO_MANY_RESOURCES);
            return;
        }
        request->gpus[request->gpu_count++] = (struct gpu_request){
            .resource = wanted->resource,
            .units = (int32_t)min64(wanted->units, MAX_UNITS),
            .container_units = (int16_t)min64(wanted->container_units, INT16_MAX),
        };
    }
}

/* Less than a mebibyte is a forgotten or mistyped unit, as in "12" or "500m". */
static bool parse_gpu_memory(const char *text, int64_t *bytes)
{
    int64_t value = 0;

    if (!quantity_parse(text, &value) || value < MEBIBYTE) {
        return false;
    }
    *bytes = value;
    return true;
}

static bool parse_sharing(const char *text, enum sharing_policy *sharing)
{
    *sharing = strcasecmp(text, "pack") == 0 ? SHARING_PACK : SHARING_SPREAD;
    return *sharing == SHARING_PACK || strcasecmp(text, "spread") == 0;
}

static bool asks_to_pack(const struct pod *pod)
{
    const char *text = labels_get(&pod->annotations, ANNOTATION_SHARING_POLICY);
    enum sharing_policy sharing = SHARING_SPREAD;

    return text && parse_sharing(text, &sharing) && sharing == SHARING_PACK;
}

/* At most `edits` insertions, deletions and replacements turn one into the other. */
static bool is_within_edits(const char *a, const char *b, int edits)
{
    while (*a && tolower((unsigned char)*a) == *b) {
        a++;
        b++;
    }
    if (!*a || !*b) {
        return strlen(a) + strlen(b) <= (size_t)edits;
    }
    return edits > 0 &&
           (is_within_edits(a + 1, b + 1, edits - 1) || is_within_edits(a + 1, b, edits - 1) ||
            is_within_edits(a, b + 1, edits - 1));
}

static bool has_misspelt(const struct pod *pod, const char *known)
{
    const int slip = 2;

    for (size_t i = 0; i < pod->annotations.count; i++) {
        const char *key = pod->annotations.items[i].key;

        if (!same_text(key, known) && is_within_edits(key, known, slip)) {
            return true;
        }
    }
    return false;
}

/* A slip would silently drop a need. Other unknown names pass, as a later release may add some. */
static bool has_misspelt_annotation(const struct pod *pod)
{
    static const char *const known[] = {ANNOTATION_ACCEPT, ANNOTATION_GPU_MEMORY,
                                        ANNOTATION_MAX_SHARERS, ANNOTATION_SHARING_POLICY,
                                        ANNOTATION_RIGHT_SIZE};

    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (has_misspelt(pod, known[i])) {
            return true;
        }
    }
    return false;
}

int64_t movable_parse(const char *text)
{
    double milliseconds = 0;

    if (strcasecmp(text, "true") == 0) {
        return MOVABLE_ALWAYS;
    }
    if (strcasecmp(text, "false") == 0) {
        return MOVABLE_NEVER;
    }
    return duration_parse(text, &milliseconds) && milliseconds > 0
               ? (int64_t)fmin(ceil(milliseconds / 1000), INT32_MAX)
               : MOVABLE_INVALID;
}

int64_t movable_of(const struct settings *settings, const struct pod *pod)
{
    const struct pod_rules *rules = &settings->pod_rules;
    const char *text = labels_get(&pod->annotations, ANNOTATION_MOVABLE);

    if (has_misspelt(pod, ANNOTATION_MOVABLE)) {
        return MOVABLE_INVALID;
    }
    if (text) {
        return movable_parse(text);
    }
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->items[i].defaults.movable && pod_matches(&rules->items[i].match, pod)) {
            return rules->items[i].defaults.movable;
        }
    }
    return 0;
}

/* Anything but "true" leaves the pod alone. Admission warns of a value that is not "false". */
static enum tristate read_switch(const struct pod *pod, const char *key)
{
    const char *text = labels_get(&pod->annotations, key);

    if (!text) {
        return 0;
    }
    return strcasecmp(text, "true") == 0 ? TRISTATE_TRUE : TRISTATE_FALSE;
}

static struct preferences read_annotations(const struct pod *pod, struct pod_request *request)
{
    const char *accept = labels_get(&pod->annotations, ANNOTATION_ACCEPT);
    const char *memory = labels_get(&pod->annotations, ANNOTATION_GPU_MEMORY);
    const char *sharers = labels_get(&pod->annotations, ANNOTATION_MAX_SHARERS);
    const char *sharing = labels_get(&pod->annotations, ANNOTATION_SHARING_POLICY);
    struct preferences stated = {
        .right_size = read_switch(pod, ANNOTATION_RIGHT_SIZE),
        .route = read_switch(pod, ANNOTATION_ROUTE),
        .pin_mode = read_switch(pod, ANNOTATION_PIN_MODE),
    };

    if (has_misspelt_annotation(pod)) {
        note_fault(request, REFUSAL_MISSPELT_ANNOTATION);
    }
    if (accept && !modes_parse(accept, &stated.accept)) {
        note_fault(request, REFUSAL_BAD_ACCEPT);
    }
    if (memory && !parse_gpu_memory(memory, &stated.gpu_memory)) {
        note_fault(request, REFUSAL_BAD_GPU_MEMORY);
    }
    if (sharers && (!count_parse(sharers, &stated.max_sharers) || stated.max_sharers == 0)) {
        note_fault(request, REFUSAL_BAD_MAX_SHARERS);
    }
    if (sharing && !parse_sharing(sharing, &stated.sharing)) {
        note_fault(request, REFUSAL_BAD_SHARING_POLICY);
    }
    return stated;
}

static void fill_in(struct preferences *stated, const struct preferences *defaults)
{
    stated->accept = stated->accept ? stated->accept : defaults->accept;
    stated->gpu_memory = stated->gpu_memory ? stated->gpu_memory : defaults->gpu_memory;
    stated->max_sharers = stated->max_sharers ? stated->max_sharers : defaults->max_sharers;
    stated->sharing = stated->sharing ? stated->sharing : defaults->sharing;
    stated->right_size = stated->right_size ? stated->right_size : defaults->right_size;
    stated->route = stated->route ? stated->route : defaults->route;
    stated->pin_mode = stated->pin_mode ? stated->pin_mode : defaults->pin_mode;
}

/* A bound may give the pod more than it asked for, never less: then the pod is refused. */
static void apply_bounds(struct pod_request *request, const struct pod_bounds *bounds)
{
    if (bounds->accept) {
        request->accept &= bounds->accept;
    }
    if (!request->accept) {
        note_fault(request, REFUSAL_ACCEPT_OUT_OF_BOUNDS);
    }
    if (bounds->max_gpu_memory && request->gpu_memory > bounds->max_gpu_memory) {
        note_fault(request, REFUSAL_GPU_MEMORY_OUT_OF_BOUNDS);
    }
    if (bounds->max_sharers &&
        (!request->max_sharers || request->max_sharers > bounds->max_sharers)) {
        request->max_sharers = bounds->max_sharers;
    }
}

static void read_preferences(const struct settings *settings, const struct pod *pod,
                             struct pod_request *request)
{
    const struct pod_rules *rules = &settings->pod_rules;
    struct preferences stated = read_annotations(pod, request);

    for (size_t i = 0; i < rules->count; i++) {
        if (pod_matches(&rules->items[i].match, pod)) {
            fill_in(&stated, &rules->items[i].defaults);
        }
    }
    request->accept = stated.accept ? stated.accept : MODES_ALL;
    request->gpu_memory = stated.gpu_memory;
    request->max_sharers = stated.max_sharers;
    request->packs = stated.sharing == SHARING_PACK;
    request->right_size = stated.right_size == TRISTATE_TRUE;
    request->route = stated.route != TRISTATE_FALSE;
    request->pin_mode = stated.pin_mode != TRISTATE_FALSE;

    for (size_t i = 0; i < rules->count; i++) {
        const struct pod_bounds *bounds = &rules->items[i].bounds;

        if (!pod_matches(&rules->items[i].match, pod)) {
            continue;
        }
        if (stated.max_sharers && stated.max_sharers < bounds->min_sharers) {
            note_fault(request, REFUSAL_MAX_SHARERS_OUT_OF_BOUNDS);
        }
        apply_bounds(request, bounds);
    }
    bool is_sized = stated.accept || (request->right_size && stated.gpu_memory);
    bool may_be_large = !is_sized && (request->accept & MODE_BIT(MODE_WHOLE));
    request->wants_part = !may_be_large && (request->accept & ~MODE_BIT(MODE_WHOLE));
}

/* A claim that we cannot read may be for any device, so only the pod's own word counts there. */
static bool may_claim_gpus(const struct pod *pod, const struct pod_claims *claims)
{
    return claims && claims->is_in_doubt &&
           (claims->has_gpus || labels_get(&pod->annotations, ANNOTATION_ACCEPT) ||
            labels_get(&pod->annotations, ANNOTATION_GPU_MEMORY));
}

struct pod_request pod_request_with(const struct settings *settings, const struct pod *pod,
                                    const struct pod_claims *claims)
{
    struct pod_request request = {
        .cpu_milli = pod->cpu_milli,
        .memory_bytes = pod->memory_bytes,
        .ephemeral_bytes = pod->ephemeral_bytes,
        .workload = pod->traits->workload.id,
        .traits = pod->traits,
        .constraints = pod->constraints,
        .priority = pod->priority,
        .accept = MODES_ALL,
        .is_daemon = pod_is_daemon(pod),
        .claims = claims,
    };

    read_requests(settings, pod, &request);
    if (claims) {
        request_set_claimed(&request, claims->gpus, claims->gpu_count);
    }
    if (request.gpu_count > 0 || may_claim_gpus(pod, claims)) {
        read_preferences(settings, pod, &request);
    } else {
        request.packs = asks_to_pack(pod);
    }
    return request;
}
