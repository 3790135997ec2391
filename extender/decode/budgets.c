#include "decode/budgets.h"

#include "decoder.h"

/* The API server refuses evictions until the controller has seen the latest spec. */
static int64_t allowed_evictions(const cJSON *object)
{
    const cJSON *status = json_object(object, "status");
    int64_t generation = json_integer(json_object(object, "metadata"), "generation", 0);

    if (json_integer(status, "observedGeneration", 0) < generation) {
        return 0;
    }
    return json_integer(status, "disruptionsAllowed", 0);
}

static struct budget *find_or_add(struct budgets *budgets, const char *namespace_name,
                                  const char *name)
{
    for (struct budget *budget = budgets->first; budget; budget = budget->next) {
        if (same_text(budget->name, name) && same_text(budget->namespace_name, namespace_name)) {
            return budget;
        }
    }
    struct budget *budget = ARENA_NEW(&budgets->arena, struct budget, 1);
    budget->namespace_name = arena_strdup(&budgets->arena, namespace_name);
    budget->name = arena_strdup(&budgets->arena, name);
    budget->next = budgets->first;
    budgets->first = budget;
    budgets->count++;
    return budget;
}

void budgets_add(struct budgets *budgets, const cJSON *object)
{
    const cJSON *metadata = json_object(object, "metadata");
    const cJSON *status = json_object(object, "status");
    const cJSON *selector = json_object(json_object(object, "spec"), "selector");
    const char *namespace_name = json_string(metadata, "namespace");
    const char *name = json_string(metadata, "name");

    /* An empty selector covers the whole namespace, but a missing one covers nothing. */
    if (!selector) {
        return;
    }
    struct budget *budget =
        find_or_add(budgets, namespace_name ? namespace_name : "default", name ? name : "");
    budget->selector = label_selector_decode(&budgets->arena, selector);
    budget->allowed = allowed_evictions(object);
    budget->is_met =
        json_integer(status, "currentHealthy", 0) >= json_integer(status, "desiredHealthy", 0);
}

bool budgets_visit(void *context, const struct dump_item *item, struct error *error)
{
    struct budgets *budgets = context;

    (void)error;
    if (strcasecmp(item->kind, "PodDisruptionBudget") == 0) {
        budgets->known = true;
        budgets_add(budgets, item->object);
    }
    return true;
}

static void destroy_budget(void *object)
{
    budgets_free(&((struct budget_object *)object)->budgets);
    object_meta_release(object);
}

struct object_meta *budget_decode(const cJSON *json)
{
    struct budget_object *object = counted_new(sizeof *object, destroy_budget);

    budgets_add(&object->budgets, json);
    return &object->meta;
}
