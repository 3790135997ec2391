/* Labels, selectors and taints, by kube-scheduler's rules. */
#include "policy/model/objects.h"

#include <stdlib.h>

#include "policy/model/quantity.h"

bool pod_is_daemon(const struct pod *pod)
{
    return same_text(pod->owner_kind, "DaemonSet") || same_text(pod->owner_kind, "Node");
}

uint32_t last_report_on(const struct pod *pod)
{
    return pod->nominated_node ? (uint32_t)fold_text(pod->failure, pod->nominated_node) | 1
                               : pod->failure;
}

const char *pod_scheduler(const struct pod *pod)
{
    return pod->scheduler_name ? pod->scheduler_name : DEFAULT_SCHEDULER;
}

bool pod_has_foreign_scheduler(const struct pod *pod, const char *ours)
{
    const char *name = pod_scheduler(pod);

    return !same_text(name, DEFAULT_SCHEDULER) && !same_text(name, ours);
}

const char *opt_out_key(enum opt_out opt_out)
{
    static const char *const keys[OPT_OUT_COUNT] = {
        [OPT_OUT_DO_NOT_DISRUPT] = "karpenter.sh/do-not-disrupt",
        [OPT_OUT_DO_NOT_EVICT] = "karpenter.sh/do-not-evict",
        [OPT_OUT_SAFE_TO_EVICT] = "cluster-autoscaler.kubernetes.io/safe-to-evict",
        [OPT_OUT_PREFER_NO_EVICTION] = "descheduler.alpha.kubernetes.io/prefer-no-eviction",
    };

    return keys[opt_out];
}

bool is_object_name(const char *name)
{
    const size_t longest = 253;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.");

    return length > 0 && length <= longest && name[length] == '\0' && !strchr("-.", name[0]) &&
           !strchr("-.", name[length - 1]);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

const char *text_without_prefix(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) ? text + strlen(prefix) : text;
}

bool text_ends_with(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

uint64_t fold_text(uint64_t hash, const char *text)
{
    size_t size = strlen(text) + 1;

    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    }
    return hash;
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct label *)a)->key, ((const struct label *)b)->key);
}

void labels_sort(struct labels *labels)
{
    if (labels->count > 1) {
        qsort(labels->items, labels->count, sizeof *labels->items, compare_labels);
    }
}

const char *labels_get(const struct labels *labels, const char *key)
{
    const struct label wanted = {.key = key};

    if (labels->count == 0) {
        return NULL;
    }
    const struct label *found =
        bsearch(&wanted, labels->items, labels->count, sizeof wanted, compare_labels);
    return found ? found->value : NULL;
}

const char *operator_name(enum selector_operator operator_)
{
    static const char *const names[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};

    return names[operator_];
}

bool names_contain(const struct names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++) {
        if (same_text(names->items[i], name)) {
            return true;
        }
    }
    return false;
}

static bool parse_integer(const char *text, int64_t *value)
{
    return text && text[strspn(text, "+-0123456789")] == '\0' && quantity_parse(text, value);
}

static bool compares(const struct requirement *requirement, const char *value)
{
    int64_t actual = 0;
    int64_t bound = 0;

    if (requirement->values.count != 1 || !parse_integer(value, &actual) ||
        !parse_integer(requirement->values.items[0], &bound)) {
        return false;
    }
    return requirement->operator_ == OPERATOR_GREATER_THAN ? actual > bound : actual < bound;
}

static bool is_met(const struct requirement *requirement, const char *value)
{
    switch (requirement->operator_) {
    case OPERATOR_IN:
        return names_contain(&requirement->values, value);
    case OPERATOR_NOT_IN:
        return !names_contain(&requirement->values, value);
    case OPERATOR_EXISTS:
        return value != NULL;
    case OPERATOR_DOES_NOT_EXIST:
        return value == NULL;
    case OPERATOR_GREATER_THAN:
    case OPERATOR_LESS_THAN:
        return compares(requirement, value);
    default:
        return false;
    }
}

bool selector_matches(const struct selector *selector, const struct labels *labels,
                      const char *name)
{
    for (size_t i = 0; i < selector->count; i++) {
        const struct requirement *requirement = &selector->items[i];
        const char *value = requirement->on_name ? name : labels_get(labels, requirement->key);

        if (!is_met(requirement, value)) {
            return false;
        }
    }
    return true;
}

bool node_term_matches(const struct selector *term, const struct node *node)
{
    return term->count > 0 && selector_matches(term, &node->labels, node->name);
}

static bool affinity_matches(const struct constraints *constraints, const struct node *node)
{
    for (size_t i = 0; i < constraints->affinity_term_count; i++) {
        if (node_term_matches(&constraints->affinity_terms[i], node)) {
            return true;
        }
    }
    return !constraints->has_affinity;
}

bool constraints_select(const struct constraints *constraints, const struct node *node)
{
    return !constraints ||
           (selector_matches(&constraints->node_selector, &node->labels, node->name) &&
            affinity_matches(constraints, node));
}

static bool tolerates_value(const struct toleration *toleration, const char *value)
{
    int64_t actual = 0;
    int64_t bound = 0;

    if (toleration->comparison == 0) {
        return toleration->any_value || same_text(toleration->taint.value, value);
    }
    return parse_integer(value, &actual) && parse_integer(toleration->taint.value, &bound) &&
           (actual > bound) - (actual < bound) == toleration->comparison;
}

bool constraints_tolerate(const struct constraints *constraints, const struct taint *taint)
{
    for (size_t i = 0; constraints && i < constraints->toleration_count; i++) {
        const struct toleration *toleration = &constraints->tolerations[i];
        const struct taint *pattern = &toleration->taint;

        if ((!pattern->effect || same_text(pattern->effect, taint->effect)) &&
            (!pattern->key || same_text(pattern->key, taint->key)) &&
            tolerates_value(toleration, taint->value)) {
            return true;
        }
    }
    return false;
}

const struct taint *untolerated_taint(const struct node *node,
                                      const struct constraints *constraints)
{
    for (size_t i = 0; i < node->taint_count; i++) {
        const struct taint *taint = &node->taints[i];

        if (!taint_is_soft(taint) && !constraints_tolerate(constraints, taint)) {
            return taint;
        }
    }
    return NULL;
}

bool constraints_tolerate_cordon(const struct constraints *constraints, const struct node *node)
{
    static const struct taint cordon = {"node.kubernetes.io/unschedulable", NULL, "NoSchedule"};

    return !node->cordoned || constraints_tolerate(constraints, &cordon);
}

bool constraints_allow(const struct constraints *constraints, const struct node *node)
{
    return constraints_tolerate_cordon(constraints, node) &&
           !untolerated_taint(node, constraints) && constraints_select(constraints, node);
}

int64_t pod_units_of(const struct pod *pod, const char *resource)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        if (same_text(pod->requests[i].resource, resource)) {
            return pod->requests[i].units;
        }
    }
    return 0;
}

static int compare_supplies(const void *a, const void *b)
{
    return strcmp(((const struct resource_supply *)a)->resource,
                  ((const struct resource_supply *)b)->resource);
}

void node_sort_resources(struct node *node)
{
    qsort(node->resources, node->resource_count, sizeof *node->resources, compare_supplies);
}

int64_t node_units_of(const struct node *node, const char *resource)
{
    for (size_t i = 0; i < node->resource_count; i++) {
        if (same_text(node->resources[i].resource, resource)) {
            return node->resources[i].allocatable;
        }
    }
    return 0;
}

bool node_is_ready(const struct node *node)
{
    for (size_t i = 0; i < node->taint_count; i++) {
        const char *key = node->taints[i].key;

        if (same_text(key, "node.kubernetes.io/not-ready") ||
            same_text(key, "node.kubernetes.io/unreachable")) {
            return false;
        }
    }
    return true;
}
