/* Every write of a server to a cluster. Each is to a pod's metadata. One thread owns it. */
#ifndef SLICEWISE_CYCLE_OUTBOX_H
#define SLICEWISE_CYCLE_OUTBOX_H

#include "decode/decode.h"
#include "kube/client.h"

/* Those before WRITE_DELETION_COST are urgent. */
enum write_kind {
    WRITE_WAKE,
    WRITE_RESERVED_NODE,
    WRITE_HOLD_SEEN,
    WRITE_HOLD_READ,
    WRITE_RESTORE, /* like the next, with the revision as its value: see policy/model/release.h */
    WRITE_ADOPTED,
    WRITE_DELETION_COST,
    WRITE_NODE_CAPACITY,
    WRITE_CALLED,
    WRITE_KIND_COUNT,
};

struct pod_write {
    enum write_kind kind;
    const struct pod *pod; /* only its namespace, name and UID are kept */
    struct annotation_value value;
    const char *nominated_node; /* as in struct pod_patch */
    uint64_t attempt_serial;    /* it is dropped once that attempt has moved on; 0 for none */
    int64_t released_until;     /* tells one release of a pod from the next; 0 for none */
};

/* Start from one that has only these set. */
struct outbox {
    struct kube_client *client;
    void *context;
    bool (*is_wanted)(void *context, const struct pod_write *write);
    void (*on_reply)(void *context, const struct pod_write *write, int status);

    struct queued_write *queues[WRITE_KIND_COUNT];
    size_t lengths[WRITE_KIND_COUNT];
    struct posted_write *posted;
    int64_t resume_ms[WRITE_KIND_COUNT];
    bool has_warned[WRITE_KIND_COUNT][2]; /* of a fault, and that it is forbidden */
};

/* Does nothing if the same was lately posted, so a caller need not wait for the watch to show it.
 */
void outbox_post(struct outbox *outbox, struct pod_write write);

/* Sends a few of each kind. What fails for a reason that may pass is tried again, for about two
 * minutes. Time `in_outage` does not count. */
void outbox_send(struct outbox *outbox, bool in_outage);

void outbox_free(struct outbox *outbox);

#endif
