#include "kube/budgets.h"

#include "base/http_status.h"
#include "kube/informer.h"

static void take_item(void *budgets, const cJSON *object)
{
    budgets_add(budgets, object);
}

static void end_list(void *context, bool complete)
{
    struct budgets *budgets = context;

    if (!complete) {
        budgets_free(budgets);
    }
    budgets->known = complete;
}

bool budgets_list(struct budgets *budgets, struct kube_client *client, struct error *error)
{
    const struct kube_collection collection = {
        .name = "poddisruptionbudgets",
        .path = "/apis/policy/v1/poddisruptionbudgets",
    };
    const struct kube_sink sink = {budgets, take_item, .list_end = end_list};

    return kube_list(client, &collection, &sink, error) == HTTP_OK;
}
