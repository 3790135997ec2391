/* Explanations and decisions as JSON. The keys are a promise: see docs/reference.md. */
#include <math.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "policy/model/memory.h"
#include "state.h"

enum {
    COST_DECIMALS = 6,
    BUSY_DECIMALS = 2,
};

static void put_cost(struct json_writer *json, const struct cost *cost)
{
    json_put_fixed(json, "cost", cost->total, COST_DECIMALS);
    if (!isfinite(cost->total)) {
        json_put_null(json, "terms");
        return;
    }
    json_begin_object(json, "terms");
    for (enum term term = 0; term < TERM_COUNT; term++) {
        json_put_fixed(json, term_name(term), cost->terms[term], COST_DECIMALS);
    }
    json_end_object(json);
}

static void put_precedence(struct json_writer *json, const struct precedence *precedence)
{
    json_put_integer(json, "rejections", precedence->rejections);
    json_put_bool(json, "lacksMemory", precedence->lacks_memory);
    json_put_bool(json, "suspectDevice", precedence->has_suspect_device);
    json_begin_object(json, "preferences");
    for (enum preference preference = 0; preference < PREFERENCE_COUNT; preference++) {
        json_put_integer(json, preference_code(preference),
                         preference_points(precedence, preference));
    }
    json_end_object(json);
    json_put_bool(json, "unaskedPart", precedence->is_unasked_part);
    json_put_integer(json, "partGibibytes", precedence->part_gibibytes);
    json_put_bool(json, "idlePart", precedence->is_idle_part);
    json_put_nonempty(json, "allReplicasInOne", concentration_code(precedence->concentration));
    json_put_nonempty(json, "withJobIn", locality_code(precedence->locality));
    json_put_bool(json, "hasImage", precedence->has_image);
}

static void put_measured(struct json_writer *json, const struct measured_figures *measured)
{
    if (!measured->is_known) {
        json_put_null(json, "measured");
        return;
    }
    json_begin_object(json, "measured");
    json_put_integer(json, "needBytes", measured->need);
    json_put_nonempty(json, "needSource", need_source_code(measured->need_source));
    json_put_fixed(json, "freeBytes", measured->available < 0 ? NAN : (double)measured->available,
                   0);
    json_put_fixed(json, "busy", measured->busy < 0 ? NAN : measured->busy, BUSY_DECIMALS);
    json_end_object(json);
}

static void put_rejecting(struct json_writer *json, const struct explanation *explanation)
{
    json_begin_array(json, "rejectingNodes");
    for (size_t i = 0; i < explanation->rejecting_count; i++) {
        const struct rejecting_node *rejecting = &explanation->rejecting[i];

        json_begin_object(json, NULL);
        json_put_nonempty(json, "node", rejecting->node);
        json_put_nonempty(json, "reason", rejecting->reason);
        json_put_nonempty(json, "message", rejecting->message);
        json_put_integer(json, "pods", rejecting->pods);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_best(struct json_writer *json, const struct ranked_node *best, size_t count)
{
    json_begin_array(json, "best");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(json, NULL);
        json_put_nonempty(json, "node", best[i].name);
        json_put_integer(json, "score", best[i].score);
        put_precedence(json, &best[i].precedence);
        put_cost(json, &best[i].cost);
        put_measured(json, &best[i].measured);
        json_end_object(json);
    }
    json_end_array(json);
}

void decision_put_json(struct buffer *json, const struct journal_record *record)
{
    struct json_writer writer = {.output = json};

    json_begin_object(&writer, NULL);
    json_put_nonempty(&writer, "pod", record->pod);
    json_put_integer(&writer, "ageSeconds", (clock_monotonic_ms() - record->at_ms) / 1000);
    json_put_nonempty(&writer, "chosen", record->chosen);
    json_put_nonempty(&writer, "bound", record->bound);
    json_put_integer(&writer, "offered", record->offered);
    json_put_integer(&writer, "passed", record->refusals[REFUSAL_NONE]);
    json_begin_object(&writer, "refusals");
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        if (record->refusals[refusal] > 0) {
            json_put_integer(&writer, refusal_code(refusal), record->refusals[refusal]);
        }
    }
    json_end_object(&writer);
    put_best(&writer, record->best, record->best_count);
    json_end_object(&writer);
}

static void put_verdict(struct json_writer *json, const struct node_verdict *verdict)
{
    struct buffer words = {0};

    put_verdict_words(&words, verdict);
    json_put_nonempty(json, "verdict", buffer_text(&words));
    buffer_free(&words);

    json_begin_array(json, "obstacles");
    for (enum obstacle obstacle = 0; obstacle < OBSTACLE_COUNT; obstacle++) {
        if (verdict->obstacles & BIT(obstacle)) {
            json_put_nonempty(json, NULL, obstacle_code(obstacle));
        }
    }
    json_end_array(json);
    json_put_nonempty(json, "refusal", verdict->refusal ? refusal_code(verdict->refusal) : NULL);
}

static void put_group(struct json_writer *json, const struct verdict_group *group,
                      size_t most_nodes)
{
    json_begin_object(json, NULL);
    put_verdict(json, group->nodes);
    json_put_unsigned(json, "count", group->count);
    json_begin_array(json, "nodes");
    for (size_t i = 0; i < group->count && i < most_nodes; i++) {
        json_begin_object(json, NULL);
        json_put_nonempty(json, "node", group->nodes[i].node);
        json_put_nonempty(json, "detail", group->nodes[i].detail);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_suggestion(struct json_writer *json, const struct suggestion *suggestion)
{
    json_begin_object(json, NULL);
    json_put_nonempty(json, "text", suggestion->text);
    json_put_nonempty(json, "node", suggestion->node);
    json_begin_array(json, "changes");
    for (size_t i = 0; i < suggestion->change_count; i++) {
        json_begin_object(json, NULL);
        json_put_nonempty(json, "kind", change_code(suggestion->changes[i].kind));
        json_put_nonempty(json, "key", suggestion->changes[i].key);
        json_put_nonempty(json, "value", suggestion->changes[i].value);
        json_put_nonempty(json, "node", suggestion->changes[i].node);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_preemptions(struct json_writer *json, const struct explanation *explanation)
{
    json_put_bool(json, "fitsByPreempting", explanation->fits_by_preempting);
    json_begin_array(json, "preemptions");
    for (size_t i = 0; i < explanation->preemption_count; i++) {
        const struct expected_preemption *preemption = &explanation->preemptions[i];

        json_begin_object(json, NULL);
        json_put_nonempty(json, "node", preemption->node);
        json_put_bool(json, "underWay", preemption->is_under_way);
        json_begin_array(json, "victims");
        for (size_t k = 0; k < preemption->victims.count; k++) {
            json_put_nonempty(json, NULL, preemption->victims.items[k]);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_kueue(struct json_writer *json, const struct kueue_wait *kueue)
{
    if (!kueue->workload) {
        json_put_null(json, "kueue");
        return;
    }
    json_begin_object(json, "kueue");
    json_put_nonempty(json, "workload", kueue->workload);
    json_put_nonempty(json, "queue", kueue->queue);
    json_put_nonempty(json, "waitsFor", queue_state_code(kueue->state));
    json_put_nonempty(json, "message", kueue->message);
    json_end_object(json);
}

static void put_heading(struct json_writer *json, const struct explanation *explanation)
{
    json_put_nonempty(json, "pod", explanation->pod);
    json_put_nonempty(json, "summary", explanation->summary);
    json_put_nonempty(json, "needs", explanation->needs);
    json_put_nonempty(json, "node", explanation->node);
    json_put_nonempty(json, "recreateAs", explanation->recreate_as);
    json_put_bool(json, "gated", explanation->gated);
    json_put_bool(json, "unmanaged", explanation->is_unmanaged);
    json_put_unsigned(json, "nodeCount", explanation->node_count);
    json_put_unsigned(json, "fittingNodes", explanation->fitting);
    json_put_nonempty(json, "gates", explanation->gates);
    json_put_nonempty(json, "cause", cause_code(explanation->cause.kind));
    json_put_nonempty(json, "schedulerMessage", explanation->scheduler_message);
    json_put_nonempty(json, "autoscalerMessage", explanation->autoscaler_message);
    json_put_nonempty(json, "admission", explanation->admission);
    if (explanation->counts.pods > 0) {
        json_put_unsigned(json, "replicas", explanation->counts.pods);
        json_put_unsigned(json, "fittingReplicas", explanation->counts.fitting);
        json_put_bool(json, "startTogether", explanation->counts.start_together);
        json_put_bool(json, "largerThanCluster", explanation->counts.most > 0);
    }
}

void explanation_put_json(struct buffer *json, const struct explanation *explanation,
                          size_t nodes_per_group)
{
    struct json_writer writer = {.output = json};

    json_begin_object(&writer, NULL);
    put_heading(&writer, explanation);
    put_kueue(&writer, &explanation->kueue);
    json_begin_array(&writer, "groups");
    for (size_t i = 0; i < explanation->group_count; i++) {
        put_group(&writer, &explanation->groups[i], nodes_per_group);
    }
    json_end_array(&writer);
    put_best(&writer, explanation->best, explanation->best_count);
    put_rejecting(&writer, explanation);
    put_preemptions(&writer, explanation);
    json_begin_array(&writer, "suggestions");
    for (size_t i = 0; i < explanation->suggestion_count; i++) {
        put_suggestion(&writer, &explanation->suggestions[i]);
    }
    json_end_array(&writer);
    json_begin_array(&writer, "notEvaluated");
    for (size_t i = 0; i < explanation->unevaluated_count; i++) {
        json_put_nonempty(&writer, NULL, explanation->unevaluated[i]);
    }
    json_end_array(&writer);
    if (explanation->has_decision) {
        decision_put_json(json_begin_value(&writer, "decision"), &explanation->decision);
    } else {
        json_put_null(&writer, "decision");
    }
    json_end_object(&writer);
}
