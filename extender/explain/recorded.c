/* A server's record of a decision, read back from its JSON. */
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "policy/model/quantity.h"
#include "state.h"

static void read_name(char *name, size_t size, const cJSON *object, const char *key)
{
    const char *text = json_string(object, key);

    snprintf(name, size, "%s", text ? text : "");
}

static uint32_t read_count(const cJSON *object, const char *key)
{
    return (uint32_t)min64(max64(json_integer(object, key, 0), 0), INT32_MAX);
}

static double read_cost(const cJSON *object, const char *key, double fallback)
{
    const cJSON *value = json_get(object, key);

    return cJSON_IsNumber(value) && isfinite(value->valuedouble) ? value->valuedouble : fallback;
}

static struct precedence read_precedence(const cJSON *json)
{
    struct precedence read = {
        .rejections = (uint8_t)read_count(json, "rejections"),
        .lacks_memory = json_is_true(json, "lacksMemory"),
        .has_suspect_device = json_is_true(json, "suspectDevice"),
        .is_unasked_part = json_is_true(json, "unaskedPart"),
        .part_gibibytes = (uint8_t)read_count(json, "partGibibytes"),
        .is_idle_part = json_is_true(json, "idlePart"),
        .has_image = json_is_true(json, "hasImage"),
    };

    for (enum preference preference = 0; preference < PREFERENCE_COUNT; preference++) {
        uint32_t points = read_count(json_object(json, "preferences"), preference_code(preference));

        read.preferences[preference] = (uint8_t)(points / (uint32_t)preference_weight(preference));
    }
    for (enum concentration each = CONCENTRATION_ZONE; each < CONCENTRATION_COUNT; each++) {
        if (json_string_is(json, "allReplicasInOne", concentration_code(each))) {
            read.concentration = (uint8_t)each;
        }
    }
    for (enum locality each = LOCALITY_ZONE; each < LOCALITY_COUNT; each++) {
        if (json_string_is(json, "withJobIn", locality_code(each))) {
            read.locality = (uint8_t)each;
        }
    }
    return read;
}

static struct measured_figures read_measured(const cJSON *json)
{
    struct measured_figures read = {
        .need = max64(json_integer(json, "needBytes", 0), 0),
        .available = json_integer(json, "freeBytes", NOT_MEASURED),
        .busy = (float)fmin(fmax(read_cost(json, "busy", NOT_MEASURED), NOT_MEASURED), 1),
        .is_known = json != NULL,
    };

    for (enum need_source each = NEED_UNKNOWN; each <= NEED_STILL_GROWING; each++) {
        if (json_string_is(json, "needSource", need_source_code(each))) {
            read.need_source = each;
        }
    }
    return read;
}

static void read_ranked_node(struct ranked_node *ranked, const cJSON *json)
{
    read_name(ranked->name, sizeof ranked->name, json, "node");
    ranked->score = (int)read_count(json, "score");
    ranked->precedence = read_precedence(json);
    ranked->measured = read_measured(json_object(json, "measured"));
    ranked->cost.total = read_cost(json, "cost", NAN);
    for (enum term term = 0; term < TERM_COUNT; term++) {
        ranked->cost.terms[term] = read_cost(json_object(json, "terms"), term_name(term), 0);
    }
}

static void read_record(struct journal_record *record, const cJSON *json)
{
    const cJSON *ranked = NULL;

    *record = (struct journal_record){
        .at_ms = clock_monotonic_ms() - (int64_t)read_count(json, "ageSeconds") * 1000,
        .offered = read_count(json, "offered"),
        .refusals[REFUSAL_NONE] = read_count(json, "passed"),
    };
    read_name(record->pod, sizeof record->pod, json, "pod");
    read_name(record->chosen, sizeof record->chosen, json, "chosen");
    read_name(record->bound, sizeof record->bound, json, "bound");
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        record->refusals[refusal] =
            read_count(json_object(json, "refusals"), refusal_code(refusal));
    }
    cJSON_ArrayForEach(ranked, json_array(json, "best")) {
        if (record->best_count < JOURNAL_BEST_NODES) {
            read_ranked_node(&record->best[record->best_count++], ranked);
        }
    }
}

bool explanation_take_decision(struct explanation *explanation, struct span reply,
                               struct error *error)
{
    const cJSON *decisions = json_array(json_parse(&explanation->arena, reply, error), "decisions");

    if (!decisions) {
        return FAIL(error, "the reply is not slicewise's list of decisions");
    }
    explanation->has_decision = decisions->child != NULL;
    if (decisions->child) {
        read_record(&explanation->decision, decisions->child);
    }
    return true;
}
