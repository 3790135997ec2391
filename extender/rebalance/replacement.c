/* Would a pod that must stop first come back, and has it? Quotas, policies and templates change
 * after a pod has started. */
#include "decode/replacement.h"

#include <time.h>

#include "base/http_status.h"
#include "kube/namespace_limits.h"
#include "policy/model/memory.h"
#include "rebalancer.h"

struct replacement_check {
    struct rebalancer *rebalancer;
    struct namespace_limits limits; /* its arena holds the replies too */
};

/* For an account that may not try a dry run. */
static const char *judge_by_age(struct replacement_check *check, const struct pod *pod,
                                const cJSON *running)
{
    struct buffer path = {0};
    const cJSON *home = NULL;

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, pod->namespace_name);
    send_request(check->rebalancer, (struct kube_request){.path = path.data}, &check->limits.arena,
                 &home);
    buffer_free(&path);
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

static bool passes_admission(struct replacement_check *check, const struct pod *pod)
{
    struct arena *arena = &check->limits.arena;
    int status = 0;
    const cJSON *running = get_pod(check->rebalancer, pod, arena, &status);
    const cJSON *owner = template_owner_of(running);
    const struct object_meta meta = {pod->namespace_name, .name = json_string(owner, "name")};
    const cJSON *controller =
        owner ? get_controller(check->rebalancer, json_string(owner, "kind"), meta, arena, &status)
              : NULL;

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

bool would_be_replaced(struct rebalancer *rebalancer, const struct pod *pod)
{
    struct replacement_check check = {.rebalancer = rebalancer};
    const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);
    bool would =
        namespace_limits_list(&check.limits, rebalancer->wiring.client, &rebalancer->error);

    rebalancer->outcome = REBALANCE_FAILED;
    namespace_limits_set_cluster(&check.limits, snapshot);
    would = would && passes_admission(&check, pod);
    snapshot_release(snapshot);
    arena_free(&check.limits.arena);
    return would;
}

static bool has_new_ready_pod(struct rebalancer *rebalancer, const struct unreplaced_pod *lost)
{
    const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);
    struct pod_list pods = snapshot_pods(snapshot);
    bool has = false;

    FOR_EACH_POD(info, pods) {
        has |= info->request->workload == lost->workload && info->pod->created > lost->time &&
               info->pod->eviction.is_ready;
    }
    pod_list_free(&pods);
    snapshot_release(snapshot);
    return has;
}

/* A controller of another kind cannot be asked, so it is given a day. */
static bool wants_no_more_pods(struct rebalancer *rebalancer, const struct unreplaced_pod *lost)
{
    const char *kinds[] = {"Deployment", "Job", "ReplicaSet", "StatefulSet"};
    struct arena arena = {0};
    int status = 0;

    if (!names_contain(&(struct names){kinds, sizeof kinds / sizeof *kinds}, lost->owner_kind) ||
        !lost->owner.namespace_name || !lost->owner.name) {
        return time(NULL) - lost->time >= LONGEST_COOLDOWN;
    }
    const cJSON *owner = get_controller(rebalancer, lost->owner_kind, lost->owner, &arena, &status);
    const bool is_content = owner ? controller_has_its_pods(owner) : status == HTTP_NOT_FOUND;

    arena_free(&arena);
    return is_content;
}

bool review_unreplaced(struct rebalancer *rebalancer)
{
    struct unreplaced_pod *lost = &rebalancer->lease.history.unreplaced;
    const bool is_resolved =
        lost->name && (has_new_ready_pod(rebalancer, lost) || wants_no_more_pods(rebalancer, lost));

    lost->name = is_resolved ? NULL : lost->name;
    return is_resolved;
}
