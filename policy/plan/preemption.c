#include "policy/plan/preemption.h"

#include "policy/model/allocator.h"
#include "policy/model/memory.h"
#include "reprieve.h"

struct preemptor preemptor_begin(const struct snapshot *snapshot, const struct pod_info *info,
                                 const struct budgets *budgets)
{
    return (struct preemptor){fit_begin(snapshot, info), .budgets = budgets};
}

void preemptor_end(struct preemptor *preemptor)
{
    fit_end(&preemptor->fit);
    free(preemptor->running);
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

/* kube-scheduler frees no DRA device by preemption. */
static bool lacks_claimed_devices(struct fit *fit, const struct node_info *node)
{
    return node->has_devices && (fit_check(fit, node).obstacles & BIT(OBSTACLE_GPUS));
}

/* The dry run uses kube-scheduler's filters alone, and then our preempt verb may veto the node. */
static struct pod_list find_victims(struct preemptor *preemptor, const struct node_info *node,
                                    int64_t *violations)
{
    struct fit *fit = &preemptor->fit;
    struct pod_list victims = select_pods(node, has_lower_priority, fit);

    if (victims.count == 0) {
        return victims;
    }
    struct node_info *without = node_copy(node);

    node_remove_pods(without, has_lower_priority, fit);
    fit->skips_refusals = true;
    bool helps = fit_accepts(fit, without) && !lacks_claimed_devices(fit, node);

    if (helps) {
        *violations = reprieve_by_budgets(fit, without, preemptor->budgets, &victims);
    }
    fit->skips_refusals = false;
    victims.count = helps && fit_accepts(fit, without) ? victims.count : 0;
    spare_gangs_on(preemptor, node, &victims);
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

static const struct node_info *choose_node(const struct scheduler *scheduler,
                                           struct preemptor *preemptor)
{
    const struct fit *fit = &preemptor->fit;
    const size_t count = scheduler->position_count;
    struct harm *harms = NEW(struct harm, count + 1);
    size_t best = count;

    for (size_t i = 0; i < count; i++) {
        int64_t violations = 0;
        struct pod_list victims =
            find_victims(preemptor, fit->snapshot->nodes[scheduler->positions[i]], &violations);

        harms[i] = harm_of(preemptor, victims, violations);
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
static struct preemption continue_on(struct preemptor *preemptor, const struct node_info *node)
{
    struct fit *fit = &preemptor->fit;
    struct preemption preemption = {node, select_pods(node, is_ending_victim, fit), true};
    struct node_info *without = node_copy(node);
    int64_t violations = 0;

    node_remove_pods(without, is_ending_victim, fit);
    if (preemption.victims.count == 0 || !fit_accepts(fit, without)) {
        pod_list_free(&preemption.victims);
        preemption = (struct preemption){node, find_victims(preemptor, node, &violations), false};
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
    struct preemptor preemptor = preemptor_begin(snapshot, info, budgets);
    int64_t violations = 0;

    if (nominated) {
        preemption = continue_on(&preemptor, nominated);
    }
    if (!preemption.node) {
        preemption = (struct preemption){.node = choose_node(scheduler, &preemptor)};
        if (preemption.node) {
            preemption.victims = find_victims(&preemptor, preemption.node, &violations);
        }
    }
    scheduler->work += preemptor.fit.work + (int64_t)scheduler->position_count;
    preemptor_end(&preemptor);
    return preemption;
}
