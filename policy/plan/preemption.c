#include "policy/plan/preemption.h"

#include "policy/model/allocator.h"
#include "policy/model/memory.h"
#include "policy/model/workload.h"
#include "policy/plan/eviction.h"

static bool may_be_preempted(const struct fit *fit, const struct pod_info *info)
{
    const struct eviction_context context = {fit->snapshot->settings, .now = fit->snapshot->now,
                                             .priority = fit->pod->priority,
                                             .order = ORDER_PREEMPTED};

    return info->state == BINDING_BOUND && info->pod->priority < fit->pod->priority &&
           !info->pod->terminating &&
           eviction_of(&context, info->pod).protection == PROTECTION_NONE;
}

/* A server does not keep the start of a pod without devices. */
static int64_t start_of(const struct pod_info *info)
{
    return info->pod ? info->pod->started : 0;
}

static int compare_importance(const void *left, const void *right)
{
    const struct pod_info *a = *(const struct pod_info *const *)left;
    const struct pod_info *b = *(const struct pod_info *const *)right;

    if (a->request->priority != b->request->priority) {
        return a->request->priority > b->request->priority ? -1 : 1;
    }
    if (start_of(a) != start_of(b)) {
        return start_of(a) < start_of(b) ? -1 : 1;
    }
    int order = strcmp(a->request->traits->namespace_name, b->request->traits->namespace_name);
    return order ? order : strcmp(a->name, b->name);
}

static void sort_by_importance(struct pod_list pods)
{
    qsort((void *)pods.items, pods.count, sizeof(struct pod_info *), compare_importance);
}

/* As kube-scheduler does: without them all, give each back in turn that can stay. */
static void reprieve(struct fit *fit, struct node_info *node, struct pod_list *victims)
{
    size_t kept = 0;

    for (size_t i = 0; i < victims->count; i++) {
        const struct pod_info *info = victims->items[i];

        node_add_pod(node, info);
        if (!fit_accepts(fit, node)) {
            node_remove_pod(node, info);
            victims->items[kept++] = info;
        }
    }
    victims->count = kept;
}

struct pod_list find_shared_gpu_victims(struct fit *fit, const struct node_info *node,
                                        pod_test *may_go, const void *context)
{
    struct pod_list victims = {0};

    if (fit->pod->never_preempts || !may_share_on(node, fit->request) ||
        !refusal_is_limit(fit_refusal(fit, node))) {
        return victims;
    }
    struct node_info *without = node_copy(node);

    FOR_EACH_POD(info, node_gpu_pods(node)) {
        if (may_be_preempted(fit, info) && (!may_go || may_go(info, context))) {
            pod_list_add(&victims, info);
            node_remove_pod(without, info);
        }
    }
    if (victims.count > 0 && fit_accepts(fit, without)) {
        sort_by_importance(victims);
        reprieve(fit, without, &victims);
    } else {
        victims.count = 0;
    }
    node_free(without);
    return victims;
}

/* Gangs */

static size_t count_running_peers(const struct snapshot *snapshot, const struct pod_info *info)
{
    const struct job_object *job = snapshot_job_of(snapshot, info->pod);
    size_t count = 0;

    if (!pod_starts_with_peers(info->pod, job) ||
        (job && job->pods <= 1 && !pod_is_in_gang(info->pod))) {
        return 1;
    }
    FOR_EACH_NODE(node, snapshot) {
        FOR_EACH_POD(other, node_possible_siblings(node, info->request)) {
            count += other->state == BINDING_BOUND && is_sibling(other, info->request);
        }
    }
    return count;
}

static size_t count_of_workload(struct pod_list pods, const struct pod_info *info)
{
    size_t count = 0;

    FOR_EACH_POD(other, pods) {
        count += is_sibling(other, info->request);
    }
    return count;
}

struct harm harm_of(const struct snapshot *snapshot, struct pod_list victims,
                    int64_t budget_violations)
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
        if (!info->pod || !pod_asks_for_devices(info->pod)) {
            harm.has_unseen_victim = true;
        } else if (count_of_workload((struct pod_list){victims.items, .count = i}, info) == 0) {
            harm.pods_lost += (size_t)max64((int64_t)count_running_peers(snapshot, info) -
                                                max64((int64_t)count_of_workload(victims, info), 1),
                                            0);
        }
    }
    return harm;
}

static int compare_ranks(const struct harm *a, const struct harm *b)
{
    if (a->budget_violations != b->budget_violations) {
        return a->budget_violations < b->budget_violations ? -1 : 1;
    }
    return (a->top_priority > b->top_priority) - (a->top_priority < b->top_priority);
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

/* kube-scheduler's DefaultPreemption */

static bool has_lower_priority(const struct pod_info *info, const void *fit)
{
    return info->state == BINDING_BOUND &&
           info->request->priority < ((const struct fit *)fit)->pod->priority;
}

static bool is_ending_victim(const struct pod_info *info, const void *fit)
{
    return has_lower_priority(info, fit) && info->request->traits->terminating;
}

static struct pod_list select_pods(const struct node_info *node, pod_test *test,
                                   const void *context)
{
    struct pod_list pods = {0};

    FOR_EACH_POD(info, node->pods) {
        if (test(info, context)) {
            pod_list_add(&pods, info);
        }
    }
    return pods;
}

/* The pods before it have drawn on the budgets. kube-scheduler takes no budget to cover a pod
 * without labels, and none with an empty selector to cover any. */
static bool violates_budget(const struct budgets *budgets, struct pod_list pods, size_t index)
{
    const struct pod *pod = pods.items[index]->pod;

    for (const struct budget *budget = budgets && pod ? budgets->first : NULL; budget;
         budget = budget->next) {
        int64_t drawn = 0;

        if (pod->traits->labels.count == 0 || budget->selector.count == 0 ||
            !budget_covers(budget, pod)) {
            continue;
        }
        for (size_t i = 0; i <= index; i++) {
            drawn += pods.items[i]->pod && budget_covers(budget, pods.items[i]->pod);
        }
        if (drawn > budget->allowed) {
            return true;
        }
    }
    return false;
}

static void append_and_free(struct pod_list *list, struct pod_list *more)
{
    FOR_EACH_POD(info, *more) {
        pod_list_add(list, info);
    }
    pod_list_free(more);
}

/* Those that a budget protects get the first reprieves. Returns how many of them got none. */
static int64_t reprieve_by_budgets(struct fit *fit, struct node_info *node,
                                   const struct budgets *budgets, struct pod_list *victims)
{
    struct pod_list covered = {0};
    struct pod_list others = {0};

    sort_by_importance(*victims);
    for (size_t i = 0; i < victims->count; i++) {
        pod_list_add(violates_budget(budgets, *victims, i) ? &covered : &others, victims->items[i]);
    }
    reprieve(fit, node, &covered);
    reprieve(fit, node, &others);

    const int64_t violations = (int64_t)covered.count;

    append_and_free(&covered, &others);
    pod_list_free(victims);
    *victims = covered;
    return violations;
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
static bool may_go_instead(const struct fit *fit, const struct budgets *budgets,
                           const struct pod_info *info, int64_t priority)
{
    return info->state == BINDING_BOUND && info->request->priority <= priority &&
           (info->pod->terminating ||
            (may_be_preempted(fit, info) && count_running_peers(fit->snapshot, info) <= 1 &&
             !violates_budget(budgets, (struct pod_list){&info, .count = 1}, 0)));
}

/* Takes the lone pods off `without` too, and gives the gangs' members the first reprieves. */
static void reprieve_gangs_first(struct fit *fit, struct node_info *without,
                                 const struct budgets *budgets, struct pod_list *members,
                                 struct pod_list *lone)
{
    const struct pod_list gpu_pods = node_gpu_pods(without);
    const int64_t priority = members->items[members->count - 1]->request->priority;
    struct pod_list staying = pod_list_copy(&gpu_pods);
    struct pod_list ending = {0};

    FOR_EACH_POD(info, staying) {
        if (may_go_instead(fit, budgets, info, priority)) {
            pod_list_add(info->pod->terminating ? &ending : lone, info);
            node_remove_pod(without, info);
        }
    }
    if (lone->count > 0) {
        sort_by_importance(*lone);
    }
    append_and_free(lone, &ending);
    reprieve(fit, without, members);
    reprieve(fit, without, lone);
    pod_list_free(&staying);
}

/* Empty unless our fit needs the members gone too: kube-scheduler may see more than we do. */
static struct pod_list find_other_victims(struct fit *fit, const struct node_info *node,
                                          const struct budgets *budgets, struct pod_list victims)
{
    struct node_info *without = node_copy(node);
    struct pod_list members = {0};
    struct pod_list lone = {0};

    FOR_EACH_POD(info, victims) {
        pod_list_add(count_running_peers(fit->snapshot, info) > 1 ? &members : &lone, info);
        node_remove_pod(without, info);
    }
    sort_by_importance(members);
    reprieve(fit, without, &members);
    if (members.count + lone.count == victims.count) {
        reprieve_gangs_first(fit, without, budgets, &members, &lone);
    } else {
        members.count = lone.count = 0;
    }
    append_and_free(&members, &lone);
    sort_by_importance(members); /* kube-scheduler ranks a node by its first victim's priority */
    node_free(without);
    return members;
}

bool spare_gangs_on(struct fit *fit, const struct node_info *node, const struct budgets *budgets,
                    struct pod_list *victims)
{
    const struct harm harm = harm_of(fit->snapshot, *victims, 0);

    if (harm.pods_lost == harm.victims || harm.has_unseen_victim || fit->request->gpu_count == 0 ||
        node->has_devices) {
        return false;
    }
    struct pod_list others = find_other_victims(fit, node, budgets, *victims);
    const bool is_better = others.count > 0 &&
                           harm_of(fit->snapshot, others, 0).pods_lost < harm.pods_lost &&
                           count_violations(budgets, others) <= count_violations(budgets, *victims);

    pod_list_free(is_better ? victims : &others);
    *victims = is_better ? others : *victims;
    return is_better;
}

/* kube-scheduler frees no DRA device by preemption. */
static bool lacks_claimed_devices(struct fit *fit, const struct node_info *node)
{
    return node->has_devices && (fit_check(fit, node).obstacles & BIT(OBSTACLE_GPUS));
}

/* The dry run uses kube-scheduler's filters alone, and then our preempt verb may veto the node. */
static struct pod_list find_victims(struct fit *fit, const struct node_info *node,
                                    const struct budgets *budgets, int64_t *violations)
{
    struct pod_list victims = select_pods(node, has_lower_priority, fit);

    if (victims.count == 0) {
        return victims;
    }
    struct node_info *without = node_copy(node);

    node_remove_pods(without, has_lower_priority, fit);
    fit->skips_refusals = true;
    bool helps = fit_accepts(fit, without) && !lacks_claimed_devices(fit, node);

    if (helps) {
        *violations = reprieve_by_budgets(fit, without, budgets, &victims);
    }
    fit->skips_refusals = false;
    victims.count = helps && fit_accepts(fit, without) ? victims.count : 0;
    spare_gangs_on(fit, node, budgets, &victims);
    node_free(without);
    return victims;
}

/* Among equals kube-scheduler chooses at random. */
static bool is_less_harm(const struct harm *a, const struct harm *b)
{
    if (compare_ranks(a, b) != 0) {
        return compare_ranks(a, b) < 0;
    }
    if (a->priority_sum != b->priority_sum) {
        return a->priority_sum < b->priority_sum;
    }
    return a->victims != b->victims ? a->victims < b->victims : a->top_start > b->top_start;
}

static const struct node_info *choose_node(const struct scheduler *scheduler, struct fit *fit,
                                           const struct budgets *budgets)
{
    const size_t count = scheduler->position_count;
    struct harm *harms = NEW(struct harm, count + 1);
    size_t best = count;

    for (size_t i = 0; i < count; i++) {
        int64_t violations = 0;
        struct pod_list victims =
            find_victims(fit, fit->snapshot->nodes[scheduler->positions[i]], budgets, &violations);

        harms[i] = harm_of(fit->snapshot, victims, violations);
        pod_list_free(&victims);
    }
    bool *is_spared = find_gangs_to_spare(harms, count);

    for (size_t i = 0; i < count; i++) {
        if (harms[i].victims > 0 && !(is_spared[i] && fit->request->gpu_count > 0) &&
            (best == count || is_less_harm(&harms[i], &harms[best]))) {
            best = i;
        }
    }
    free(is_spared);
    free(harms);
    return best < count ? fit->snapshot->nodes[scheduler->positions[best]] : NULL;
}

/* A nominated pod waits for the victims that are ending, and our verb keeps it to that node. */
static struct preemption continue_on(struct fit *fit, const struct node_info *node,
                                     const struct budgets *budgets)
{
    struct preemption preemption = {node, select_pods(node, is_ending_victim, fit), true};
    struct node_info *without = node_copy(node);
    int64_t violations = 0;

    node_remove_pods(without, is_ending_victim, fit);
    if (preemption.victims.count == 0 || !fit_accepts(fit, without)) {
        pod_list_free(&preemption.victims);
        preemption =
            (struct preemption){node, find_victims(fit, node, budgets, &violations), false};
    }
    node_free(without);
    if (preemption.victims.count == 0 || violations > 0) {
        pod_list_free(&preemption.victims);
        preemption.node = NULL;
    }
    return preemption;
}

struct preemption find_preemption(struct scheduler *scheduler, const struct pod_info *info,
                                  const struct budgets *budgets)
{
    const struct snapshot *snapshot = &scheduler->overlay->snapshot;
    const struct pod *pod = info->pod;
    struct preemption preemption = {0};

    if (pod->never_preempts || pod_has_foreign_scheduler(pod, snapshot->settings->scheduler_name)) {
        return preemption;
    }
    const struct node_info *nominated =
        pod->nominated_node ? snapshot_find_node(snapshot, pod->nominated_node) : NULL;
    struct fit fit = fit_begin(snapshot, info);
    int64_t violations = 0;

    if (nominated) {
        preemption = continue_on(&fit, nominated, budgets);
    }
    if (!preemption.node) {
        preemption = (struct preemption){.node = choose_node(scheduler, &fit, budgets)};
        if (preemption.node) {
            preemption.victims = find_victims(&fit, preemption.node, budgets, &violations);
        }
    }
    scheduler->work += fit.work + (int64_t)scheduler->position_count;
    fit_end(&fit);
    return preemption;
}
