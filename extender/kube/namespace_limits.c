#include "kube/namespace_limits.h"

#include "base/http_status.h"
#include "base/json.h"
#include "kube/informer.h"

enum {
    QUOTA_LIST_BYTES = 1024 * 1024,
};

struct listing {
    struct namespace_limits *limits;
    enum limit_kind kind;
};

static void take_item(void *context, const cJSON *object)
{
    const struct listing *listing = context;

    namespace_limits_add(listing->limits, listing->kind, object);
}

bool namespace_limits_list(struct namespace_limits *limits, struct kube_client *client,
                           struct error *error)
{
    static const struct kube_collection collections[LIMIT_KIND_COUNT] = {
        [LIMIT_RANGE] = {"limitranges", .path = "/api/v1/limitranges"},
        [LIMIT_QUOTA] = {"resourcequotas", .path = "/api/v1/resourcequotas"},
        [LIMIT_PRIORITY_CLASS] = {"priorityclasses",
                                  .path = "/apis/scheduling.k8s.io/v1/priorityclasses"},
        [LIMIT_RUNTIME_CLASS] = {"runtimeclasses", .path = "/apis/node.k8s.io/v1/runtimeclasses"},
    };
    bool knows_all = true;

    for (enum limit_kind kind = 0; kind < LIMIT_KIND_COUNT; kind++) {
        /* An item that is listed twice limits pods only once, and part of a list is still true. */
        const struct kube_sink sink = {&(struct listing){limits, kind}, .list_item = take_item};

        limits->knows[kind] = kube_list(client, &collections[kind], &sink, error) == HTTP_OK;
        knows_all = knows_all && limits->knows[kind];
    }
    return knows_all;
}

int namespace_quotas_read(struct namespace_limits *limits, struct kube_client *client,
                          const char *namespace_name, int64_t timeout_ms, struct error *error)
{
    struct buffer path = {0};
    struct buffer reply = {.limit = QUOTA_LIST_BYTES};

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, namespace_name);
    buffer_puts(&path, "/resourcequotas");

    const struct kube_request request = {.path = buffer_text(&path), .timeout_ms = timeout_ms};
    const int status = kube_send(client, &request, &reply, error);
    const cJSON *list =
        status == HTTP_OK ? json_parse(&limits->arena, buffer_span(&reply), error) : NULL;
    const cJSON *items = json_array(list, "items");
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, items) {
        namespace_limits_add(limits, LIMIT_QUOTA, item);
    }
    buffer_free(&path);
    buffer_free(&reply);
    return status == HTTP_OK && !list ? 0 : status;
}
