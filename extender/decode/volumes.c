/* A pod's PersistentVolumeClaims. */
#include <stdio.h>

#include "base/intern.h"
#include "decoder.h"

enum {
    CLAIM_NAME_BYTES = 512,
};

static bool is_claimed(const cJSON *volume)
{
    return json_get(volume, "persistentVolumeClaim") || json_get(volume, "ephemeral");
}

static size_t count_claims(const cJSON *volumes)
{
    const cJSON *volume = NULL;
    size_t count = 0;

    cJSON_ArrayForEach(volume, volumes) {
        count += is_claimed(volume);
    }
    return count;
}

bool has_volume_claims(const cJSON *spec)
{
    return count_claims(json_array(spec, "volumes")) > 0;
}

/* An ephemeral volume's claim is named POD-VOLUME. */
static const char *keep_claim_name(const cJSON *volume, const char *pod_name)
{
    const char *claim = json_string(json_object(volume, "persistentVolumeClaim"), "claimName");
    const char *name = json_string(volume, "name");
    char text[CLAIM_NAME_BYTES];

    if (claim) {
        snprintf(text, sizeof text, "%s", claim);
    } else {
        snprintf(text, sizeof text, "%s-%s", pod_name, name ? name : "");
    }
    return intern(text);
}

struct names volume_claims_decode(const cJSON *spec, const char *pod_name)
{
    const cJSON *volumes = json_array(spec, "volumes");
    struct names claims = {.items = new_items(count_claims(volumes), sizeof *claims.items)};

    for (const cJSON *volume = claims.items ? volumes->child : NULL; volume;
         volume = volume->next) {
        if (is_claimed(volume)) {
            claims.items[claims.count++] = keep_claim_name(volume, pod_name);
        }
    }
    return claims;
}
