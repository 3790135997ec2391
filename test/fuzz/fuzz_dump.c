/* A snapshot or a manifest, in JSON or YAML. */
#include "cluster.h"
#include "decode/manifest.h"
#include "fuzz.h"

static bool read_manifest(void *context, const struct dump_item *item, struct error *error)
{
    struct manifest manifest;
    struct error problem;

    if (!manifest_read(&manifest, context, item, NULL, error)) {
        return FAIL(error, "%s:%zu: %s", item->path, item->line, error->text);
    }
    for (size_t i = 0; i < manifest.set_count; i++) {
        REQUIRE(manifest.sets[i].replicas <= MANIFEST_MAX_REPLICAS);
        pod_release(pod_decode(manifest.sets[i].pod, DETAIL_FULL, &problem));
    }
    return true;
}

void fuzz_one(struct span input)
{
    const char *path = fuzz_file(input);
    struct cache *cache = cache_new(sample_config(), DETAIL_FULL);
    struct arena arena = {0};
    struct error error;

    REQUIRE(cache);
    cache_set_dump_hook(cache, (struct dump_hook){read_manifest, &arena});
    if (!cache_read_dumps(cache, &(struct names){&path, 1}, &error)) {
        REQUIRE(text_starts_with(error.text, path));
    }
    check_and_free(cache);
    arena_free(&arena);
}
