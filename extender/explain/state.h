/* What the parts of an explanation share while it is being worked out. */
#ifndef SLICEWISE_EXPLAIN_STATE_H
#define SLICEWISE_EXPLAIN_STATE_H

#include "explain.h"
#include "policy/schedule/scheduler.h"

struct explain_state {
    struct explanation *result;
    const struct pod *pod;
    const struct pod_request *request;
    const struct snapshot *snapshot; /* with the pod on no node */
    struct fit fit;
    struct arena scratch; /* emptied after each node */
    size_t recounts;      /* see what_if_fits */
    int64_t largest_card; /* see largest_card_for; set before find_remedies */
};

/* explain.c */

/* As explain_pod, without regard to the rest of its job. */
void explain_alone(struct explanation *explanation, const struct snapshot *snapshot,
                   const struct pod_info *info, const struct selector *nodes);

void note_unevaluated(struct explanation *result, const char *what);

/* Among the nodes that match, or all for NULL. The caller frees its positions. */
struct scheduler scheduler_among(struct overlay *overlay, const struct selector *nodes);

/* verdict.c: what stands in the way on one node, with the figures in words. */
struct node_verdict judge_node(struct explain_state *state, const struct node_info *node);

/* remedy.c: adds the suggestions that this node gives, if they are among the best. */
void find_remedies(struct explain_state *state, const struct node_info *node,
                   const struct node_verdict *verdict);

/* The bytes of the largest whole card under the pod's first resource name: 0 if there is none, and
 * INT64_MAX if a card's memory is unknown. */
int64_t largest_card_for(const struct snapshot *snapshot, const struct pod_request *request);

/* words.c. Texts are in the arena. */

const char *cpu_words(struct arena *arena, int64_t milli);
const char *bytes_words(struct arena *arena, int64_t bytes);
const char *amount_words(struct arena *arena, const char *resource, int64_t amount);
const char *modes_words(struct arena *arena, mode_set modes);
const char *taint_words(struct arena *arena, const struct taint *taint);
const char *needs_words(struct arena *arena, const struct pod *pod,
                        const struct pod_request *request);
const char *suggestion_words(struct arena *arena, const struct suggestion *suggestion);
const char *summary_words(struct explanation *explanation);

/* Joins two texts, of which the first may be empty. */
const char *joined(struct arena *arena, const char *first, const char *separator, const char *next);

/* Identifiers for the JSON. The last two give NULL for none. */
const char *preference_code(enum preference preference);
const char *concentration_code(enum concentration concentration);
const char *locality_code(enum locality locality);

const char *cause_code(enum cause_kind kind);
const char *obstacle_code(enum obstacle obstacle);
const char *change_code(enum change_kind kind);
void put_verdict_words(struct buffer *text, const struct node_verdict *verdict);

#endif
