/* PodDisruptionBudgets, as far as they say who may be evicted now. */
#ifndef SLICEWISE_DECODE_BUDGETS_H
#define SLICEWISE_DECODE_BUDGETS_H

#include "decode/dump.h"
#include "policy/model/arena.h"
#include "policy/model/objects.h"

struct budget {
    const char *namespace_name;
    const char *name;
    struct selector selector;
    int64_t allowed; /* evictions */
    struct budget *next;
};

/* Start from a zeroed struct. */
struct budgets {
    struct budget *first;
    size_t count;
    bool known; /* the API listed them, or a dump held at least one */
    struct arena arena;
};

/* Replaces an earlier budget of the same name. */
void budgets_add(struct budgets *budgets, const cJSON *object);

/* A dump_visitor whose context is a struct budgets. It passes over other kinds. */
bool budgets_visit(void *context, const struct dump_item *item, struct error *error);

bool budget_covers(const struct budget *budget, const struct pod *pod);
void budgets_free(struct budgets *budgets);

#endif
