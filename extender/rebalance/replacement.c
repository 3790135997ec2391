/* Would an evicted pod come back? Quotas, policies and templates change after a pod has started. */
#include "decode/replacement.h"

#include "base/http_status.h"
#include "kube/namespace_limits.h"
#include "kube/pod_requests.h"
#include "policy/model/memory.h"
#include "rebalancer.h"

struct replacement_check {
    struct rebalancer *rebalancer;
    struct namespace_limits limits; /* its arena holds the replies too */
};

/* Frees the path. NULL if the request failed. */
static const cJSON *get(struct replacement_check *check, struct buffer *path)
{
    const cJSON *object = NULL;

    if (send_request(check->rebalancer, (struct kube_request){.path = path->data},
                     &check->limits.arena, &object) == HTTP_NOT_FOUND) {
        check->rebalancer->outcome = REBALANCE_STOPPED;
    }
    buffer_free(path);
    return object;
}

static const cJSON *get_owner(struct replacement_check *check, const struct pod *pod,
                              const cJSON *owner)
{
    struct buffer path = {0};

    kube_put_controller_path(&path, json_string(owner, "kind"), pod->namespace_name,
                             json_string(owner, "name"));
    return get(check, &path);
}

/* For an account that may not try a dry run. */
static const char *judge_by_age(struct replacement_check *check, const struct pod *pod,
                                const cJSON *running)
{
    struct buffer path = {0};

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, pod->namespace_name);
    const cJSON *home = get(check, &path);

    if (!home) {
        return arena_strdup(&check->limits.arena, check->rebalancer->error.text);
    }
    return may_predate_pod_security(running, home)
               ? "it is older than its namespace's Pod Security level"
               : NULL;
}

/* Only the API server knows its webhooks and policies. It counts the victim against the quota, so
 * that refusal says nothing. */
static const char *try_creating(struct replacement_check *check, const struct pod *pod,
                                const cJSON *running, const cJSON *controller)
{
    struct arena *arena = &check->limits.arena;
    char *body = allocated(cJSON_PrintUnformatted(replacement_of(arena, running, controller)));
    struct buffer path = {0};
    const char *answer = check->rebalancer->error.text;

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, pod->namespace_name);
    buffer_puts(&path, "/pods?dryRun=All");
    int status = send_request(check->rebalancer,
                              (struct kube_request){"POST", path.data, .body = body}, NULL, NULL);
    buffer_free(&path);
    cJSON_free(body);
    if (status / 100 == 2 || strstr(answer, "exceeded quota")) {
        return NULL;
    }
    return strstr(answer, "cannot create resource") ? judge_by_age(check, pod, running)
                                                    : arena_strdup(arena, answer);
}

static bool would_be_replaced(struct replacement_check *check, const struct pod *pod)
{
    struct arena *arena = &check->limits.arena;
    struct buffer path = {0};

    kube_put_pod_path(&path, pod);
    const cJSON *running = get(check, &path);
    const cJSON *owner = template_owner_of(running);
    const cJSON *controller = owner ? get_owner(check, pod, owner) : NULL;

    if (!running || (owner && !controller)) {
        return false;
    }
    const char *fault = find_replacement_fault(arena, running, controller, &check->limits);

    fault = fault ? fault : try_creating(check, pod, running, controller);
    if (fault) {
        spare_workload(check->rebalancer, pod);
    }
    return !fault || STOP(check->rebalancer, "%s/%s might not be replaced: %s", pod->namespace_name,
                          pod->name, fault);
}

bool victims_would_be_replaced(struct rebalancer *rebalancer, const struct plan *plan)
{
    struct replacement_check check = {.rebalancer = rebalancer};
    const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);
    bool would =
        namespace_limits_list(&check.limits, rebalancer->wiring.client, &rebalancer->error);

    rebalancer->outcome = REBALANCE_FAILED;
    namespace_limits_set_cluster(&check.limits, snapshot);
    for (size_t i = 0; would && i < plan->count; i++) {
        const struct placements *evicted = &plan->proposals[i].evicted;

        for (size_t victim = 0; would && victim < evicted->count; victim++) {
            would = would_be_replaced(&check, evicted->items[victim].pod);
        }
    }
    snapshot_release(snapshot);
    arena_free(&check.limits.arena);
    return would;
}
