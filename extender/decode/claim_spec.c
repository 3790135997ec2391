/* What a ResourceClaim or a template asks for. */
#include "dra.h"
#include "policy/model/pod_request.h"
#include "policy/model/quantity.h"
#include "shared.h"

enum {
    MOST_BYTES = 64 * 1024,
    MOST_CONSTRAINTS = 32,
};

int64_t amount_decode(const cJSON *json, int64_t fallback)
{
    char spare[SCALAR_TEXT_BYTES];
    const cJSON *value = cJSON_IsObject(json) ? json_get(json, "value") : json;
    int64_t amount = 0;

    return value && quantity_parse(scalar_text(value, spare), &amount) && amount >= 0 ? amount
                                                                                      : fallback;
}

const char *without_domain(const char *name)
{
    return strchr(name, '/') ? strchr(name, '/') + 1 : name;
}

uint64_t capacity_key(const char *name)
{
    return fold_text(FOLD_SEED, without_domain(name));
}

struct device_selectors selectors_decode(struct arena *arena, const cJSON *array)
{
    struct device_selectors selectors = {
        .programs = ARENA_NEW(arena, const struct cel_program *, json_size(array)),
        .memo = arena_calloc(arena, SELECTOR_MEMO_SLOTS, sizeof *selectors.memo),
    };
    const cJSON *selector = NULL;

    cJSON_ArrayForEach(selector, array) {
        const char *text = json_string(json_object(selector, "cel"), "expression");

        selectors.programs[selectors.count++] = cel_compile(arena, text ? text : "");
    }
    return selectors;
}

struct counters capacities_decode(struct counter *items, const cJSON *map)
{
    struct counters counters = {.items = items};
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, map) {
        items[counters.count++] =
            (struct counter){capacity_key(member->string), amount_decode(member, 0)};
    }
    return counters;
}

/* A constraint lists requests as "request" or "request/choice", or lists none to mean all. */
static bool applies(const cJSON *constraint, const char *request, const char *choice)
{
    const cJSON *names = json_array(constraint, "requests");
    const cJSON *name = NULL;

    cJSON_ArrayForEach(name, names) {
        const char *text = cJSON_GetStringValue(name);
        const char *rest =
            request && text && text_starts_with(text, request) ? text + strlen(request) : NULL;

        if (rest && (!*rest || (*rest == '/' && same_text(rest + 1, choice)))) {
            return true;
        }
    }
    return json_size(names) == 0;
}

static struct device_choice choice_of(struct arena *arena, const cJSON *json, const char *request,
                                      const cJSON *constraints)
{
    const char *class_name = json_string(json, "deviceClassName");
    const cJSON *capacities = json_object(json_object(json, "capacity"), "requests");
    const cJSON *constraint = NULL;
    unsigned index = 0;
    struct device_choice choice = {
        .class_name = arena_strdup(arena, class_name ? class_name : ""),
        .selectors = selectors_decode(arena, json_array(json, "selectors")),
        .count = json_string_is(json, "allocationMode", "All")
                     ? 0
                     : (int32_t)min64(max64(json_integer(json, "count", 1), 1), MAX_UNITS),
        .capacities =
            capacities_decode(ARENA_NEW(arena, struct counter, json_size(capacities)), capacities),
    };

    tolerations_decode(arena, json_array(json, "tolerations"), &choice.tolerations);
    cJSON_ArrayForEach(constraint, constraints) {
        choice.constraints |= (uint32_t)applies(constraint, request, json_string(json, "name"))
                              << index++;
    }
    return choice;
}

/* In v1beta1, what is now under `exactly` is in the request itself. */
static struct device_request request_of(struct arena *arena, const cJSON *json,
                                        const cJSON *constraints)
{
    const cJSON *listed = json_array(json, "firstAvailable");
    const cJSON *exactly = json_object(json, "exactly") ? json_object(json, "exactly") : json;
    const char *name = json_string(json, "name");
    const cJSON *choice = NULL;
    struct device_request request = {
        .choices = ARENA_NEW(arena, struct device_choice, json_size(listed) + 1),
        .has_admin_access = json_is_true(exactly, "adminAccess"),
    };

    cJSON_ArrayForEach(choice, listed) {
        request.choices[request.choice_count++] = choice_of(arena, choice, name, constraints);
    }
    if (request.choice_count == 0) {
        request.choices[request.choice_count++] = choice_of(arena, exactly, name, constraints);
    }
    return request;
}

/* False if it is of another kind. */
static bool add_constraint(struct claim_spec *spec, struct arena *arena, const cJSON *json)
{
    const char *distinct = json_string(json, "distinctAttribute");
    const char *name = distinct ? distinct : json_string(json, "matchAttribute");
    const char *slash = name ? strchr(name, '/') : NULL;

    if (slash) {
        spec->constraints[spec->constraint_count++] =
            (struct attribute_constraint){arena_strndup(arena, name, (size_t)(slash - name)),
                                          arena_strdup(arena, slash + 1), distinct != NULL};
    }
    return slash != NULL;
}

/* Pods that share a claim without any config take turns on its device. */
static void read_sharing(struct claim_spec *spec, const cJSON *configs)
{
    const cJSON *config = NULL;

    spec->sharing = MODE_TIME_SLICED;
    cJSON_ArrayForEach(config, configs) {
        const cJSON *sharing =
            json_object(json_object(json_object(config, "opaque"), "parameters"), "sharing");

        spec->is_shared |= sharing != NULL;
        spec->sharing = json_string_is(sharing, "strategy", "MPS") ? MODE_MPS : spec->sharing;
    }
}

static void build(void *object, struct arena *arena, const cJSON *const *sources, const char *text)
{
    struct claim_spec *spec = object;
    const cJSON *devices = sources ? sources[0] : NULL;
    const cJSON *requests = json_array(devices, "requests");
    const cJSON *constraints = json_array(devices, "constraints");
    const cJSON *item = NULL;

    (void)text;
    spec->is_unread = !sources || json_size(requests) > MOST_CLAIM_REQUESTS ||
                      json_size(constraints) > MOST_CONSTRAINTS;
    if (spec->is_unread) {
        return;
    }
    spec->requests = ARENA_NEW(arena, struct device_request, json_size(requests));
    spec->constraints = ARENA_NEW(arena, struct attribute_constraint, json_size(constraints));
    cJSON_ArrayForEach(item, requests) {
        spec->requests[spec->request_count] = request_of(arena, item, constraints);
        spec->is_unread |= spec->requests[spec->request_count++].choice_count > MOST_DEVICE_CHOICES;
    }
    cJSON_ArrayForEach(item, constraints) {
        spec->is_unread |= !add_constraint(spec, arena, item);
    }
    read_sharing(spec, json_array(devices, "config"));
}

const struct claim_spec *claim_spec_decode(const cJSON *devices)
{
    static const struct shared_type type = {1, sizeof(struct claim_spec), build, MOST_BYTES};
    static const cJSON nothing = {.type = cJSON_Object};

    return shared_decode(&type, (const cJSON *const[]){devices ? devices : &nothing},
                         DETAIL_PLACEMENT);
}
