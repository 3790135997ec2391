/* PodDisruptionBudgets, as far as they say who may be evicted now. */
#ifndef SLICEWISE_POLICY_MODEL_BUDGETS_H
#define SLICEWISE_POLICY_MODEL_BUDGETS_H
#include "policy/model/arena.h"
#include "policy/model/objects.h"

struct budget {
    const char *namespace_name;
    const char *name;
    struct selector selector;
    int64_t allowed; /* evictions */
    bool is_met;     /* so it allows one as soon as there is one more healthy pod */
    struct budget *next;
};

/* Start from a zeroed struct. */
struct budgets {
    struct budget *first;
    size_t count;
    bool known; /* the API listed them, or a dump held at least one */
    struct arena arena;
};

/* Of KIND_BUDGET. It has one budget, or none if that covers nothing. */
struct budget_object {
    struct object_meta meta;
    struct budgets budgets;
};

struct snapshot;

/* They last as long as the snapshot's objects. Free them. */
struct budgets snapshot_budgets(const struct snapshot *snapshot);

bool budget_covers(const struct budget *budget, const struct pod *pod);
void budgets_free(struct budgets *budgets);

#endif
