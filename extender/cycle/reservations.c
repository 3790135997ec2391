#include "reservations.h"

#include <inttypes.h>
#include <stdio.h>

#include "policy/schedule/scheduler.h"

enum {
    WATCH_LAG_MS = 4000,    /* more than a healthy watch has in a burst */
    USUAL_BINDING_MS = 500, /* with volumes that are ready, and no backlog */
    HASH_DIGITS = 8,
};

static bool is_older(const struct attempts *attempts, const struct attempt *attempt, int64_t age_ms)
{
    return attempt && attempts->now_ms - attempt->since_ms >= age_ms;
}

const struct attempt *find_unwatched(const struct attempts *attempts)
{
    for (const struct attempt *attempt = attempts->queues[QUEUE_IN_FLIGHT];
         is_older(attempts, attempt, WATCH_LAG_MS); attempt = attempt->next) {
        if (attempt->is_known_to_exist) {
            continue;
        }
        const struct pod_place place = store_place_of(attempts->store, attempt->pod->uid);

        if (place.node && !place.watched) {
            return attempt;
        }
    }
    return NULL;
}

void note_lookup(struct attempts *attempts, const char *uid, bool exists)
{
    struct attempt *attempt = attempt_find(attempts, uid);

    if (attempt && exists) {
        attempt->is_known_to_exist = true;
    } else if (attempt && !store_place_of(attempts->store, uid).watched) {
        attempt->deadline_ms = attempts->now_ms;
        attempt_enter(attempts, attempt, PHASE_FORGOTTEN, NULL);
    }
}

/* The hash makes it void on a copy of the pod, and once kube-scheduler has reported another
 * failure.
 */
static struct annotation_value reserved_node_text(const struct pod *pod, const char *node_name)
{
    struct annotation_value value;

    snprintf(value.text, sizeof value.text, "%08" PRIx32 "/sure/%s",
             (uint32_t)fold_text(pod->failure, pod->uid), node_name);
    return value;
}

void record_reservations(const struct attempts *attempts, struct outbox *outbox)
{
    for (const struct attempt *attempt = attempts->queues[QUEUE_IN_FLIGHT];
         is_older(attempts, attempt, USUAL_BINDING_MS); attempt = attempt->next) {
        if (attempt->phase != PHASE_ASSUMED) {
            continue;
        }
        const struct pod_place place = store_place_of(attempts->store, attempt->pod->uid);

        if (!place.watched || !may_share_on(place.node, place.info->request)) {
            continue;
        }
        const struct annotation_value value = reserved_node_text(attempt->pod, attempt->node_name);

        if (!same_text(labels_get(&place.watched->annotations, ANNOTATION_RESERVED_NODE),
                       value.text)) {
            outbox_post(outbox, (struct pod_write){WRITE_RESERVED_NODE, attempt->pod, value,
                                                   .attempt_serial = attempt->serial});
        }
    }
}

void restore_reservation(struct attempts *attempts, const struct pod *pod)
{
    const char *text = labels_get(&pod->annotations, ANNOTATION_RESERVED_NODE);
    const char *slash = text ? strrchr(text, '/') : NULL;
    bool is_valid =
        slash && slash[1] && strncmp(text, reserved_node_text(pod, "").text, HASH_DIGITS) == 0;
    struct attempt *attempt = is_valid ? attempt_offer(attempts, pod) : NULL;

    if (attempt) {
        attempt_enter(attempts, attempt, PHASE_ASSUMED, slash + 1);
    }
}
