/* Applies the operations of RFC 6902 that admission uses. It shares no code with their writer. */
#ifndef SLICEWISE_TEST_FUZZ_JSON_PATCH_H
#define SLICEWISE_TEST_FUZZ_JSON_PATCH_H

#include <cjson/cJSON.h>

/* `document` is from malloc, not from an arena. An operation that does not apply is a finding. */
void json_patch_apply(cJSON *document, const cJSON *operations);

#endif
