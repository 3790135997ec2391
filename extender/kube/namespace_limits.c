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

/* An item that is listed twice limits pods no more than once, and part of a list is still true. */
static void end_list(void *limits, bool complete)
{
    (void)limits;
    (void)complete;
}

void namespace_limits_list(struct namespace_limits *limits, struct kube_client *client)
{
    const struct kube_collection ranges = {"limitranges", .path = "/api/v1/limitranges"};
    const struct kube_collection quotas = {"resourcequotas", .path = "/api/v1/resourcequotas"};
    const struct kube_sink range_sink = {limits, take_range, .list_end = end_list};
    const struct kube_sink quota_sink = {limits, take_quota, .list_end = end_list};
    struct error ignored;
    bool has_ranges = kube_list(client, &ranges, &range_sink, &ignored) == HTTP_OK;

    limits->known = kube_list(client, &quotas, &quota_sink, &ignored) == HTTP_OK && has_ranges;
}
