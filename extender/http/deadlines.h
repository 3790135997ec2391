/* Cuts off clients that send too slowly. libmicrohttpd's own timeout starts afresh with each byte,
 * so a trickle could hold a connection for ever. Thread-safe. */
#ifndef SLICEWISE_HTTP_DEADLINES_H
#define SLICEWISE_HTTP_DEADLINES_H

#include <stdatomic.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX

struct deadline {
    int descriptor;             /* of the socket, which must stay open while it is listed */
    atomic_int_fast64_t due_ms; /* monotonic; its owner may change it at any time */
    struct deadline *prev;
    struct deadline *next;
};

struct deadlines;

/* NULL if the thread cannot be started. Stopping takes NULL. */
struct deadlines *deadlines_start(void);
void deadlines_stop(struct deadlines *deadlines);

/* Returns how many are listed now. */
int deadlines_add(struct deadlines *deadlines, struct deadline *deadline);
void deadlines_remove(struct deadlines *deadlines, struct deadline *deadline);

#endif
