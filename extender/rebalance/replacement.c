/* Would an evicted pod come back? Quotas, policies and templates change after a pod has started. */
#include "decode/replacement.h"

#include <ctype.h>

#include "base/http_status.h"
#include "kube/namespace_limits.h"
#include "kube/pod_requests.h"
#include "policy/model/memory.h"
#include "rebalancer.h"

struct inquiry {
    struct rebalancer *rebalancer;
    struct namespace_limits limits; /* its arena holds the replies too */
};

/* Frees the path. NULL if the request failed. */
static const cJSON *get(struct inquiry *inquiry, struct buffer *path)
{
    const cJSON *object = NULL;

    if (send_request(inquiry->rebalancer, (struct kube_request){.path = path->data},
                     &inquiry->limits.arena, &object) == HTTP_NOT_FOUND) {
        inquiry->rebalancer->outcome = REBALANCE_STOPPED;
    }
    buffer_free(path);
    return object;
}

static const cJSON *get_owner(struct inquiry *inquiry, const struct pod *pod, const cJSON *owner)
{
    char *resource = arena_printf(&inquiry->limits.arena, "%ss", json_string(owner, "kind"));
    struct buffer path = {0};

    for (char *letter = resource; *letter; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    buffer_printf(&path, "/apis/%s/namespaces/", json_string(owner, "apiVersion"));
    kube_url_escape(&path, pod->namespace_name);
    buffer_putc(&path, '/');
    kube_url_escape(&path, resource);
    buffer_putc(&path, '/');
    kube_url_escape(&path, json_string(owner, "name"));
    return get(inquiry, &path);
}

/* Only the API server knows its webhooks and policies. It counts the victim against the quota, and
 * an account that may not create pods may not ask, so those two refusals say nothing. */
static const char *try_creating(struct inquiry *inquiry, const struct pod *pod,
                                const cJSON *replacement)
{
    char *body = allocated(cJSON_PrintUnformatted(replacement));
    struct buffer path = {0};
    const char *answer = inquiry->rebalancer->error.text;

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, pod->namespace_name);
    buffer_puts(&path, "/pods?dryRun=All");
    int status = send_request(inquiry->rebalancer,
                              (struct kube_request){"POST", path.data, .body = body}, NULL, NULL);
    buffer_free(&path);
    cJSON_free(body);
    return status / 100 == 2 || strstr(answer, "exceeded quota") ||
                   strstr(answer, "cannot create resource")
               ? NULL
               : arena_strdup(&inquiry->limits.arena, answer);
}

static bool would_be_replaced(struct inquiry *inquiry, const struct pod *pod)
{
    struct arena *arena = &inquiry->limits.arena;
    struct buffer path = {0};

    kube_put_pod_path(&path, pod);
    const cJSON *running = get(inquiry, &path);
    const cJSON *owner = template_owner_of(running);
    const cJSON *controller = owner ? get_owner(inquiry, pod, owner) : NULL;

    if (!running || (owner && !controller)) {
        return false;
    }
    const char *fault = find_replacement_fault(arena, running, controller, &inquiry->limits);

    fault = fault ? fault : try_creating(inquiry, pod, replacement_of(arena, running, controller));
    if (fault) {
        spare_workload(inquiry->rebalancer, pod);
    }
    return !fault || STOP(inquiry->rebalancer, "%s/%s might not be replaced: %s",
                          pod->namespace_name, pod->name, fault);
}

bool victims_would_be_replaced(struct rebalancer *rebalancer, const struct plan *plan)
{
    struct inquiry inquiry = {.rebalancer = rebalancer};
    const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);
    bool would =
        namespace_limits_list(&inquiry.limits, rebalancer->wiring.client, &rebalancer->error);

    rebalancer->outcome = REBALANCE_FAILED;
    namespace_limits_set_cluster(&inquiry.limits, snapshot);
    for (size_t i = 0; would && i < plan->count; i++) {
        const struct placements *evicted = &plan->proposals[i].evicted;

        for (size_t victim = 0; would && victim < evicted->count; victim++) {
            would = would_be_replaced(&inquiry, evicted->items[victim].pod);
        }
    }
    snapshot_release(snapshot);
    arena_free(&inquiry.limits.arena);
    return would;
}
