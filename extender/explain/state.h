/* What the parts of an explanation share while it is being worked out. */
#ifndef SLICEWISE_EXPLAIN_STATE_H
#define SLICEWISE_EXPLAIN_STATE_H

#include "explain.h"
#include "policy/plan/trial.h"

struct explain_state {
    struct explanation *result; /* NULL in the search for remedies */
    const struct pod *pod;
    const struct pod_request *request;
    const struct snapshot *snapshot; /* with the pod on no node */
    struct fit fit;
    struct arena scratch; /* emptied after each node */
    size_t recounts;      /* see what_if_fits */
    struct device_floor floor;
};

/* explain.c */

/* As explain_pod, without regard to the rest of its job, and without remedies. */
void explain_alone(struct explanation *explanation, const struct snapshot *snapshot,
                   const struct pod_info *info, const struct selector *nodes);

void note_unevaluated(struct explanation *result, const char *what);
void take_off_its_node(struct overlay *overlay, const struct pod_info *info);

/* causes.c: what keeps the pod from running that no node's verdict shows. */
struct cause find_cause(struct explain_state *state, const struct pod_info *info);
struct kueue_wait find_kueue_wait(struct arena *arena, const struct snapshot *snapshot,
                                  const struct pod *pod);

/* verdict.c: what stands in the way on one node, with the figures in words. */
struct node_verdict judge_node(struct explain_state *state, const struct node_info *node);

/* outlook.c: adds the preemptions and the remedies for the pods that have no node yet, of which
 * `unlisted` more were too many to list. Call it once the cause and the counts are set. */
void foresee(struct explanation *result, const struct snapshot *snapshot,
             const struct explain_scope *scope, struct pod_list pods, size_t unlisted);

/* remedy.c */
void find_remedies(struct explanation *result, const struct waiting_pods *waiting);

/* ranking_text.c */
void put_ranking(struct buffer *text, const char *title, const struct ranked_node *best,
                 size_t count, bool colour);

/* shortlist.c */

enum {
    SHORTLIST_LENGTH = 8,
};

/* The best suggestions, in order. None asks for all that a better one does. */
struct shortlist {
    struct arena *arena;
    unsigned barred_kinds;
    struct suggestion items[SHORTLIST_LENGTH];
    size_t count;
};

void shortlist_add(struct shortlist *list, struct suggestion suggestion);
struct suggestion suggestion_copy(struct arena *arena, struct suggestion suggestion);

/* Adds the changes that would place this one pod. */
void shortlist_remedies(struct shortlist *list, const struct snapshot *snapshot,
                        const struct pod_info *info, const struct selector *nodes,
                        struct device_floor floor);

/* words.c. Texts are in the arena. */

const char *cpu_words(struct arena *arena, int64_t milli);
const char *bytes_words(struct arena *arena, int64_t bytes);
const char *mebibytes_words(struct arena *arena, int64_t mebibytes);
const char *path_words(struct arena *arena, const struct pod_info *info);
const char *amount_words(struct arena *arena, const char *resource, int64_t amount);
const char *modes_words(struct arena *arena, mode_set modes);
const char *taint_words(struct arena *arena, const struct taint *taint);
const char *needs_words(struct arena *arena, const struct pod *pod,
                        const struct pod_request *request);
const char *summary_words(struct explanation *explanation);

/* remedy_words.c. `pods` is the number of the workload's. */
const char *suggestion_words(struct arena *arena, const struct suggestion *suggestion, size_t pods);
const char *preemption_words(struct arena *arena, const struct expected_preemption *preemption);
const char *change_code(enum change_kind kind);

/* Joins two texts, of which the first may be empty. */
static inline const char *joined(struct arena *arena, const char *first, const char *separator,
                                 const char *next)
{
    return *first ? arena_printf(arena, "%s%s%s", first, separator, next) : next;
}

/* Identifiers for the JSON. The last two give NULL for none. */
const char *preference_code(enum preference preference);
const char *concentration_code(enum concentration concentration);
const char *locality_code(enum locality locality);

const char *need_source_code(enum need_source source);
const char *cause_code(enum cause_kind kind);
const char *obstacle_code(enum obstacle obstacle);
void put_verdict_words(struct buffer *text, const struct node_verdict *verdict);

#endif
