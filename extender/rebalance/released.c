/* Releases a pod from its ReplicaSet, and restores it. Each step reads the pod afresh, since a
 * server or the ReplicaSet may have taken the next one. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "base/signals.h"
#include "decode/replacement.h"
#include "policy/model/release.h"
#include "rebalancer.h"

enum {
    RESTORE_MS = 5000,
};

static bool write_note(struct rebalancer *rebalancer, const struct pod *pod, int64_t until,
                       const char *version)
{
    char note[2 * REVISION_BYTES];

    snprintf(note, sizeof note, "%s/%" PRId64, labels_get(&pod->traits->labels, REVISION_LABEL),
             until);
    return patch_pod(rebalancer, pod,
                     (struct pod_patch){{{ANNOTATION_RELEASED, note}},
                                        {REVISION_LABEL, NULL},
                                        .version = version});
}

bool release_pod(struct rebalancer *rebalancer, const struct pod *pod, int64_t until)
{
    return write_note(rebalancer, pod, until, NULL);
}

/* The pod as the API server has it now. */
struct reading {
    struct release release;
    const cJSON *metadata; /* NULL if it is gone */
};

static bool read_pod(struct rebalancer *rebalancer, const struct pod *pod, struct arena *arena,
                     struct reading *reading)
{
    struct error error;
    int status = 0;
    const cJSON *json = get_pod(rebalancer, pod, arena, &status);
    const struct pod *now = json ? pod_decode(json, DETAIL_FULL, &error) : NULL;

    *reading = (struct reading){0};
    if (now && same_text(now->uid, pod->uid)) {
        *reading = (struct reading){release_of(now), json_object(json, "metadata")};
    }
    pod_release(now);
    return json || status == HTTP_NOT_FOUND;
}

bool read_released_pod(struct rebalancer *rebalancer, const struct pod *pod, struct arena *arena,
                       const char **version)
{
    struct reading reading;

    if (!read_pod(rebalancer, pod, arena, &reading)) {
        return false;
    }
    *version = json_string(reading.metadata, "resourceVersion");
    return reading.release.state == RELEASE_RELEASED ||
           STOP(rebalancer, "%s/%s was restored or deleted during its move", pod->namespace_name,
                pod->name);
}

bool renew_release(struct rebalancer *rebalancer, const struct pod *pod, int64_t until)
{
    struct arena arena = {0};
    const char *version = NULL;
    const bool is_released = read_released_pod(rebalancer, pod, &arena, &version);
    const bool is_renewed = is_released && write_note(rebalancer, pod, until, version);

    /* The next reading tells a conflict from a restoration. */
    if (is_released && !is_renewed) {
        rebalancer->outcome = REBALANCE_FAILED;
    }
    arena_free(&arena);
    return is_renewed;
}

static bool is_gone(const cJSON *object, int status)
{
    return status == HTTP_NOT_FOUND ||
           json_get(json_object(object, "metadata"), "deletionTimestamp");
}

/* A ReplicaSet names its pods after itself. One that was orphaned on purpose still adopts them. */
static bool has_lost_its_owner(struct rebalancer *rebalancer, const struct pod *pod,
                               const struct reading *reading, struct arena *arena)
{
    const char *prefix = json_string(reading->metadata, "generateName");
    struct object_meta meta = {.namespace_name = pod->namespace_name};
    int status = 0;

    if (!prefix ||
        !text_ends_with(prefix, arena_printf(arena, "-%s-", reading->release.revision))) {
        return false;
    }
    meta.name = arena_printf(arena, "%.*s", (int)strlen(prefix) - 1, prefix);
    const cJSON *replica_set = get_controller(rebalancer, "ReplicaSet", meta, arena, &status);
    const cJSON *owner = template_owner_of(replica_set);

    if (is_gone(replica_set, status) || !json_string_is(owner, "kind", "Deployment")) {
        return is_gone(replica_set, status);
    }
    meta.name = json_string(owner, "name");
    const cJSON *deployment = get_controller(rebalancer, "Deployment", meta, arena, &status);

    return is_gone(deployment, status);
}

/* Returns true once nothing is left to do. */
static bool take_step(struct rebalancer *rebalancer, const struct pod *pod, struct arena *arena)
{
    struct reading reading;

    if (!read_pod(rebalancer, pod, arena, &reading)) {
        return false;
    }
    const struct label revision = {REVISION_LABEL, reading.release.revision};

    if (reading.release.state == RELEASE_NONE) {
        return true;
    }
    if (reading.release.state == RELEASE_ADOPTED) {
        return patch_pod(rebalancer, pod,
                         (struct pod_patch){{{ANNOTATION_RELEASED, NULL}}, .label = revision});
    }
    if (has_lost_its_owner(rebalancer, pod, &reading, arena)) {
        if (evict(rebalancer, pod, (struct eviction_request){0}) / 100 != 2) {
            return false;
        }
        tell_step(rebalancer, "evicted", "Evicted %s/%s, as its Deployment or revision is gone.",
                  pod->namespace_name, pod->name);
        return true;
    }
    if (reading.release.state == RELEASE_RESTORED) {
        return FAIL(&rebalancer->error, "no ReplicaSet has adopted it");
    }
    if (patch_pod(rebalancer, pod, (struct pod_patch){.label = revision})) {
        tell_step(rebalancer, "restored", "Gave %s/%s back to its ReplicaSet.", pod->namespace_name,
                  pod->name);
    }
    return false;
}

bool restore_pod(struct rebalancer *rebalancer, const struct pod *pod)
{
    const int64_t deadline_ms = clock_monotonic_ms() + RESTORE_MS;
    struct arena arena = {0};
    bool is_done = take_step(rebalancer, pod, &arena);

    while (!is_done && clock_monotonic_ms() < deadline_ms) {
        rebalancer->is_interrupted |= signal_wait(POLL_MS) > 0;
        arena_reset(&arena);
        is_done = take_step(rebalancer, pod, &arena);
    }
    if (!is_done) {
        tell_step(rebalancer, "warning", "Could not restore %s/%s yet: %s.", pod->namespace_name,
                  pod->name, rebalancer->error.text);
    }
    arena_free(&arena);
    return is_done;
}
