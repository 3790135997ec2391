/* uthash, for tables whose keys a tenant chooses. Its own hash has no secret, and a table that has
 * met a few hundred colliding keys stops growing for good. Include this in place of uthash.h. */
#ifndef SLICEWISE_BASE_KEYED_HASH_H
#define SLICEWISE_BASE_KEYED_HASH_H

#include "policy/model/memory.h"

#define uthash_fatal(message) out_of_memory()
#include <uthash.h>

/* Differs from one run to the next. */
unsigned keyed_hash(const void *key, size_t length);

#undef HASH_FUNCTION
#define HASH_FUNCTION(key, length, hash) ((hash) = keyed_hash(key, length))

#endif
