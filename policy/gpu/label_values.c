/* Labels as counts and switches. */
#include "evidence.h"

int32_t count_or_zero(const char *text)
{
    int32_t count = 0;

    return text && count_parse(text, &count) ? (int32_t)min64(count, MAX_UNITS) : 0;
}

int32_t label_count(const struct labels *labels, const char *key)
{
    return count_or_zero(labels_get(labels, key));
}

bool label_is_true(const struct labels *labels, const char *key)
{
    return same_text(labels_get(labels, key), "true");
}
