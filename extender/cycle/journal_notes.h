/* Writing and reading the journal. A pod has one record, however often it is tried. */
#ifndef SLICEWISE_CYCLE_JOURNAL_NOTES_H
#define SLICEWISE_CYCLE_JOURNAL_NOTES_H

#include "attempt.h"
#include "cycle/journal.h"

/* Release it with free. */
struct journal *journal_new(void);

/* Note scores before the pod is assumed on the favourite. */
void journal_note_filter(const struct attempts *attempts, const struct pod_info *info,
                         const struct decision *decision);
void journal_note_scores(const struct attempts *attempts, const struct pod_info *info,
                         const struct ranking *ranking);
void journal_note_choice(const struct attempts *attempts, const struct pod_info *info,
                         const char *node_name);
void journal_note_binding(struct journal *journal, const struct pod *pod);

/* As cycle_read_decisions and cycle_find_decision. */
size_t journal_read(const struct journal *journal, const char *pod, enum journal_pods kind,
                    struct journal_record *records, size_t limit);
bool journal_find(struct journal *journal, const char *uid, struct journal_record *record);

#endif
