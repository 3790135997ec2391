/* The usual forms of RE2, on short ASCII text. */
#ifndef SLICEWISE_POLICY_MODEL_CEL_REGEX_H
#define SLICEWISE_POLICY_MODEL_CEL_REGEX_H

#include "policy/model/cel.h"

/* Whether the pattern matches anywhere in the text. Unknown for other forms and texts, and when the
 * steps run out. */
enum cel_result cel_regex_search(const char *pattern, const char *text, int64_t *steps_left);

#endif
