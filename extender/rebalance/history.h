/* What every rebalancer has to know of earlier ones. Each part is an annotation of the Lease. */
#ifndef SLICEWISE_REBALANCE_HISTORY_H
#define SLICEWISE_REBALANCE_HISTORY_H

#include "base/json.h"
#include "rebalance.h"

struct past_move {
    int64_t time;
    struct recent_move move;
};

/* A pod that was evicted before its replacement started, until that is seen to be ready. */
struct unreplaced_pod {
    int64_t time;
    const char *name; /* NAMESPACE/POD; NULL if there is none */
    uint64_t workload;
    const char *owner_kind;
    struct object_meta owner;
};

enum reconfiguration_state {
    RECONFIGURATION_BEGUN,
    RECONFIGURATION_RESTORING,
    RECONFIGURATION_DONE,
    RECONFIGURATION_FAILED,
    RECONFIGURATION_STATE_COUNT,
};

/* A label's value, and the devices that go with it. */
struct node_setting {
    const char *value;   /* NULL if the node lacks the label */
    struct node devices; /* only its resources are set */
};

struct reconfiguration {
    int64_t time; /* when it entered its state */
    enum reconfiguration_state state;
    const char *node;
    const char *key;
    struct node_setting before;
    struct node_setting after;
};

/* Start from a zeroed one. The lists are from malloc, oldest first, and the rest is in the arena.
 */
struct history {
    struct past_move *moves;
    size_t move_count;
    struct unreplaced_pod unreplaced;
    struct reconfiguration *reconfigurations;
    size_t reconfiguration_count;
    struct arena arena;
};

/* The annotations must be in the history's arena, and may be NULL. */
bool history_read(struct history *history, const cJSON *annotations, struct error *error);

/* As members of the Lease's annotations. It leaves out what is too old to matter. */
void history_write(const struct history *history, struct json_writer *json, int64_t now);

void history_add_move(struct history *history, struct past_move move);
struct reconfiguration *history_add_reconfiguration(struct history *history,
                                                    struct reconfiguration record);

/* A copy in the history's arena. */
struct node_setting history_keep_setting(struct history *history, const char *value,
                                         const struct node *node);

/* NULL if every one has ended. */
struct reconfiguration *history_unfinished(const struct history *history);

void history_free(struct history *history);

#endif
