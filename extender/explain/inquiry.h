/* What the parts of an explanation share while it is being worked out. */
#ifndef SLICEWISE_EXPLAIN_INQUIRY_H
#define SLICEWISE_EXPLAIN_INQUIRY_H

#include "explain.h"

/* A failed allocation shows in one of the two arenas, and is checked at each pause. */
struct inquiry {
    struct explanation *result;
    struct store *store;
    const struct pod *pod;
    const struct selector *nodes; /* NULL for all */
    struct pod_request request;
    struct node_verdict *verdicts; /* result->node_count of them */

    struct arena scratch; /* emptied at each pause */
    bool failed;
    struct cache *cache; /* whose lock we hold; NULL if the store is ours alone */
    int64_t turn_began_us;
};

void inquiry_lock(struct inquiry *inquiry);

/* Lets the webhooks in if it is their turn, so no pointer into the store outlives it. Returns false
 * once memory has run out. */
bool inquiry_pause(struct inquiry *inquiry);

/* The pod of that NAMESPACE/NAME, valid until the next pause. */
const struct pod *inquiry_find_pod(struct inquiry *inquiry, const char *path);

/* survey.c: sets the verdicts and the best nodes. */
bool survey_nodes(struct inquiry *inquiry);

/* remedy.c: sets the suggestions. */
bool find_remedies(struct inquiry *inquiry);

/* departures.c: takes a few pods off the node so that the request fits, and writes them to
 * `leaving`, which has room for all its pods. Returns how many, or 0 if no departures would do. */
size_t clear_room(struct inquiry *inquiry, struct node_info *node, const struct pod *pod,
                  const struct pod_request *request, const struct pod **leaving);

/* site.c */

/* The node without the pod itself, or any other that holds no room against it. Its pods work
 * with pod_entry_of. Valid until the next pause; NULL if the node is gone. */
const struct node_info *site_of(struct inquiry *inquiry, const char *name);

/* Fills in the obstacles, gap and detail, given the node's name and refusal. */
void site_judge(struct inquiry *inquiry, const struct node_info *site,
                struct node_verdict *verdict);

/* words.c. Texts are in the arena, and "" if that is full. */

const char *words(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
const char *cpu_words(struct arena *arena, int64_t milli);
const char *bytes_words(struct arena *arena, int64_t bytes);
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

const char *obstacle_code(enum obstacle obstacle);
const char *change_code(enum change_kind kind);
void put_verdict_words(struct buffer *text, const struct node_verdict *verdict);

#endif
