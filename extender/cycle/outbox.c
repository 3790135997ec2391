#include "outbox.h"

#include <utlist.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "base/keyed_hash.h"
#include "base/log.h"
#include "kube/pod_requests.h"
#include "policy/model/hold.h"
#include "policy/model/memory.h"

enum {
    MOST_SENT = 5, /* of one kind, at one call */
    MOST_TRIES = 10,
    PAUSE_AFTER_FAULT_MS = 2000,
    LONGEST_BACKOFF_MS = 16 * 1000,

    /* Without the right to patch, each running pod would cost a request. */
    PAUSE_IF_FORBIDDEN_MS = 60 * 1000,

    /* How long the same write is not repeated, after it succeeded and after it failed. */
    WATCH_LAG_MS = 30 * 1000,
    GIVEN_UP_MS = 60 * 60 * 1000,
};

static const struct {
    const char *key;
    const char *second_key; /* with the same value; may be NULL */
    const char *failure;
    const char *effect;
} kinds[WRITE_KIND_COUNT] = {
    /* kube-scheduler before 1.32 ignores a change of status alone. */
    [WRITE_WAKE] = {"wake.slicewise/at", NULL, "cannot wake a pod",
                    "a refused pod may wait up to five minutes after room frees up"},
    [WRITE_RESERVED_NODE] = {ANNOTATION_RESERVED_NODE, NULL, "cannot record a reservation",
                             "a restart would forget the node of a pod that is slow to bind"},
    [WRITE_HOLD_SEEN] = {ANNOTATION_HOLD_SEEN, NULL, "cannot confirm a hold",
                         "rebalance evicts nobody"},
    [WRITE_HOLD_READ] = {ANNOTATION_HOLD_READ, NULL, "cannot confirm a hold",
                         "rebalance changes nothing"},
    [WRITE_RESTORE] = {NULL, NULL, "cannot restore a released pod",
                       "it runs without an owner until rebalance --apply runs"},
    [WRITE_ADOPTED] = {ANNOTATION_RELEASED, NULL, "cannot remove a restored pod's note",
                       "it stays until rebalance --apply runs"},
    [WRITE_CALLED] = {ANNOTATION_CALLED, NULL, "cannot note that a scheduler calls",
                      "after a restart, rebalance may have to wait for the next call"},
    [WRITE_DELETION_COST] = {ANNOTATION_DELETION_COST, ANNOTATION_OWN_DELETION_COST,
                             "cannot set a replica's deletion cost",
                             "a service that is scaled down may keep its worst replicas"},
    [WRITE_NODE_CAPACITY] = {ANNOTATION_NODE_CAPACITY, NULL, "cannot note a pod's node capacity",
                             "a restart would forget that its node's GPU sharing has changed"},
};

/* The last value for one pod and kind. */
struct posted_write {
    UT_hash_handle hh;
    uint64_t key;
    uint64_t value;
    int64_t until_ms; /* INT64_MAX while it is queued */
};

struct queued_write {
    struct pod_write write;
    struct pod pod;
    int tries;
    int64_t due_ms;
    struct queued_write *prev;
    struct queued_write *next;
    struct arena arena; /* for its strings */
};

static uint64_t key_of(const struct pod_write *write)
{
    return fold_text(FOLD_SEED + write->kind, write->pod->uid);
}

static uint64_t value_of(const struct pod_write *write)
{
    return fold_text(FOLD_SEED + write->attempt_serial + (uint64_t)write->released_until,
                     write->value.text);
}

static struct posted_write *find_posted(const struct outbox *outbox, const struct pod_write *write)
{
    const uint64_t key = key_of(write);
    struct posted_write *posted = NULL;

    HASH_FIND(hh, outbox->posted, &key, sizeof key, posted);
    return posted;
}

static void enqueue(struct outbox *outbox, struct pod_write write)
{
    struct queued_write *queued = NEW(struct queued_write, 1);
    struct arena *arena = &queued->arena;

    queued->pod.uid = arena_strdup(arena, write.pod->uid);
    queued->pod.name = arena_strdup(arena, write.pod->name);
    queued->pod.namespace_name = arena_strdup(arena, write.pod->namespace_name);
    write.pod = &queued->pod;
    write.nominated_node = write.nominated_node ? arena_strdup(arena, write.nominated_node) : NULL;
    queued->write = write;
    DL_APPEND(outbox->queues[write.kind], queued);
    outbox->lengths[write.kind]++;
}

void outbox_post(struct outbox *outbox, struct pod_write write)
{
    struct posted_write *posted = find_posted(outbox, &write);

    if (posted && posted->value == value_of(&write)) {
        return;
    }
    if (!posted) {
        posted = NEW(struct posted_write, 1);
        posted->key = key_of(&write);
        HASH_ADD(hh, outbox->posted, key, sizeof posted->key, posted);
    }
    posted->value = value_of(&write);
    posted->until_ms = INT64_MAX;
    enqueue(outbox, write);
}

/* NULL if a later write has taken its place. */
static struct posted_write *find_own(const struct outbox *outbox, const struct pod_write *write)
{
    struct posted_write *posted = find_posted(outbox, write);

    return posted && posted->value == value_of(write) ? posted : NULL;
}

static void finish(struct outbox *outbox, struct queued_write *queued, int64_t remembered_ms)
{
    struct posted_write *posted = find_own(outbox, &queued->write);

    if (posted) {
        posted->until_ms = clock_monotonic_ms() + remembered_ms;
    }
    DL_DELETE(outbox->queues[queued->write.kind], queued);
    outbox->lengths[queued->write.kind]--;
    arena_free(&queued->arena);
    free(queued);
}

/* Once for each kind, until one has succeeded. */
static void warn(struct outbox *outbox, enum write_kind kind, int status, const struct error *error)
{
    const bool is_forbidden = status == HTTP_FORBIDDEN;
    bool *has_warned = &outbox->has_warned[kind][is_forbidden];

    LOG(*has_warned ? LOG_DEBUG : LOG_WARN,
        is_forbidden && kind == WRITE_WAKE
            ? "may not wake pods: allow patch on pods/status, or set wakePods: false"
            : kinds[kind].failure,
        LOG_TEXT("error", error->text), LOG_TEXT("effect", kinds[kind].effect));
    *has_warned = true;
}

/* The note never goes without the label coming back, in case the pod has been released anew. */
static struct pod_patch patch_for(const struct pod_write *write)
{
    const char *value = write->value.text;
    struct pod_patch patch = {
        {{kinds[write->kind].key, value}, {kinds[write->kind].second_key, value}},
        .nominated_node = write->nominated_node};

    if (write->kind == WRITE_RESTORE || write->kind == WRITE_ADOPTED) {
        patch.annotations[0].value = NULL;
        patch.label = (struct label){REVISION_LABEL, value};
    }
    return patch;
}

static void send_one(struct outbox *outbox, struct queued_write *queued, bool in_outage)
{
    const struct pod_write *write = &queued->write;
    const enum write_kind kind = write->kind;
    const struct pod_patch patch = patch_for(write);
    struct error error;
    const int status = kube_patch_pod(outbox->client, write->pod, &patch, &error);
    const int64_t now_ms = clock_monotonic_ms();

    outbox->on_reply(outbox->context, write, status);
    if (status / 100 == 2 || kube_means_pod_is_gone(status)) {
        outbox->has_warned[kind][false] = false;
        finish(outbox, queued, WATCH_LAG_MS);
        return;
    }
    warn(outbox, kind, status, &error);
    if (kube_means_try_again(status)) {
        outbox->resume_ms[kind] = now_ms + PAUSE_AFTER_FAULT_MS;
        queued->due_ms = now_ms + min64(PAUSE_AFTER_FAULT_MS << queued->tries, LONGEST_BACKOFF_MS);
        queued->tries += !in_outage;
    } else if (status == HTTP_FORBIDDEN && kind >= WRITE_DELETION_COST) {
        outbox->resume_ms[kind] = now_ms + PAUSE_IF_FORBIDDEN_MS;
    }
    if (!kube_means_try_again(status) || queued->tries == MOST_TRIES) {
        finish(outbox, queued, GIVEN_UP_MS);
    }
}

static void send_kind(struct outbox *outbox, enum write_kind kind, bool in_outage)
{
    struct queued_write *next = NULL;
    int sent = 0;

    for (struct queued_write *queued = outbox->queues[kind];
         queued && sent < MOST_SENT && clock_monotonic_ms() >= outbox->resume_ms[kind];
         queued = next) {
        next = queued->next;
        if (clock_monotonic_ms() < queued->due_ms) {
            continue;
        }
        if (find_own(outbox, &queued->write) &&
            outbox->is_wanted(outbox->context, &queued->write)) {
            send_one(outbox, queued, in_outage);
            sent++;
        } else {
            finish(outbox, queued, 0);
        }
    }
}

static void forget_posted(struct outbox *outbox, int64_t until_ms)
{
    struct posted_write *posted = NULL;
    struct posted_write *next = NULL;

    HASH_ITER(hh, outbox->posted, posted, next) {
        if (posted->until_ms <= until_ms) {
            /* The analyzer cannot see that only the table's head has no predecessor. */
            HASH_DEL(outbox->posted, posted); /* NOLINT(clang-analyzer-unix.Malloc) */
            free(posted);
        }
    }
}

void outbox_send(struct outbox *outbox, bool in_outage)
{
    for (enum write_kind kind = 0; kind < WRITE_KIND_COUNT; kind++) {
        /* In an outage, one of these could keep the urgent ones waiting for its time-out. */
        if (!in_outage || kind < WRITE_DELETION_COST) {
            send_kind(outbox, kind, in_outage);
        }
    }
    forget_posted(outbox, clock_monotonic_ms());
}

void outbox_free(struct outbox *outbox)
{
    for (enum write_kind kind = 0; kind < WRITE_KIND_COUNT; kind++) {
        struct queued_write *queued = NULL;
        struct queued_write *next = NULL;

        DL_FOREACH_SAFE(outbox->queues[kind], queued, next) {
            finish(outbox, queued, 0);
        }
    }
    forget_posted(outbox, INT64_MAX);
}
