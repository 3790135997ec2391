/* DeviceTaintRules, with which an administrator or a health monitor takes devices out of use. */
#include "dra.h"

struct decoded_rule {
    struct device_taint_rule rule;
    struct arena arena;
};

bool keeps_claims_off(const cJSON *taint)
{
    return json_string_is(taint, "effect", "NoSchedule") ||
           json_string_is(taint, "effect", "NoExecute");
}

static void destroy(void *object)
{
    arena_free(&((struct decoded_rule *)object)->arena);
    object_meta_release(object);
}

/* By the API, a rule without a selector matches nothing. kube-scheduler 1.34 applies it to all. */
struct object_meta *taint_rule_decode(const cJSON *json)
{
    struct decoded_rule *decoded = counted_new(sizeof *decoded, destroy);
    struct arena *arena = &decoded->arena;
    const cJSON *spec = json_object(json, "spec");
    const cJSON *selector = json_object(spec, "deviceSelector");
    const cJSON *taint = json_object(spec, "taint");

    decoded->rule = (struct device_taint_rule){
        .driver = copy_text(arena, json_string(selector, "driver")),
        .pool = copy_text(arena, json_string(selector, "pool")),
        .device = copy_text(arena, json_string(selector, "device")),
        .class_name = copy_text(arena, json_string(selector, "deviceClassName")),
        .selectors = selectors_decode(arena, json_array(selector, "selectors")),
        .taint = taint_decode(arena, taint),
        .keeps_claims_off = selector && keeps_claims_off(taint),
    };
    return &decoded->rule.meta;
}
