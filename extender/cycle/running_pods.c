#include "running_pods.h"

#include <stdio.h>

#include "policy/model/hold.h"
#include "policy/schedule/scale_down.h"

enum {
    MOST_QUEUED = 128, /* of one kind */
};

struct tending {
    const struct callers *callers;
    struct outbox *outbox;
    bool may_write;
    struct survey_of_pods survey;
};

static void post(struct tending *tending, struct pod_write write)
{
    if (tending->outbox->lengths[write.kind] >= MOST_QUEUED) {
        tending->survey.is_partial = true;
    } else if (tending->may_write) {
        outbox_post(tending->outbox, write);
    }
}

/* The answer shows `rebalance` that the server which the pod's scheduler calls has seen the hold.
 */
static void confirm_hold(struct tending *tending, const struct node_hold *hold)
{
    struct pod_write write = {WRITE_HOLD_SEEN, .pod = &hold->next_victim};

    if (hold->check_id && callers_have(tending->callers, &hold->next_victim)) {
        snprintf(write.value.text, sizeof write.value.text, "%s", hold->check_id);
        post(tending, write);
    }
}

static void note_capacities(struct tending *tending, const struct node_info *node)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const struct pod *pod = info->pod;

        if (info->start_capacity > 0 && pod->start_capacity == 0 && !pod->terminating &&
            !tending->survey.is_partial) {
            post(tending,
                 (struct pod_write){WRITE_NODE_CAPACITY, pod,
                                    .value = start_capacity_text(pod, info->start_capacity)});
        }
    }
}

static void set_deletion_cost(void *context, const struct pod *pod, enum replica_cost cost)
{
    struct tending *tending = context;
    struct pod_write write = {WRITE_DELETION_COST, .pod = pod};

    if (callers_have(tending->callers, pod)) {
        snprintf(write.value.text, sizeof write.value.text, "%d", cost);
        post(tending, write);
    }
}

struct survey_of_pods tend_running_pods(const struct snapshot *snapshot,
                                        const struct callers *callers, struct outbox *outbox)
{
    struct tending tending = {callers, outbox,
                              .may_write = config_patches_pods(snapshot_config(snapshot))};

    FOR_EACH_NODE(node, snapshot) {
        const struct node_hold *hold = node_hold_at(node, snapshot->now);

        if (hold) {
            tending.survey.holds++;
            confirm_hold(&tending, hold);
        }
        note_capacities(&tending, node);
    }
    if (tending.may_write && callers->count > 0) {
        choose_deletion_costs(snapshot, set_deletion_cost, &tending);
    }
    return tending.survey;
}
