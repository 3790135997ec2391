/* A gang that loses one pod loses the work of all, which kube-scheduler does not know. */
#include "policy/gpu/foreign.h"
#include "policy/model/memory.h"
#include "policy/model/workload.h"
#include "reprieve.h"

static int compare_ids(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

/* Once for all victims, of which there can be thousands while the lock is held. */
static void list_running(struct preemptor *preemptor)
{
    preemptor->running = NEW(uint64_t, snapshot_gpu_pod_count(preemptor->fit.snapshot) + 1);
    FOR_EACH_NODE(node, preemptor->fit.snapshot) {
        FOR_EACH_POD(info, node_gpu_pods(node)) {
            if (info->state == BINDING_BOUND && !info->request->traits->terminating) {
                preemptor->running[preemptor->running_count++] = info->request->workload;
            }
        }
    }
    qsort(preemptor->running, preemptor->running_count, sizeof(uint64_t), compare_ids);
}

/* The running pods whose workload's id is lower, or with `or_equal` no higher. */
static size_t count_below(const struct preemptor *preemptor, uint64_t workload, bool or_equal)
{
    size_t low = 0;

    for (size_t high = preemptor->running_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const uint64_t id = preemptor->running[middle];

        if (id < workload || (or_equal && id == workload)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static size_t count_running_peers(struct preemptor *preemptor, const struct pod_info *info)
{
    const struct job_object *job = snapshot_job_of(preemptor->fit.snapshot, info->pod);
    const uint64_t workload = info->request->workload;

    /* One that is ending is lost to its gang already. */
    if (info->pod->terminating || workload == 0 || !pod_starts_with_peers(info->pod, job) ||
        (job && job->pods <= 1 && !pod_is_in_gang(info->pod))) {
        return 1;
    }
    if (!preemptor->running) {
        list_running(preemptor);
    }
    return count_below(preemptor, workload, true) - count_below(preemptor, workload, false);
}

static size_t count_of_workload(struct pod_list pods, const struct pod_info *info)
{
    size_t count = 0;

    FOR_EACH_POD(other, pods) {
        count += is_sibling(other, info->request);
    }
    return count;
}

struct harm harm_of(struct preemptor *preemptor, struct pod_list victims, int64_t budget_violations)
{
    struct harm harm = {budget_violations, INT64_MIN, .victims = victims.count,
                        .pods_lost = victims.count};

    for (size_t i = 0; i < victims.count; i++) {
        const struct pod_info *info = victims.items[i];
        const int64_t priority = info->request->priority;

        if (priority > harm.top_priority ||
            (priority == harm.top_priority && start_of(info) < harm.top_start)) {
            harm.top_priority = priority;
            harm.top_start = start_of(info);
        }
        /* Each term is positive, so that more victims never make a lower sum. */
        harm.priority_sum += priority - INT32_MIN;
        if (info->request->gpu_count == 0 || is_kai_reservation(info->request)) {
            harm.has_unseen_victim = true;
        } else if (count_of_workload((struct pod_list){victims.items, .count = i}, info) == 0) {
            harm.pods_lost += (size_t)max64((int64_t)count_running_peers(preemptor, info) -
                                                max64((int64_t)count_of_workload(victims, info), 1),
                                            0);
        }
    }
    return harm;
}

bool *find_gangs_to_spare(const struct harm *harms, size_t count)
{
    bool *is_spared = NEW(bool, count + 1);
    const struct harm *least = NULL;

    for (const struct harm *harm = harms; harm < harms + count; harm++) {
        const int order = least ? compare_ranks(harm, least) : -1;

        if (harm->victims > 0 && !harm->has_unseen_victim &&
            (order < 0 || (order == 0 && harm->pods_lost < least->pods_lost))) {
            least = harm;
        }
    }
    for (size_t i = 0; least && i < count; i++) {
        is_spared[i] = harms[i].pods_lost > harms[i].victims &&
                       harms[i].pods_lost > least->pods_lost &&
                       compare_ranks(least, &harms[i]) <= 0;
    }
    return is_spared;
}

static int64_t count_violations(const struct budgets *budgets, struct pod_list pods)
{
    int64_t violations = 0;

    for (size_t i = 0; i < pods.count; i++) {
        violations += violates_budget(budgets, pods, i);
    }
    return violations;
}

/* One that is ending already is included, or a second try would take one more. */
static bool may_go_instead(struct preemptor *preemptor, const struct pod_info *info,
                           int64_t priority)
{
    return info->state == BINDING_BOUND && info->request->priority <= priority &&
           (info->pod->terminating ||
            (may_be_preempted(&preemptor->fit, info) && count_running_peers(preemptor, info) <= 1 &&
             !violates_budget(preemptor->budgets, (struct pod_list){&info, .count = 1}, 0)));
}

/* Takes the lone pods off `without` too, and gives the gangs' members the first reprieves. */
static void reprieve_gangs_first(struct preemptor *preemptor, struct node_info *without,
                                 struct pod_list *members, struct pod_list *lone)
{
    const struct pod_list gpu_pods = node_gpu_pods(without);
    const int64_t priority = members->items[members->count - 1]->request->priority;
    struct pod_list staying = pod_list_copy(&gpu_pods);
    struct pod_list ending = {0};

    FOR_EACH_POD(info, staying) {
        if (may_go_instead(preemptor, info, priority)) {
            pod_list_add(info->pod->terminating ? &ending : lone, info);
            node_remove_pod(without, info);
        }
    }
    if (lone->count > 0) {
        sort_by_importance(*lone);
    }
    append_and_free(lone, &ending);
    reprieve(&preemptor->fit, without, members);
    reprieve(&preemptor->fit, without, lone);
    pod_list_free(&staying);
}

/* Empty unless our fit needs the members gone too: kube-scheduler may see more than we do. */
static struct pod_list find_other_victims(struct preemptor *preemptor, const struct node_info *node,
                                          struct pod_list victims)
{
    struct node_info *without = node_copy(node);
    struct pod_list members = {0};
    struct pod_list lone = {0};

    FOR_EACH_POD(info, victims) {
        pod_list_add(count_running_peers(preemptor, info) > 1 ? &members : &lone, info);
        node_remove_pod(without, info);
    }
    sort_by_importance(members);
    reprieve(&preemptor->fit, without, &members);
    if (members.count + lone.count == victims.count) {
        reprieve_gangs_first(preemptor, without, &members, &lone);
    } else {
        members.count = lone.count = 0;
    }
    append_and_free(&members, &lone);
    sort_by_importance(members); /* kube-scheduler ranks a node by its first victim's priority */
    node_free(without);
    return members;
}

bool spare_gangs_on(struct preemptor *preemptor, const struct node_info *node,
                    struct pod_list *victims)
{
    const struct harm harm = harm_of(preemptor, *victims, 0);

    if (harm.pods_lost == harm.victims || harm.has_unseen_victim ||
        preemptor->fit.request->gpu_count == 0 || node->has_devices) {
        return false;
    }
    struct pod_list others = find_other_victims(preemptor, node, *victims);
    const bool is_better = others.count > 0 &&
                           harm_of(preemptor, others, 0).pods_lost < harm.pods_lost &&
                           count_violations(preemptor->budgets, others) <=
                               count_violations(preemptor->budgets, *victims);

    pod_list_free(is_better ? victims : &others);
    *victims = is_better ? others : *victims;
    return is_better;
}
