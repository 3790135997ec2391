/* Writing and reading the store's journal. */
#ifndef SLICEWISE_CACHE_JOURNAL_NOTES_H
#define SLICEWISE_CACHE_JOURNAL_NOTES_H

#include "cache/decision.h"
#include "cache/journal.h"
#include "store_state.h"

/* Release it with free. */
struct journal *journal_new(void);

/* These do nothing for a store without a journal. Note scores before reserving the favourite. */
void journal_note_filter(struct store *store, const struct pod_entry *entry,
                         const struct decision *decision, int64_t now_ms);
void journal_note_scores(struct store *store, const struct pod_entry *entry,
                         const struct decision *decision, const struct ranking *ranking,
                         int64_t now_ms);
void journal_note_binding(struct store *store, const struct pod *pod);

/* Copies the latest records, newest first, and returns how many. `pod` is NAMESPACE/NAME, or NULL
 * for all. */
size_t journal_read(const struct store *store, const char *pod, enum journal_pods kind,
                    struct journal_record *records, size_t limit);

/* Copies the record of the pod with this UID, if there is one. */
bool journal_find(const struct store *store, const char *uid, struct journal_record *record);

#endif
