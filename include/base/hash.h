/* A fast 64-bit hash. Not for keys that a tenant chooses, where a collision would matter. */
#ifndef SLICEWISE_BASE_HASH_H
#define SLICEWISE_BASE_HASH_H

#include <stdint.h>

uint64_t hash_text(const char *text);

#endif
