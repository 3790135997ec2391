/* Who holds GPUs, and what they do with them. */
#ifndef SLICEWISE_TOP_H
#define SLICEWISE_TOP_H

#include "base/buffer.h"
#include "policy/model/snapshot.h"

enum top_view {
    TOP_PODS,
    TOP_NODES,
    TOP_NAMESPACES,
    TOP_VIEW_COUNT,
};

struct top_query {
    const char *namespace_name; /* only its pods; NULL for all */
    const char *name;           /* only this row of the view; NULL for all */
    struct selector labels;     /* of nodes in their view, and else of pods */
    enum top_view view;
};

/* A pod, a node or a namespace. Amounts are in physical cards. */
struct top_row {
    const char *namespace_name; /* of a pod; else NULL */
    const char *name;
    const struct node_info *node;         /* of a pod, or the node itself */
    const struct pod_request *request;    /* of a pod */
    const struct measured_node *measured; /* of a node; may be NULL */
    enum attribution attribution;         /* of a pod */
    size_t pods;
    size_t idle_pods;
    size_t unmeasured_pods; /* that have no busy time of their own */
    double held;
    double waste; /* held and not busy, where that is known; else NOT_MEASURED */

    /* For a namespace, the mean over its pods' cards, and the peaks of any one of them. For a
     * node, the same over its devices. */
    struct gpu_use use;
    double measured_cards; /* that use.busy is the mean of */
};

struct top_rows {
    struct top_row *items; /* the most wasteful first */
    size_t count;
};

/* It borrows from the snapshot and the history. */
struct top {
    const struct measurements *history;
    enum top_view view;
    struct top_rows views[TOP_VIEW_COUNT];
};

struct top top_gather(const struct snapshot *snapshot, const struct measurements *history,
                      const struct top_query *query);
void top_free(struct top *top);

void top_write_text(const struct top *top, bool colour, bool has_headings, struct buffer *output);

/* It has all three views. */
void top_write_json(const struct top *top, struct buffer *output);

#endif
