#include "cluster.h"

#include <math.h>

#include "../../extender/cache/cache_state.h"
#include "../../extender/cycle/decide.h"
#include "../unit/invariants.h"
#include "base/json.h"
#include "fuzz.h"

#define NODE(name, labels, resources)                                                              \
    "- kind: Node\n"                                                                               \
    "  metadata: {name: " name ", labels: {" labels "}}\n"                                         \
    "  status: {allocatable: {cpu: 64, memory: 512Gi, pods: 110, " resources "}}\n"

#define POD(name, node, annotations, resources)                                                    \
    "- kind: Pod\n"                                                                                \
    "  metadata: {name: " name ", uid: " name ", annotations: {" annotations "}}\n"                \
    "  spec: {nodeName: " node ", containers: [{resources: {limits: {" resources "}}}]}\n"

#define CARD "nvidia.com/gpu.count: '1', nvidia.com/gpu.memory: '16384', "
#define SHARING(replicas, strategy)                                                                \
    "nvidia.com/gpu.replicas: '" replicas "', nvidia.com/gpu.sharing-strategy: " strategy

static const char *const sample_texts[] = {
    NODE("cpu", "", ""),
    NODE("whole", CARD SHARING("1", "none"), "nvidia.com/gpu: 1"),
    NODE("sliced", CARD SHARING("5", "time-slicing"), "nvidia.com/gpu: 5"),
    NODE("mps", CARD SHARING("4", "mps"), "nvidia.com/gpu: 4"),
    NODE("mig", CARD "nvidia.com/mig.strategy: mixed", "nvidia.com/mig-1g.10gb: 7"),
    POD("web", "cpu", "", "cpu: 1"),
    POD("picky", "sliced", "slicewise/max-sharers: '2'", "nvidia.com/gpu: 1"),
    POD("model", "mig", "slicewise/gpu-memory: 8Gi", "nvidia.com/mig-1g.10gb: 1"),
    POD("waiting", "null", "slicewise/accept: 'mps,whole'", "cpu: 2, nvidia.com/gpu: 1"),
};

#define SAMPLE_COUNT (sizeof sample_texts / sizeof *sample_texts)

/* Decoded once. One of the two is set. */
static struct sample {
    const struct node *node;
    const struct pod *pod;
} samples[SAMPLE_COUNT];

const struct config *sample_config(void)
{
    static const char text[] = "apiVersion: slicewise/v1\n"
                               "podRules:\n"
                               "- match: {namespaces: [notebooks]}\n"
                               "  defaults: {accept: [mig, time-sliced], gpuMemory: 4Gi}\n"
                               "  bounds: {maxGpuMemory: 24Gi, minSharers: 2, maxSharers: 8}\n"
                               "nodeRules:\n"
                               "- {resource: amd.com/gpu, mode: time-sliced, replicas: 2}\n";
    static const struct config *config;
    struct buffer problems = {0};

    if (!config) {
        config = config_parse("sample", span_of(text), &problems);
    }
    REQUIRE(config);
    return config;
}

static bool decode_sample(void *context, const struct dump_item *item, struct error *error)
{
    struct sample *sample = context;
    struct error problem;

    if (same_text(item->kind, "Node")) {
        sample->node = node_decode(item->object, &problem);
    } else {
        sample->pod = pod_decode(item->object, DETAIL_PLACEMENT, &problem);
    }
    return sample->node || sample->pod || FAIL(error, "%s", problem.text);
}

static const struct sample *sample_at(size_t index)
{
    struct sample *sample = &samples[index];
    struct error error;

    if (!sample->node && !sample->pod &&
        !dump_parse("sample", span_of(sample_texts[index]), decode_sample, sample, &error)) {
        fuzz_fail("%s", error.text);
    }
    return sample;
}

struct cache *sample_cache(const struct config *config)
{
    struct cache *cache = cache_new(config, DETAIL_PLACEMENT);

    for (size_t i = 0; i < SAMPLE_COUNT; i++) {
        const struct sample *sample = sample_at(i);

        if (sample->node) {
            store_put_node(cache->store, sample->node);
        } else {
            store_put_pod(cache->store, sample->pod);
        }
    }
    cache->synced = true;
    return cache;
}

static struct decision offer_every_node(struct cache *cache, const struct pod *pod,
                                        struct arena *arena)
{
    struct decision decision = {.pod = pod};

    decision.candidates = ARENA_NEW(arena, struct candidate, HASH_COUNT(cache->store->nodes));
    FOR_EACH_NODE(node, store_view(cache->store)) {
        decision.candidates[decision.count++].name = node->object->name;
    }
    return decision;
}

static void require_balance(const struct store *store)
{
    const char *fault = store_fault(store);

    if (fault) {
        fuzz_fail("%s", fault);
    }
}

void place_pod(struct cache *cache, const struct pod *pod)
{
    struct arena arena = {0};
    struct decision filtered = offer_every_node(cache, pod, &arena);
    struct decision scored = offer_every_node(cache, pod, &arena);
    struct attempts attempts;

    attempts_init(&attempts, cache->store);
    attempts.has_watch = true;
    decide_prioritize(&attempts, &scored);
    decide_filter(&attempts, &filtered);
    for (size_t i = 0; i < scored.count; i++) {
        REQUIRE(filtered.candidates[i].refusal < REFUSAL_COUNT);
        REQUIRE(scored.candidates[i].score <= SCORE_TOP);
        REQUIRE(!isinf(scored.candidates[i].cost));
    }
    require_balance(cache->store);
    attempts_free(&attempts);
    arena_free(&arena);
}

void check_and_free(struct cache *cache)
{
    const struct snapshot *snapshot = cache_snapshot(cache);

    require_balance(cache->store);
    place_pod(cache, sample_at(SAMPLE_COUNT - 1)->pod);
    require_balance(cache->store);
    cache_free(cache);
    snapshot_release(snapshot);
}
