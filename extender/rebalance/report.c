/* The plans, as text and as JSON. */
#include "base/clock.h"
#include "base/table.h"
#include "rebalancer.h"

static size_t count_plans(const struct advice *advice, bool are_costly)
{
    size_t count = 0;

    for (size_t i = 0; i < advice->plan_count; i++) {
        count += advice->plans[i].is_costly == are_costly;
    }
    return count;
}

static const char *kind_of(const struct plan *plan)
{
    static const char *const kinds[] = {
        [FOR_WAITING_POD] = "moves",
        [FOR_HIGHER_PRIORITY] = "preemption",
        [FOR_CONSOLIDATION] = "consolidation",
        [FOR_WHOLE_GPU] = "whole_gpu",
    };

    return plan->proposals[0].label.key ? "reconfiguration" : kinds[plan->purpose];
}

static const char *describe(const struct plan *plan, struct arena *arena)
{
    const struct proposal *first = &plan->proposals[0];
    const char *moves = arena_printf(arena, "%s %zu pod%s",
                                     plan->purpose == FOR_HIGHER_PRIORITY ? "preempt" : "move",
                                     plan->evictions, plan->evictions == 1 ? "" : "s");

    if (!first->label.key) {
        return moves;
    }
    return arena_printf(arena, "%s%sset %s=%s on %s", plan->evictions > 0 ? moves : "",
                        plan->evictions > 0 ? " and " : "", first->label.key, first->label.value,
                        first->node);
}

static void put_title(const struct plan *plan, size_t number, bool colour, struct buffer *output)
{
    struct table title = {.colour = colour};
    struct arena arena = {0};

    table_cell(&title, STYLE_BOLD, "Plan %zu%s: %s for %s", number,
               plan->is_costly ? " (costly, not carried out)" : "", describe(plan, &arena),
               plan_purpose(plan, &arena));
    table_end_row(&title);
    table_finish(&title, output);
    buffer_putc(output, '\n');
    arena_free(&arena);
}

void rebalance_write_text(const struct rebalance_report *report, bool colour, struct buffer *output)
{
    const struct advice *advice = &report->advice;

    for (size_t i = 0; i < advice->plan_count; i++) {
        put_title(&advice->plans[i], i + 1, colour, output);
        plan_write_pods_text(&advice->plans[i], colour, output);
    }
    if (report->unreplaced) {
        buffer_put_printable(output, report->unreplaced);
        buffer_puts(output, " was evicted and has not been replaced. Until it is, a pod moves only "
                            "if its\nreplacement can start first.\n");
    }
    if (count_plans(advice, false) == 0) {
        buffer_puts(output, "No safe move would help now.\n");
    }
    advice_write_obstacles_text(advice, output);
    if (!report->knows_budgets) {
        buffer_puts(output, "Disruption budgets were not checked: ");
        buffer_put_printable(output, report->budget_problem.text);
        buffer_puts(output, ".\n");
    }
}

static void put_plan(struct json_writer *json, const struct plan *plan)
{
    struct arena arena = {0};

    json_begin_object(json, NULL);
    json_put_string(json, "for", plan_purpose(plan, &arena));
    json_put_string(json, "kind", kind_of(plan));
    json_put_unsigned(json, "moves", plan->evictions);
    json_begin_array(json, "nodes");
    for (size_t i = 0; i < plan->count; i++) {
        json_begin_object(json, NULL);
        json_put_string(json, "node", plan->proposals[i].node);
        proposal_write_effects_json(&plan->proposals[i], json);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    arena_free(&arena);
}

static void put_plans(struct json_writer *json, const char *key, const struct advice *advice,
                      bool are_costly)
{
    json_begin_array(json, key);
    for (size_t i = 0; i < advice->plan_count; i++) {
        if (advice->plans[i].is_costly == are_costly) {
            put_plan(json, &advice->plans[i]);
        }
    }
    json_end_array(json);
}

void rebalance_write_json(const struct rebalance_report *report, struct json_writer *json)
{
    put_plans(json, "plans", &report->advice, false);
    put_plans(json, "costlyPlans", &report->advice, true);
    advice_write_obstacles_json(&report->advice, json);
    json_put_string(json, "unreplaced", report->unreplaced);
    json_put_bool(json, "budgetsKnown", report->knows_budgets);
}

void rebalance_write_step_json(const struct rebalance_step *step, struct json_writer *json)
{
    json_begin_object(json, NULL);
    json_put_string(json, "time", clock_format(step->time).text);
    json_put_string(json, "step", step->code);
    json_put_string(json, "text", step->text);
    json_end_object(json);
}
