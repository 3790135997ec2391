/* Changes one label of a node, and follows the GPU Operator until the node advertises what that
 * should give. Each state is in the Lease before its label is written, so any run can go on. */
#include <time.h>

#include "execution.h"
#include "policy/gpu/mig.h"

enum {
    /* After this, a failure that still shows beside the old devices is the MIG manager's last word.
     */
    STALE_STATE_SECONDS = 10,
};

struct following {
    const struct reconfiguration *record;
    bool has_been_pending;
    bool is_overruled; /* someone else has removed the node, or set the label */
};

static const struct node_setting *wanted_by(const struct reconfiguration *record)
{
    return record->state == RECONFIGURATION_BEGUN ? &record->after : &record->before;
}

static const char *value_text(const char *value)
{
    return value ? value : "nothing";
}

/* GPU Feature Discovery may be later than the device plugin. Until its labels agree, the server
 * cannot tell what the devices are. */
static bool advertises(const struct node_info *node, const struct node_setting *setting)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (pool->allocatable > 0 && (pool->inconsistent || pool->phantom)) {
            return false;
        }
    }
    return offers_same_gpus(node->object, &setting->devices);
}

/* The MIG manager's state does not say which layout it is about. It is `success` both before the
 * manager begins and before the device plugin is back, and a `failed` stands until it begins again.
 */
static enum progress look_at_node(struct execution *execution, const struct snapshot *snapshot,
                                  void *context)
{
    struct following *following = context;
    const struct reconfiguration *record = following->record;
    const struct node_info *node = snapshot_find_node(snapshot, record->node);
    const char *value = node ? labels_get(&node->object->labels, record->key) : NULL;

    if (!node ||
        !(same_text(value, record->before.value) || same_text(value, record->after.value))) {
        following->is_overruled = true;
        return END(execution->rebalancer, "%s was removed or labelled by someone else",
                   record->node);
    }
    if (!same_text(value, wanted_by(record)->value) || node->refusal != REFUSAL_NONE) {
        following->has_been_pending |= node->refusal != REFUSAL_NONE;
        return PROGRESS_WAITS;
    }
    const bool has_failed = node->mig_failed && same_text(record->key, MIG_CONFIG_LABEL);
    const bool has_devices = advertises(node, wanted_by(record));

    if (has_failed && (record->state == RECONFIGURATION_BEGUN || following->has_been_pending ||
                       (has_devices && time(NULL) - record->time >= STALE_STATE_SECONDS))) {
        return END(execution->rebalancer, "the MIG manager reports a failure");
    }
    return has_devices && !has_failed ? PROGRESS_DONE : PROGRESS_WAITS;
}

static bool enter(struct rebalancer *rebalancer, struct reconfiguration *record,
                  enum reconfiguration_state state)
{
    record->state = state;
    record->time = time(NULL);
    return lease_write(rebalancer);
}

/* False for a signal or a lost lease too, which leave the rest to the next run. */
static bool has_verdict(const struct execution *execution)
{
    return !execution->rebalancer->is_interrupted && lease_is_ours(execution->rebalancer) &&
           time(NULL) < execution->holds.until;
}

static bool follow(struct execution *execution, struct following *following)
{
    return await(execution,
                 (struct wait){look_at_node, following, execution->rebalancer->settings.timeout,
                               "the node did not advertise the new devices"});
}

/* Pods can arrive while no run holds the node, or through another scheduler. The old value would
 * take their devices, unless those are the old ones. */
static enum progress look_for_harmless_return(struct execution *execution,
                                              const struct snapshot *snapshot, void *context)
{
    const struct reconfiguration *record = context;
    const struct node_info *node = snapshot_find_node(snapshot, record->node);
    const bool is_harmless =
        !node || node->gpu_pod_count == 0 || advertises(node, &record->before) ||
        same_text(labels_get(&node->object->labels, record->key), record->before.value);

    (void)execution;
    return is_harmless ? PROGRESS_DONE : PROGRESS_WAITS;
}

/* Always returns false. */
static bool give_up(struct execution *execution, struct reconfiguration *record, const char *remark)
{
    return enter(execution->rebalancer, record, RECONFIGURATION_FAILED) &&
           STOP(execution->rebalancer,
                "%s could not be changed to %s, and is left alone for a day%s", record->node,
                record->after.value, remark);
}

/* Only once: if the old value fails too, a person has to look. Always returns false. */
static bool restore(struct execution *execution, struct reconfiguration *record, const char *cause)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    struct following following = {.record = record};

    if (!await(execution, (struct wait){look_for_harmless_return, record,
                                        rebalancer->settings.timeout, "its pods did not end"})) {
        return has_verdict(execution) &&
               give_up(execution, record,
                       ". It keeps that label, as pods now use its devices: try slicewise doctor");
    }
    if (!enter(rebalancer, record, RECONFIGURATION_RESTORING) ||
        !write_node_label(rebalancer, record->node,
                          (struct label){record->key, record->before.value})) {
        return false;
    }
    tell_step(rebalancer, "restored", "Set %s on %s back to %s, as %s.", record->key, record->node,
              value_text(record->before.value), cause);

    const bool is_back = follow(execution, &following);

    return (is_back || has_verdict(execution)) &&
           give_up(execution, record,
                   is_back ? "" : ". It has not recovered either: try slicewise doctor");
}

static bool finish(struct execution *execution, struct reconfiguration *record)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    struct following following = {.record = record};

    if (follow(execution, &following)) {
        tell_step(rebalancer, "reconfigured", "%s advertises the devices of %s.", record->node,
                  record->after.value);
        return enter(rebalancer, record, RECONFIGURATION_DONE);
    }
    if (following.is_overruled) {
        record->state = RECONFIGURATION_DONE;
    }
    if (following.is_overruled || !has_verdict(execution)) {
        return false;
    }
    const struct error cause = rebalancer->error;

    return restore(execution, record, cause.text);
}

/* A pod may have been on its way when the hold was written. */
static bool is_still_idle(struct execution *execution, const struct node_info *before)
{
    const struct snapshot *snapshot = cache_snapshot(execution->rebalancer->wiring.cache);
    const struct node_info *node = snapshot_find_node(snapshot, before->object->name);
    const bool is_idle = node && node->gpu_pod_count == 0 && !node->mig_failed &&
                         node->non_daemon_pods <= before->non_daemon_pods &&
                         node->refusal == REFUSAL_NONE &&
                         offers_same_gpus(node->object, before->object);

    snapshot_release(snapshot);
    return is_idle ||
           STOP(execution->rebalancer, "%s has changed, or has a new pod", before->object->name);
}

/* No scheduler calls a server for a pod whose devices no node has, so any server's answer will do.
 */
bool reconfigure(struct execution *execution)
{
    struct rebalancer *rebalancer = execution->rebalancer;
    struct history *history = &rebalancer->lease.history;
    const struct proposal *proposal = &execution->check.advice.proposals[0];
    const struct node_info *node = snapshot_find_node(execution->check.snapshot, proposal->node);
    const struct label label = proposal->label;

    execution->holds.is_closed = true;
    if (!holds_confirm(&execution->holds, execution->plan->pod, proposal->node, false) ||
        !rebalancer_rest(rebalancer, WATCH_LAG_MS) || !is_still_idle(execution, node)) {
        return false;
    }
    struct reconfiguration *record = history_add_reconfiguration(
        history, (struct reconfiguration){
                     .node = arena_strdup(&history->arena, proposal->node),
                     .key = label.key,
                     .before = history_keep_setting(
                         history, labels_get(&node->object->labels, label.key), node->object),
                     .after = history_keep_setting(history, label.value, proposal->changed),
                 });

    if (!enter(rebalancer, record, RECONFIGURATION_BEGUN) ||
        !write_node_label(rebalancer, record->node, label)) {
        return false;
    }
    tell_step(rebalancer, "labelled", "Set %s=%s on %s for %s.", label.key, label.value,
              record->node, execution->purpose);
    if (!finish(execution, record)) {
        return false;
    }
    execution->holds.is_closed = false;
    return holds_write(&execution->holds);
}

/* The node has one of the two values that we write. If it is the old one, that must be our doing.
 */
static bool is_under_way(struct rebalancer *rebalancer, const struct reconfiguration *record)
{
    const struct snapshot *snapshot = cache_snapshot(rebalancer->wiring.cache);
    const struct node_info *node = snapshot_find_node(snapshot, record->node);
    const char *value = node ? labels_get(&node->object->labels, record->key) : NULL;
    const bool is_ours =
        node &&
        (same_text(value, record->after.value) ||
         (record->state == RECONFIGURATION_RESTORING && same_text(value, record->before.value)));

    snapshot_release(snapshot);
    return is_ours;
}

bool resume_reconfiguration(struct rebalancer *rebalancer, struct reconfiguration *record)
{
    const struct proposal proposal = {.node = record->node, .label = {record->key, NULL}};
    const struct plan plan = {&proposal, .count = 1};
    struct execution execution = {
        rebalancer, &plan, .holds = {rebalancer, &plan, .frees_nodes = true, .is_closed = true}};

    if (!is_under_way(rebalancer, record)) {
        record->state = RECONFIGURATION_DONE;
        record->time = 0; /* nothing that we did has to cool down */
        return true;
    }
    tell_step(rebalancer, "resumed", "Taking up the change of %s that an earlier run began.",
              record->node);

    const bool is_done =
        holds_write(&execution.holds) &&
        (record->state == RECONFIGURATION_BEGUN ? finish(&execution, record)
                                                : restore(&execution, record, "it had failed"));

    holds_end(&execution.holds);
    return is_done;
}
