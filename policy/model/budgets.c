#include "policy/model/budgets.h"

#include "policy/model/snapshot.h"

struct budgets snapshot_budgets(const struct snapshot *snapshot)
{
    const struct object_table *all = snapshot->objects[KIND_BUDGET];
    struct budgets budgets = {.known = snapshot_has_read(snapshot, KIND_BUDGET)};

    for (size_t i = 0; i < all->count; i++) {
        const struct budget *own =
            ((const struct budget_object *)all->slots[i].object)->budgets.first;

        if (own) {
            struct budget *copy = ARENA_NEW(&budgets.arena, struct budget, 1);

            *copy = *own;
            copy->next = budgets.first;
            budgets.first = copy;
            budgets.count++;
        }
    }
    return budgets;
}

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
