/* What the API server must be asked or told about pods that stay assumed for long. */
#ifndef SLICEWISE_CYCLE_RESERVATIONS_H
#define SLICEWISE_CYCLE_RESERVATIONS_H

#include "attempt.h"
#include "outbox.h"

/* The oldest that holds a node, though the watch should have shown its pod by now; NULL if there is
 * none. A silent watch cannot prove that the pod is gone, so ask, and pass on the answer. */
const struct attempt *find_unwatched(const struct attempts *attempts);
void note_lookup(struct attempts *attempts, const char *uid, bool exists);

/* Has the node of each pod that is slow to bind to a shared GPU written on the pod, for the process
 * that follows this one. The second reads it back. */
void record_reservations(const struct attempts *attempts, struct outbox *outbox);
void restore_reservation(struct attempts *attempts, const struct pod *pod);

#endif
