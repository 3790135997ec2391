/* Label selectors as kubectl's -l takes them. */
#ifndef SLICEWISE_DECODE_SELECTOR_H
#define SLICEWISE_DECODE_SELECTOR_H

#include "base/error.h"
#include "policy/model/arena.h"
#include "policy/model/objects.h"

/* Reads a list such as "a=b, c!=d, e in (f, g), h notin (i), j, !k, l>1". The result lives in the
 * arena, which has no limit. An empty text matches everything. */
bool selector_parse(struct arena *arena, const char *text, struct selector *selector,
                    struct error *error);

#endif
