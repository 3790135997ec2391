#include "versions.h"

#include "base/json.h"
#include "base/keyed_hash.h"
#include "policy/model/objects.h"

struct version {
    UT_hash_handle hh;
    const char *uid;
    unsigned long long revision;
};

static struct version *find_or_add(struct versions *versions, const char *key)
{
    struct version *version = NULL;

    HASH_FIND_STR(versions->by_name, key, version);
    if (!version) {
        version = ARENA_NEW(&versions->arena, struct version, 1);
        HASH_ADD_KEYPTR(hh, versions->by_name, key, strlen(key), version);
    }
    return version;
}

struct version_order versions_note(struct versions *versions, const struct dump_item *item)
{
    const int decimal = 10;
    const cJSON *metadata = json_object(item->object, "metadata");
    const char *namespace_name = json_string(metadata, "namespace");
    const char *name = json_string(metadata, "name");
    const char *uid = json_string(metadata, "uid");
    const char *revision_text = json_string(metadata, "resourceVersion");

    /* Of objects that no API server wrote, the last one stands. */
    if (!name || !uid || !revision_text) {
        return (struct version_order){0};
    }
    const char *key = arena_printf(&versions->arena, "%s/%s/%s", item->kind,
                                   namespace_name ? namespace_name : "", name);
    struct version *version = find_or_add(versions, key);
    unsigned long long revision = strtoull(revision_text, NULL, decimal);
    struct version_order order = {.is_stale = revision < version->revision};

    if (order.is_stale) {
        return order;
    }
    version->revision = revision;
    if (!same_text(version->uid, uid)) {
        order.replaced_uid = version->uid;
        version->uid = arena_strdup(&versions->arena, uid);
    }
    return order;
}

void versions_free(struct versions *versions)
{
    HASH_CLEAR(hh, versions->by_name);
    arena_free(&versions->arena);
}
