/* The common mistakes for which the API server refuses a ResourceClaim or a template. */
#ifndef SLICEWISE_DECODE_CLAIM_VALIDATION_H
#define SLICEWISE_DECODE_CLAIM_VALIDATION_H

#include "decode/dump.h"
#include "policy/model/arena.h"

/* The first, in words. NULL if none was found, and for an item of any other kind. */
const char *find_claim_mistake(struct arena *arena, const struct dump_item *item);

#endif
