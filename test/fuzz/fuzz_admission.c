/* The body of a call from the API server. The pod is always allowed, the patch applies, and a
 * second review changes nothing more. */
#include <gnutls/gnutls.h>

#include "../../extender/cache/cache_state.h"
#include "admission.h"
#include "base/json.h"
#include "cluster.h"
#include "fuzz.h"
#include "json_patch.h"

static const struct config *admission_config(void)
{
    static const char text[] = "apiVersion: slicewise/v1\n"
                               "admission: {rightSize: true, route: true, pinMode: true}\n"
                               "podRules:\n"
                               "- match: {namespaces: [notebooks]}\n"
                               "  defaults: {rightSize: true, gpuMemory: 4Gi}\n"
                               "  bounds: {accept: [mig, time-sliced]}\n"
                               "nodeRules:\n"
                               "- {resource: amd.com/gpu}\n";
    static const struct config *config;
    struct buffer problems = {0};

    config = config ? config : config_parse("admission", span_of(text), &problems);
    REQUIRE(config);
    return config;
}

static void require_printable(const cJSON *warnings)
{
    const cJSON *warning = NULL;

    cJSON_ArrayForEach(warning, warnings) {
        REQUIRE(cJSON_IsString(warning));
        for (const char *at = warning->valuestring; *at; at++) {
            REQUIRE((unsigned char)*at >= ' ');
        }
    }
}

static const cJSON *decode_patch(struct arena *arena, const char *base64)
{
    const gnutls_datum_t encoded = {(unsigned char *)base64, (unsigned)strlen(base64)};
    gnutls_datum_t plain = {0};
    struct error error;

    REQUIRE(gnutls_base64_decode2(&encoded, &plain) == 0);
    const struct span text = {(const char *)plain.data, plain.size};
    require_json(text);
    const cJSON *patch = json_parse(arena, text, &error);
    REQUIRE(patch);
    gnutls_free(plain.data);
    return patch;
}

/* Returns the reply's patch, or NULL if there is none. */
static const cJSON *review(struct cache *cache, struct arena *arena, struct span body)
{
    struct admission admission;
    struct buffer reply = {0};
    struct error error;

    if (!admission_review(cache, arena, body, &reply, &admission, &error)) {
        return NULL;
    }
    REQUIRE(!admission.is_dry_run || !cache->store->admitted);
    require_json(buffer_span(&reply));
    const cJSON *response = json_object(json_parse(arena, buffer_span(&reply), &error), "response");
    buffer_free(&reply);

    REQUIRE(json_is_true(response, "allowed") && json_string(response, "uid"));
    require_printable(json_array(response, "warnings"));
    const char *patch = json_string(response, "patch");
    return patch ? decode_patch(arena, patch) : NULL;
}

/* The API server writes no key twice, and to such an object a patch has no one meaning. */
static bool repeats_a_key(const cJSON *json)
{
    for (const cJSON *child = json->child; child; child = child->next) {
        if (repeats_a_key(child) || (cJSON_IsObject(json) && cJSON_GetObjectItemCaseSensitive(
                                                                 json, child->string) != child)) {
            return true;
        }
    }
    return false;
}

static const cJSON *review_tree(struct cache *cache, struct arena *arena, const cJSON *tree)
{
    char *body = cJSON_PrintUnformatted(tree);

    REQUIRE(body);
    const cJSON *patch = review(cache, arena, span_of(body));
    cJSON_free(body);
    return patch;
}

/* Both reviews get a printed tree, as printing may change a number. */
static void require_idempotence(struct arena *arena, const cJSON *original)
{
    struct cache *cache = sample_cache(admission_config());
    cJSON *tree = cJSON_Duplicate(original, true);
    const cJSON *patch = review_tree(cache, arena, tree);

    if (patch) {
        json_patch_apply((cJSON *)json_object(json_object(tree, "request"), "object"), patch);
        patch = review_tree(cache, arena, tree);
    }
    if (patch) {
        fuzz_fail("a second review gave %s", cJSON_PrintUnformatted(patch));
    }
    cJSON_Delete(tree);
    cache_free(cache);
}

void fuzz_one(struct span input)
{
    struct cache *cache = sample_cache(admission_config());
    struct arena arena = {0};
    struct error error;

    if (review(cache, &arena, input)) {
        const cJSON *tree = json_parse(&arena, input, &error);

        if (!repeats_a_key(tree)) {
            require_idempotence(&arena, tree);
        }
    }
    arena_free(&arena);
    check_and_free(cache);
}
