/* Pinning the mode: joins the pod's accept to its required node affinity.
 *
 * Terms are alternatives, and a term's expressions must all hold. So each of the pod's own terms
 * gets the pin's expressions, in a copy of its own for each of the pin's terms. */
#include "policy/gpu/mig.h"
#include "policy/gpu/mode_pin.h"
#include "review.h"

#define DECLINED "slicewise did not pin the pod's GPU mode: %s"

static bool is_exact_everywhere(const struct mode_pin *pin, const struct snapshot *snapshot)
{
    bool has_witness = false;

    FOR_EACH_NODE(node, snapshot) {
        enum pin_fit fit = mode_pin_fit(pin, node);

        if (fit == PIN_INEXACT) {
            return false;
        }
        has_witness |= fit == PIN_EXACT;
    }
    return has_witness;
}

static bool find_exact_pin(struct review *review, struct mode_pin *pin)
{
    const struct pod_request *request = &review->request;
    const struct snapshot *snapshot = cache_snapshot(review->cache);
    bool found = false;

    for (enum dialect dialect = 0; !found && dialect < DIALECT_COUNT; dialect++) {
        found = mode_pin_init(pin, dialect, request->gpus[0].resource, request->accept) &&
                is_exact_everywhere(pin, snapshot);
    }
    snapshot_release(snapshot);
    return found;
}

static bool requirements_equal(const struct requirement *a, const struct requirement *b)
{
    bool equal = same_text(a->key, b->key) && a->operator_ == b->operator_ &&
                 a->on_name == b->on_name && a->values.count == b->values.count;

    for (size_t i = 0; equal && i < a->values.count; i++) {
        equal = same_text(a->values.items[i], b->values.items[i]);
    }
    return equal;
}

static bool term_includes(const struct selector *term, const struct selector *part)
{
    for (size_t wanted = 0; wanted < part->count; wanted++) {
        size_t i = 0;

        while (i < term->count && !requirements_equal(&term->items[i], &part->items[wanted])) {
            i++;
        }
        if (i == term->count) {
            return false;
        }
    }
    return true;
}

/* An empty term matches no node, and would match some with the pin in it. */
static bool needs_pin(const struct selector *term, const struct mode_pin *pin)
{
    for (size_t i = 0; i < pin->term_count; i++) {
        if (term_includes(term, &pin->terms[i])) {
            return false;
        }
    }
    return term->count > 0;
}

static void put_requirement(struct buffer *json, const struct requirement *requirement)
{
    buffer_puts(json, "{\"key\":");
    buffer_put_json(json, requirement->key);
    buffer_printf(json, ",\"operator\":\"%s\",\"values\":[", operator_name(requirement->operator_));
    for (size_t i = 0; i < requirement->values.count; i++) {
        buffer_puts(json, i > 0 ? "," : "");
        buffer_put_json(json, requirement->values.items[i]);
    }
    buffer_puts(json, "]}");
}

static void narrow(struct patch *patch, struct place term, const struct selector *by)
{
    const struct place expressions = patch_ensure_array(patch, term, "matchExpressions");

    for (size_t i = 0; i < by->count; i++) {
        struct buffer json = {0};

        put_requirement(&json, &by->items[i]);
        patch_append(patch, expressions, buffer_text(&json));
        patch->text.failed |= json.failed;
        buffer_free(&json);
    }
}

/* `count` is the length of `terms`, which grows by the copies. */
static void pin_term(struct patch *patch, struct place terms, size_t *count, struct place term,
                     const struct mode_pin *pin)
{
    for (size_t i = 1; i < pin->term_count; i++) {
        patch_append_copy(patch, terms, term);
        narrow(patch, place_element(patch, terms, (*count)++, term.json), &pin->terms[i]);
    }
    narrow(patch, term, &pin->terms[0]);
}

static void merge(struct review *review, const struct mode_pin *pin)
{
    struct patch *patch = &review->patch;
    const struct constraints *own = review->pod->constraints;
    struct place place = patch_ensure_object(patch, review->spec, "affinity");

    place = patch_ensure_object(patch, place, "nodeAffinity");
    place = patch_ensure_object(patch, place, "requiredDuringSchedulingIgnoredDuringExecution");

    const struct place terms = patch_ensure_array(patch, place, "nodeSelectorTerms");
    size_t count = (size_t)cJSON_GetArraySize(terms.json);
    if (!own || !own->has_affinity) {
        struct place term = place_element(patch, terms, count++, NULL);

        patch_append(patch, terms, "{}");
        pin_term(patch, terms, &count, term, pin);
        return;
    }
    const cJSON *json = terms.json ? terms.json->child : NULL;
    for (size_t i = 0; json && i < own->affinity_term_count; i++, json = json->next) {
        if (needs_pin(&own->affinity_terms[i], pin)) {
            pin_term(patch, terms, &count, place_element(patch, terms, i, json), pin);
        }
    }
}

static enum mutation_outcome decline(struct review *review, const char *cause)
{
    review_warn(review, DECLINED, cause);
    return OUTCOME_DECLINED;
}

enum mutation_outcome mutate_affinity(struct review *review)
{
    const struct pod_request *request = &review->request;
    const size_t length_before = review->patch.text.length;
    struct mode_pin pin;

    if (!review->config->admission.pin_mode || !request->pin_mode || request->accept == MODES_ALL ||
        request->fault != REFUSAL_NONE || review->pod->node_name) {
        return OUTCOME_NOT_ASKED;
    }
    if (request->gpu_count > 1 || !is_nvidia_resource(request->gpus[0].resource)) {
        return decline(review, "the pod must ask for exactly one NVIDIA resource");
    }
    if (!mode_pin_init(&pin, DIALECT_FEATURE_DISCOVERY, request->gpus[0].resource,
                       request->accept)) {
        return decline(review, "its resource comes in no mode that it accepts");
    }
    if (pin.term_count == 0) {
        return OUTCOME_UNCHANGED;
    }
    if (!review_knows_constraints(review)) {
        return decline(review, LONG_CONSTRAINTS_TEXT);
    }
    if (!review_has_fresh_cache(review)) {
        review_warn(review, DECLINED, STALE_CACHE_TEXT);
        return OUTCOME_STALE;
    }
    if (!find_exact_pin(review, &pin)) {
        return decline(review, "the nodes' labels do not show their modes exactly");
    }
    merge(review, &pin);
    return review->patch.text.length > length_before ? OUTCOME_CHANGED : OUTCOME_UNCHANGED;
}
