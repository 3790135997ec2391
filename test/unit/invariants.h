/* An audit of a store. It does without Check, so that the fuzz targets can use it too. */
#ifndef SLICEWISE_TEST_INVARIANTS_H
#define SLICEWISE_TEST_INVARIANTS_H

#include "cache/store.h"

/* What does not add up, or NULL. */
const char *store_fault(const struct store *store);

#endif
