#include "policy/model/affinity.h"

/* A key that the pod itself lacks is passed over. */
static bool keys_compare_as(const struct names *keys, const struct labels *own,
                            const struct labels *other, bool equal)
{
    for (size_t i = 0; i < keys->count; i++) {
        const char *value = labels_get(own, keys->items[i]);

        if (value && same_text(value, labels_get(other, keys->items[i])) != equal) {
            return false;
        }
    }
    return true;
}

bool pod_selector_matches(const struct pod_selector *selector, const struct labels *own,
                          const struct labels *other)
{
    return selector_matches(&selector->labels, other, NULL) &&
           keys_compare_as(&selector->match_label_keys, own, other, true) &&
           keys_compare_as(&selector->mismatch_label_keys, own, other, false);
}

bool prefers_by_other_pods(const struct affinity *affinity)
{
    bool prefers = false;

    for (size_t i = 0; affinity && i < affinity->pod_term_count; i++) {
        prefers |= !affinity->pod_terms[i].is_required;
    }
    for (size_t i = 0; affinity && i < affinity->spread_count; i++) {
        prefers |= !affinity->spreads[i].is_required;
    }
    return prefers;
}
