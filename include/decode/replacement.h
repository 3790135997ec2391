/* The pod that a controller would make if one of its pods were evicted. Results are in the arena.
 */
#ifndef SLICEWISE_DECODE_REPLACEMENT_H
#define SLICEWISE_DECODE_REPLACEMENT_H

#include "decode/namespace_limits.h"

/* The ownerReference of the pod's controller, if that is a ReplicaSet, a StatefulSet or a Job. */
const cJSON *template_owner_of(const cJSON *pod);

/* `controller` is that object. For NULL, the replacement is taken to be like the pod. */
const cJSON *replacement_of(struct arena *arena, const cJSON *pod, const cJSON *controller);

/* Why it would not be made, or not go where the pod's like would; NULL if nothing shows that. */
const char *find_replacement_fault(struct arena *arena, const cJSON *pod, const cJSON *controller,
                                   struct namespace_limits *limits);

/* As many are ready as it wants, which may be none. Its kind is in the object. */
bool controller_has_its_pods(const cJSON *controller);

/* The namespace's Pod Security level may have been set after the pod was admitted. */
bool may_predate_pod_security(const cJSON *pod, const cJSON *namespace_object);

#endif
