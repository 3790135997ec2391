/* Explanations and decisions as JSON. The keys are a promise: see docs/explain.md. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "inquiry.h"

/* `lead` is the punctuation and key before the value. An empty text is null. */
static void put_text(struct buffer *json, const char *lead, const char *text)
{
    buffer_puts(json, lead);
    if (text && *text) {
        buffer_put_json(json, text);
    } else {
        buffer_puts(json, "null");
    }
}

static const char *comma(size_t index)
{
    return index > 0 ? "," : "";
}

static void put_cost(struct buffer *json, const struct cost *cost)
{
    if (!isfinite(cost->total)) {
        buffer_puts(json, ",\"cost\":null,\"terms\":null");
        return;
    }
    buffer_printf(json, ",\"cost\":%.6f,\"terms\":{", cost->total);
    for (enum term term = 0; term < TERM_COUNT; term++) {
        buffer_printf(json, "%s\"%s\":%.6f", comma(term), term_name(term), cost->terms[term]);
    }
    buffer_putc(json, '}');
}

static void put_precedence(struct buffer *json, const struct precedence *precedence)
{
    buffer_printf(json, ",\"rejections\":%d,\"preferences\":{", precedence->rejections);
    for (enum preference preference = 0; preference < PREFERENCE_COUNT; preference++) {
        buffer_printf(json, "%s\"%s\":%d", comma(preference), preference_code(preference),
                      preference_points(precedence, preference));
    }
    put_text(json, "},\"allReplicasInOne\":", concentration_code(precedence->concentration));
    put_text(json, ",\"withJobIn\":", locality_code(precedence->locality));
    buffer_printf(json, ",\"hasImage\":%s", precedence->has_image ? "true" : "false");
}

static void put_rejecting(struct buffer *json, const struct explanation *explanation)
{
    buffer_puts(json, ",\"rejectingNodes\":[");
    for (size_t i = 0; i < explanation->rejecting_count; i++) {
        const struct rejecting_node *rejecting = &explanation->rejecting[i];

        buffer_puts(json, comma(i));
        put_text(json, "{\"node\":", rejecting->node);
        put_text(json, ",\"reason\":", rejecting->reason);
        put_text(json, ",\"message\":", rejecting->message);
        buffer_printf(json, ",\"pods\":%d}", rejecting->pods);
    }
    buffer_putc(json, ']');
}

static void put_best(struct buffer *json, const struct ranked_node *best, size_t count)
{
    buffer_puts(json, ",\"best\":[");
    for (size_t i = 0; i < count; i++) {
        buffer_puts(json, comma(i));
        put_text(json, "{\"node\":", best[i].name);
        buffer_printf(json, ",\"score\":%d", best[i].score);
        put_precedence(json, &best[i].precedence);
        put_cost(json, &best[i].cost);
        buffer_putc(json, '}');
    }
    buffer_putc(json, ']');
}

void decision_put_json(struct buffer *json, const struct journal_record *record)
{
    size_t written = 0;

    put_text(json, "{\"pod\":", record->pod);
    buffer_printf(json, ",\"ageSeconds\":%" PRId64, (clock_monotonic_ms() - record->at_ms) / 1000);
    put_text(json, ",\"chosen\":", record->chosen);
    put_text(json, ",\"bound\":", record->bound);
    buffer_printf(json, ",\"offered\":%" PRIu32 ",\"passed\":%" PRIu32 ",\"refusals\":{",
                  record->offered, record->refusals[REFUSAL_NONE]);
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        if (record->refusals[refusal] > 0) {
            buffer_printf(json, "%s\"%s\":%" PRIu32, comma(written++), refusal_code(refusal),
                          record->refusals[refusal]);
        }
    }
    buffer_putc(json, '}');
    put_best(json, record->best, record->best_count);
    buffer_putc(json, '}');
}

static void put_group(struct buffer *json, const struct verdict_group *group, size_t most_nodes)
{
    const struct node_verdict *first = group->nodes;
    struct buffer verdict = {0};
    size_t written = 0;

    put_verdict_words(&verdict, first);
    put_text(json, "{\"verdict\":", buffer_text(&verdict));
    json->failed |= verdict.failed;
    buffer_free(&verdict);

    buffer_puts(json, ",\"obstacles\":[");
    for (enum obstacle obstacle = 0; obstacle < OBSTACLE_COUNT; obstacle++) {
        if (first->obstacles & BIT(obstacle)) {
            put_text(json, comma(written++), obstacle_code(obstacle));
        }
    }
    put_text(json, "],\"refusal\":", first->refusal ? refusal_code(first->refusal) : NULL);
    buffer_printf(json, ",\"count\":%zu,\"nodes\":[", group->count);
    for (size_t i = 0; i < group->count && i < most_nodes; i++) {
        buffer_puts(json, comma(i));
        put_text(json, "{\"node\":", group->nodes[i].node);
        put_text(json, ",\"detail\":", group->nodes[i].detail);
        buffer_putc(json, '}');
    }
    buffer_puts(json, "]}");
}

static void put_suggestion(struct buffer *json, const struct suggestion *suggestion)
{
    put_text(json, "{\"text\":", suggestion->text);
    put_text(json, ",\"node\":", suggestion->node);
    buffer_puts(json, ",\"changes\":[");
    for (size_t i = 0; i < suggestion->change_count; i++) {
        buffer_puts(json, comma(i));
        put_text(json, "{\"kind\":", change_code(suggestion->changes[i].kind));
        put_text(json, ",\"key\":", suggestion->changes[i].key);
        put_text(json, ",\"value\":", suggestion->changes[i].value);
        buffer_putc(json, '}');
    }
    buffer_puts(json, "]}");
}

static void put_heading(struct buffer *json, const struct explanation *explanation)
{
    put_text(json, "{\"pod\":", explanation->pod);
    put_text(json, ",\"summary\":", explanation->summary);
    put_text(json, ",\"needs\":", explanation->needs);
    put_text(json, ",\"node\":", explanation->node);
    put_text(json, ",\"recreateAs\":", explanation->recreate_as);
    buffer_printf(json, ",\"gated\":%s,\"nodeCount\":%zu,\"fittingNodes\":%zu",
                  explanation->gated ? "true" : "false", explanation->node_count,
                  explanation->fitting);
    if (explanation->replicas > 0) {
        buffer_printf(json, ",\"replicas\":%zu,\"fittingReplicas\":%zu", explanation->replicas,
                      explanation->replicas_fitting);
    }
}

void explanation_put_json(struct buffer *json, const struct explanation *explanation,
                          size_t nodes_per_group)
{
    put_heading(json, explanation);
    buffer_puts(json, ",\"groups\":[");
    for (size_t i = 0; i < explanation->group_count; i++) {
        buffer_puts(json, comma(i));
        put_group(json, &explanation->groups[i], nodes_per_group);
    }
    buffer_putc(json, ']');
    put_best(json, explanation->best, explanation->best_count);
    put_rejecting(json, explanation);
    buffer_puts(json, ",\"suggestions\":[");
    for (size_t i = 0; i < explanation->suggestion_count; i++) {
        buffer_puts(json, comma(i));
        put_suggestion(json, &explanation->suggestions[i]);
    }
    buffer_puts(json, "],\"notEvaluated\":[");
    for (size_t i = 0; i < explanation->unevaluated_count; i++) {
        put_text(json, comma(i), explanation->unevaluated[i]);
    }
    buffer_puts(json, "],\"decision\":");
    if (explanation->has_decision) {
        decision_put_json(json, &explanation->decision);
    } else {
        buffer_puts(json, "null");
    }
    buffer_putc(json, '}');
}

void explain_pod_as_json(struct buffer *json, struct store *store, const struct pod *pod)
{
    struct explanation explanation = {0};

    if (explain_pod(&explanation, store, pod, NULL)) {
        explanation_put_json(json, &explanation, EXPLAIN_BRIEF_NODES);
    } else {
        json->failed = true;
    }
    explanation_free(&explanation);
}
