#include "reprieve.h"

#include <stdlib.h>

#include "policy/gpu/foreign.h"
#include "policy/plan/eviction.h"

bool may_be_preempted(const struct fit *fit, const struct pod_info *info)
{
    const struct eviction_context context = {fit->snapshot->settings, .now = fit->snapshot->now,
                                             .priority = fit->pod->priority,
                                             .order = ORDER_PREEMPTED};

    return info->state == BINDING_BOUND && info->pod->priority < fit->pod->priority &&
           !info->pod->terminating && !is_kai_reservation(info->request) &&
           eviction_of(&context, info->pod).protection == PROTECTION_NONE;
}

int64_t start_of(const struct pod_info *info)
{
    return info->pod ? info->pod->started : 0;
}

static int compare_importance(const void *left, const void *right)
{
    const struct pod_info *a = *(const struct pod_info *const *)left;
    const struct pod_info *b = *(const struct pod_info *const *)right;

    if (a->request->priority != b->request->priority) {
        return a->request->priority > b->request->priority ? -1 : 1;
    }
    if (start_of(a) != start_of(b)) {
        return start_of(a) < start_of(b) ? -1 : 1;
    }
    int order = strcmp(a->request->traits->namespace_name, b->request->traits->namespace_name);
    return order ? order : strcmp(a->name, b->name);
}

void sort_by_importance(struct pod_list pods)
{
    qsort((void *)pods.items, pods.count, sizeof(struct pod_info *), compare_importance);
}

void reprieve(struct fit *fit, struct node_info *node, struct pod_list *victims)
{
    size_t kept = 0;

    for (size_t i = 0; i < victims->count; i++) {
        const struct pod_info *info = victims->items[i];

        node_add_pod(node, info);
        if (!fit_accepts(fit, node)) {
            node_remove_pod(node, info);
            victims->items[kept++] = info;
        }
    }
    victims->count = kept;
}

bool violates_budget(const struct budgets *budgets, struct pod_list pods, size_t index)
{
    const struct pod *pod = pods.items[index]->pod;

    for (const struct budget *budget = budgets && pod ? budgets->first : NULL; budget;
         budget = budget->next) {
        int64_t drawn = 0;

        if (pod->traits->labels.count == 0 || budget->selector.count == 0 ||
            !budget_covers(budget, pod)) {
            continue;
        }
        for (size_t i = 0; i <= index; i++) {
            drawn += pods.items[i]->pod && budget_covers(budget, pods.items[i]->pod);
        }
        if (drawn > budget->allowed) {
            return true;
        }
    }
    return false;
}

void append_and_free(struct pod_list *list, struct pod_list *more)
{
    FOR_EACH_POD(info, *more) {
        pod_list_add(list, info);
    }
    pod_list_free(more);
}

int compare_ranks(const struct harm *a, const struct harm *b)
{
    if (a->budget_violations != b->budget_violations) {
        return a->budget_violations < b->budget_violations ? -1 : 1;
    }
    return (a->top_priority > b->top_priority) - (a->top_priority < b->top_priority);
}
