/* Which pods a ResourceQuota counts. */
#ifndef SLICEWISE_DECODE_QUOTA_SCOPES_H
#define SLICEWISE_DECODE_QUOTA_SCOPES_H

#include "decode/decode.h"

/* Takes the quota's spec. */
struct selector quota_scopes_decode(struct arena *arena, const cJSON *spec);

/* Takes a pod's spec, and the same pod decoded. */
bool quota_scopes_match(const struct selector *scopes, const cJSON *spec, const struct pod *pod);

#endif
