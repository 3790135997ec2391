#include "base/hash.h"

#include <string.h>
#include <xxhash.h>

uint64_t hash_text(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}
