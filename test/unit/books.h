/* An audit of a store. It does without Check, so that the fuzz targets can use it too. */
#ifndef SLICEWISE_TEST_BOOKS_H
#define SLICEWISE_TEST_BOOKS_H

#include "cluster/store.h"

/* What does not add up, or NULL. */
const char *books_fault(const struct store *store);

#endif
