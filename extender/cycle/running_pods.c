#include "running_pods.h"

#include <stdio.h>

#include "policy/model/hold.h"
#include "policy/model/release.h"
#include "policy/schedule/scale_down.h"

enum {
    MOST_QUEUED = 128, /* of one kind */
};

struct tending {
    const struct callers *callers;
    struct outbox *outbox;
    bool may_write;
    struct survey_of_pods survey;

    /* For each caller: a running pod of its own, and whether any shows that it calls. */
    const struct pod *examples[MOST_CALLERS];
    bool is_shown[MOST_CALLERS];
};

static void post(struct tending *tending, struct pod_write write)
{
    if (tending->outbox->lengths[write.kind] >= MOST_QUEUED) {
        tending->survey.is_partial = true;
    } else if (tending->may_write) {
        outbox_post(tending->outbox, write);
    }
}

static void post_text(struct tending *tending, enum write_kind kind, const struct pod *pod,
                      const char *text)
{
    struct pod_write write = {kind, .pod = pod};

    snprintf(write.value.text, sizeof write.value.text, "%s", text);
    post(tending, write);
}

static void confirm_hold(struct tending *tending, const struct node_hold *hold)
{
    const struct pod *pod = &hold->checked_pod;

    if (hold->check_id) {
        post_text(tending, callers_have(tending->callers, pod) ? WRITE_HOLD_SEEN : WRITE_HOLD_READ,
                  pod, hold->check_id);
    }
}

static void post_restoration(struct tending *tending, enum write_kind kind, const struct pod *pod,
                             const struct release *release)
{
    struct pod_write write = {kind, pod, .released_until = release->until};

    snprintf(write.value.text, sizeof write.value.text, "%s", release->revision);
    post(tending, write);
}

static void restore_released_pods(struct tending *tending, const struct node_info *node,
                                  int64_t now)
{
    FOR_EACH_POD(info, node->pods) {
        const struct release release = info->pod ? release_of(info->pod) : (struct release){0};

        tending->survey.has_released_pods |= release.state != RELEASE_NONE;
        if (release.state == RELEASE_ADOPTED) {
            post_restoration(tending, WRITE_ADOPTED, info->pod, &release);
        } else if (release.state == RELEASE_RELEASED && release_is_overdue(&release, now)) {
            post_restoration(tending, WRITE_RESTORE, info->pod, &release);
        }
    }
}

/* In a quiet cluster no scheduler calls a restarted server, so it has to read back who did. */
static void look_for_callers(struct tending *tending, const struct node_info *node)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const size_t caller = callers_find(tending->callers, info->pod);

        if (caller < MOST_CALLERS && info->state == BINDING_BOUND && !info->pod->terminating) {
            const struct pod *example = tending->examples[caller];

            tending->is_shown[caller] |= pod_shows_caller(info->pod);
            if (!example || info->pod->created < example->created) {
                tending->examples[caller] = info->pod;
            }
        }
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
        if (node->has_release_notes) {
            restore_released_pods(&tending, node, snapshot->now);
        }
        note_capacities(&tending, node);
        look_for_callers(&tending, node);
    }
    for (size_t i = 0; i < MOST_CALLERS; i++) {
        if (tending.examples[i] && !tending.is_shown[i]) {
            post_text(&tending, WRITE_CALLED, tending.examples[i], tending.examples[i]->uid);
        }
    }
    if (tending.may_write && callers->count > 0) {
        choose_deletion_costs(snapshot, set_deletion_cost, &tending);
    }
    return tending.survey;
}
