/* Finds where JSON values end, 64 bytes at a time, without checking what is in them. */
#ifndef SLICEWISE_BASE_JSON_SCAN_H
#define SLICEWISE_BASE_JSON_SCAN_H

#include <stdbool.h>

static inline bool json_is_space(char character)
{
    return character == ' ' || character == '\n' || character == '\r' || character == '\t';
}

/* Takes the first byte of a value, and returns the byte after it, or NULL if the text ends first.
 */
const char *json_skip_value(const char *at, const char *end);

#endif
