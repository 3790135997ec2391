#include "policy/model/release.h"

#include <stdlib.h>

#include "policy/model/hold.h"

struct release release_of(const struct pod *pod)
{
    const char *note = labels_get(&pod->annotations, ANNOTATION_RELEASED);
    const char *slash = note ? strchr(note, '/') : NULL;
    struct release release = {.state = RELEASE_NONE};

    if (!slash || slash == note || slash - note >= REVISION_BYTES || pod->terminating) {
        return release;
    }
    /* A note that was copied from another pod must not change this one's label. */
    const char *label = labels_get(&pod->traits->labels, REVISION_LABEL);
    const size_t length = label ? strlen(label) : (size_t)(slash - note);

    memcpy(release.revision, label ? label : note, length < REVISION_BYTES ? length : 0);
    release.until = strtoll(slash + 1, NULL, 10);
    if (!label) {
        release.state = RELEASE_RELEASED;
    } else {
        release.state = pod->owner_kind ? RELEASE_ADOPTED : RELEASE_RESTORED;
    }
    return release;
}

bool release_is_overdue(const struct release *release, int64_t now)
{
    return now > release->until || release->until > now + LONGEST_HOLD_SECONDS;
}
