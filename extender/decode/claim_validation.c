#include "decode/claim_validation.h"

#include "decoder.h"

/* Of a request's `exactly`, or of one of its `firstAvailable`. */
static const char *mistake_in_choice(const cJSON *choice)
{
    const char *class_name = json_string(choice, "deviceClassName");
    const char *mode = json_string(choice, "allocationMode");
    const int64_t count = json_integer(choice, "count", 0);
    const cJSON *selectors = json_array(choice, "selectors");
    const cJSON *selector = NULL;

    if (!class_name || !is_object_name(class_name)) {
        return "needs a deviceClassName such as gpu.nvidia.com";
    }
    if (mode && *mode && !same_text(mode, "All") && !same_text(mode, "ExactCount")) {
        return "needs the allocationMode ExactCount or All";
    }
    if (count < 0 || (count > 0 && same_text(mode, "All"))) {
        return count < 0 ? "has a negative count" : "cannot have a count with allocationMode All";
    }
    cJSON_ArrayForEach(selector, selectors) {
        if (!json_string(json_object(selector, "cel"), "expression")) {
            return "has a selector without cel.expression";
        }
    }
    return NULL;
}

/* Only v1beta1 has the fields of `exactly` in the request itself. */
static const char *mistake_in_request(const cJSON *request, bool is_flat)
{
    const cJSON *choices = json_array(request, "firstAvailable");
    const cJSON *exactly = is_flat ? request : json_object(request, "exactly");
    const cJSON *choice = NULL;

    if (json_size(choices) == 0) {
        return exactly ? mistake_in_choice(exactly)
                       : "needs its deviceClassName under exactly or firstAvailable";
    }
    if (exactly && !is_flat) {
        return "cannot have both exactly and firstAvailable";
    }
    cJSON_ArrayForEach(choice, choices) {
        if (mistake_in_choice(choice)) {
            return mistake_in_choice(choice);
        }
    }
    return NULL;
}

static const char *mistake_in_requests(struct arena *arena, const cJSON *requests, bool is_flat)
{
    const cJSON *request = NULL;

    cJSON_ArrayForEach(request, requests) {
        const char *name = json_string(request, "name");
        const char *mistake = mistake_in_request(request, is_flat);

        if (!name || !*name || json_find_by(requests, "name", name) != request) {
            return "each request needs a name of its own";
        }
        if (mistake) {
            return arena_printf(arena, "its request %s %s", name, mistake);
        }
    }
    return NULL;
}

/* Of a constraint or a config. "REQUEST/CHOICE" names one of a request's firstAvailable. */
static const char *mistake_in_references(struct arena *arena, const cJSON *items,
                                         const cJSON *requests)
{
    const cJSON *item = NULL;

    cJSON_ArrayForEach(item, items) {
        const struct names names = names_decode(arena, json_array(item, "requests"));
        const char *attribute = json_string(item, "matchAttribute");

        if (attribute && !strchr(attribute, '/')) {
            return arena_printf(arena,
                                "its matchAttribute %s needs a domain, as in gpu.nvidia.com/%s",
                                attribute, attribute);
        }
        for (size_t i = 0; i < names.count; i++) {
            const char *name = names.items[i] ? names.items[i] : "";

            if (!json_find_by(requests, "name", arena_strndup(arena, name, strcspn(name, "/")))) {
                return arena_printf(arena, "it refers to a request %s, which it does not have",
                                    name);
            }
        }
    }
    return NULL;
}

const char *find_claim_mistake(struct arena *arena, const struct dump_item *item)
{
    const bool is_template = same_text(item->kind, "ResourceClaimTemplate");
    const cJSON *outer = json_object(item->object, "spec");
    const cJSON *devices = json_object(is_template ? json_object(outer, "spec") : outer, "devices");
    const cJSON *requests = json_array(devices, "requests");

    if (!is_template && !same_text(item->kind, "ResourceClaim")) {
        return NULL;
    }
    if (is_template && json_get(outer, "devices")) {
        return "a template's devices belong under spec.spec";
    }
    const bool is_flat = json_string_is(item->object, "apiVersion", "resource.k8s.io/v1beta1");
    const char *mistake = mistake_in_requests(arena, requests, is_flat);

    mistake = mistake ? mistake
                      : mistake_in_references(arena, json_array(devices, "constraints"), requests);
    return mistake ? mistake
                   : mistake_in_references(arena, json_array(devices, "config"), requests);
}
