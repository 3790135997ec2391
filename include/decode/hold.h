/* The value of a node's ANNOTATION_HOLD, which is JSON. */
#ifndef SLICEWISE_DECODE_HOLD_H
#define SLICEWISE_DECODE_HOLD_H
#include "base/json.h"
#include "policy/model/hold.h"

void hold_encode(const struct node_hold *hold, struct buffer *text);

/* Counted; NULL for a NULL text. What cannot be read gives a hold that has lapsed. */
const struct node_hold *hold_decode(const char *text);
bool hold_equal(const struct node_hold *a, const struct node_hold *b);

#endif
