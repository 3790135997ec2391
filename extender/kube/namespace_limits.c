#include "kube/namespace_limits.h"

#include "base/http_status.h"
#include "kube/informer.h"

static void take_range(void *limits, const cJSON *object)
{
    limit_range_add(limits, object);
}

static void take_quota(void *limits, const cJSON *object)
{
    quota_add(limits, object);
}

static void take_priority_class(void *limits, const cJSON *object)
{
    priority_class_add(limits, object);
}

/* An item that is listed twice limits pods no more than once, and part of a list is still true. */
static void end_list(void *limits, bool complete)
{
    (void)limits;
    (void)complete;
}

static bool list(struct namespace_limits *limits, struct kube_client *client, const char *path,
                 void (*take)(void *limits, const cJSON *object))
{
    const struct kube_collection collection = {strrchr(path, '/') + 1, .path = path};
    const struct kube_sink sink = {limits, take, .list_end = end_list};
    struct error ignored;

    return kube_list(client, &collection, &sink, &ignored) == HTTP_OK;
}

void namespace_limits_list(struct namespace_limits *limits, struct kube_client *client)
{
    bool has_ranges = list(limits, client, "/api/v1/limitranges", take_range);

    limits->known = list(limits, client, "/api/v1/resourcequotas", take_quota) && has_ranges;
    limits->knows_priority_classes =
        list(limits, client, "/apis/scheduling.k8s.io/v1/priorityclasses", take_priority_class);
}
