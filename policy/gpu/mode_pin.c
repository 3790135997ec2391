#include "policy/gpu/mode_pin.h"

#include <stdio.h>

#include "evidence.h"
#include "policy/gpu/mig.h"

static const struct {
    const char *time_sliced; /* the value of the sharing label */
    const char *partition_key;
} dialects[DIALECT_COUNT] = {
    [DIALECT_FEATURE_DISCOVERY] = {"time-slicing", NVIDIA_GPU ".slices.gi"},
    [DIALECT_GKE] = {"time-sharing", GKE_PREFIX "gpu-partition-size"},
};

static mode_set unshared_modes_of(const char *resource)
{
    if (text_ends_with(resource, SHARED_SUFFIX)) {
        return 0;
    }
    bool names_a_slice = text_starts_with(resource, NVIDIA_MIG_PREFIX);
    return names_a_slice ? MODE_BIT(MODE_MIG) : MODE_BIT(MODE_MIG) | MODE_BIT(MODE_WHOLE);
}

static void name_labels(struct mode_pin *pin, enum dialect dialect)
{
    size_t suffix = text_ends_with(pin->resource, SHARED_SUFFIX) ? strlen(SHARED_SUFFIX) : 0;

    if (dialect == DIALECT_GKE) {
        snprintf(pin->sharing_key, sizeof pin->sharing_key, GKE_PREFIX "gpu-sharing-strategy");
        pin->witness = GKE_PREFIX "accelerator";
    } else {
        snprintf(pin->sharing_key, sizeof pin->sharing_key, "%.*s.sharing-strategy",
                 (int)(strlen(pin->resource) - suffix), pin->resource);
        pin->witness = pin->sharing_key;
    }
}

/* A new term, which tests whether the node is shared in one of these modes. */
static struct selector *add_term(struct mode_pin *pin, enum dialect dialect,
                                 enum selector_operator operator_, mode_set modes)
{
    size_t index = pin->term_count++;
    struct names values = {.items = pin->values[index]};

    if (modes & MODE_BIT(MODE_TIME_SLICED)) {
        values.items[values.count++] = dialects[dialect].time_sliced;
    }
    if (modes & MODE_BIT(MODE_MPS)) {
        values.items[values.count++] = "mps";
    }
    pin->requirements[index][0] =
        (struct requirement){pin->sharing_key, operator_, .values = values};
    pin->terms[index] = (struct selector){pin->requirements[index], 1};
    return &pin->terms[index];
}

/* "Not shared" is NotIn, and not In [none], so that an autoscaler's template of an ordinary node
 * matches without any label. */
bool mode_pin_init(struct mode_pin *pin, enum dialect dialect, const char *resource,
                   mode_set accept)
{
    const mode_set possible = unshared_modes_of(resource);
    const mode_set unshared = accept & possible;
    const mode_set shared = accept & MODES_SHARED;

    *pin = (struct mode_pin){.resource = resource, .accept = accept};
    name_labels(pin, dialect);
    if (unshared == possible && shared == MODES_SHARED) {
        return true;
    }
    if (unshared && unshared == possible) {
        add_term(pin, dialect, OPERATOR_NOT_IN, MODES_SHARED & (mode_set)~shared);
        return true;
    }
    if (unshared) {
        struct selector *term = add_term(pin, dialect, OPERATOR_NOT_IN, MODES_SHARED);

        term->items[term->count++] = (struct requirement){
            .key = dialects[dialect].partition_key,
            .operator_ = unshared == MODE_BIT(MODE_MIG) ? OPERATOR_EXISTS : OPERATOR_DOES_NOT_EXIST,
        };
    }
    if (shared) {
        add_term(pin, dialect, OPERATOR_IN, shared);
    }
    return pin->term_count > 0;
}

enum pin_fit mode_pin_fit(const struct mode_pin *pin, const struct node_info *node)
{
    const struct pool *pool = node_pool(node, pin->resource);
    const struct labels *labels = &node->object->labels;
    bool matches = pin->term_count == 0;

    if (!pool || pool->allocatable == 0 || pool->phantom || node->refusal != REFUSAL_NONE) {
        return PIN_IRRELEVANT;
    }
    for (size_t i = 0; i < pin->term_count; i++) {
        matches |= selector_matches(&pin->terms[i], labels, NULL);
    }
    bool is_accepted = (pin->accept & MODE_BIT(pool->mode)) != 0;
    return labels_get(labels, pin->witness) && matches == is_accepted ? PIN_EXACT : PIN_INEXACT;
}
