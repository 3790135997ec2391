#include "policy/model/budgets.h"

/* A selector that cannot be read is taken to cover the pod: better to leave it where it is. */
bool budget_covers(const struct budget *budget, const struct pod *pod)
{
    if (!same_text(budget->namespace_name, pod->namespace_name)) {
        return false;
    }
    for (size_t i = 0; i < budget->selector.count; i++) {
        if (budget->selector.items[i].operator_ == OPERATOR_INVALID) {
            return true;
        }
    }
    return selector_matches(&budget->selector, &pod->traits->labels, NULL);
}

void budgets_free(struct budgets *budgets)
{
    arena_free(&budgets->arena);
    *budgets = (struct budgets){0};
}
