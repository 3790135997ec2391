/* An explanation for a terminal. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/table.h"
#include "inquiry.h"

enum {
    MOST_NODE_ROWS = 12,
    MOST_GROUP_ROWS = 12,
};

/* Less than this prints as 0.000. */
static const double least_term = 0.0005;

static void put_line(struct buffer *text, const char *lead, const char *line)
{
    buffer_puts(text, lead);
    buffer_put_printable(text, line);
    buffer_putc(text, '\n');
}

static void add_verdict(struct table *table, struct buffer *text,
                        const struct node_verdict *verdict)
{
    struct buffer words = {0};

    put_verdict_words(&words, verdict);
    table_cell(table, STYLE_PLAIN, "%s", verdict->node);
    table_cell(table, verdict->obstacles ? STYLE_WARNING : STYLE_GOOD, "%s", buffer_text(&words));
    table_cell(table, STYLE_PLAIN, "%s", verdict->detail);
    table_end_row(table);
    text->failed |= words.failed;
    buffer_free(&words);
}

static void add_verdict_headings(struct table *table, const char *first)
{
    table_cell(table, STYLE_BOLD, "%s", first);
    table_cell(table, STYLE_BOLD, "VERDICT");
    table_cell(table, STYLE_BOLD, "DETAIL");
    table_end_row(table);
}

static void put_nodes(struct buffer *text, const struct explanation *explanation, bool colour)
{
    struct table table = {.colour = colour};

    add_verdict_headings(&table, "NODE");
    for (size_t i = 0; i < explanation->group_count; i++) {
        for (size_t k = 0; k < explanation->groups[i].count; k++) {
            add_verdict(&table, text, &explanation->groups[i].nodes[k]);
        }
    }
    table_finish(&table, text);
}

static void put_groups(struct buffer *text, const struct explanation *explanation, bool colour)
{
    struct table table = {.colour = colour, .aligns_right = {true}};
    size_t unshown = explanation->node_count;

    table_cell(&table, STYLE_BOLD, "NODES");
    add_verdict_headings(&table, "NEAREST");
    for (size_t i = 0; i < explanation->group_count && i < MOST_GROUP_ROWS; i++) {
        table_cell(&table, STYLE_PLAIN, "%zu", explanation->groups[i].count);
        add_verdict(&table, text, explanation->groups[i].nodes);
        unshown -= explanation->groups[i].count;
    }
    table_finish(&table, text);
    if (unshown > 0) {
        buffer_printf(text, "%zu more are further from fitting. ", unshown);
    }
    buffer_puts(text, "--all-nodes lists every node.\n");
}

static void add_cost(struct table *table, const struct cost *cost, double value)
{
    if (isnan(cost->total)) {
        table_cell(table, STYLE_DIM, "unknown");
    } else if (fabs(value) < least_term) {
        table_cell(table, STYLE_DIM, "0");
    } else {
        table_cell(table, STYLE_PLAIN, "%.3f", value);
    }
}

static void put_best(struct buffer *text, const struct ranked_node *best, size_t count, bool colour)
{
    struct table table = {.colour = colour};

    for (size_t column = 1; column < TABLE_MAX_COLUMNS; column++) {
        table.aligns_right[column] = true;
    }
    table_cell(&table, STYLE_BOLD, "NODE");
    table_cell(&table, STYLE_BOLD, "SCORE");
    table_cell(&table, STYLE_BOLD, "COST");
    for (enum term term = 0; term < TERM_COUNT; term++) {
        table_cell(&table, STYLE_BOLD, "%s", term_name(term));
    }
    table_end_row(&table);
    for (size_t i = 0; i < count; i++) {
        table_cell(&table, STYLE_PLAIN, "%s", best[i].name);
        table_cell(&table, STYLE_PLAIN, "%d", best[i].score);
        add_cost(&table, &best[i].cost, best[i].cost.total);
        for (enum term term = 0; term < TERM_COUNT; term++) {
            add_cost(&table, &best[i].cost, best[i].cost.terms[term]);
        }
        table_end_row(&table);
    }
    table_finish(&table, text);
}

static void put_decision(struct buffer *text, const struct journal_record *record, bool colour)
{
    buffer_printf(text,
                  "\n%" PRId64 "s ago kube-scheduler offered %" PRIu32 " node%s, and %" PRIu32
                  " passed.\n",
                  (clock_monotonic_ms() - record->at_ms) / 1000, record->offered,
                  record->offered == 1 ? "" : "s", record->refusals[REFUSAL_NONE]);
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        if (record->refusals[refusal] > 0) {
            buffer_printf(text, "  %" PRIu32 " refused: %s\n", record->refusals[refusal],
                          refusal_words(refusal));
        }
    }
    if (*record->chosen) {
        put_line(text, "  slicewise chose ", record->chosen);
    }
    if (*record->bound) {
        put_line(text, "  kube-scheduler bound it to ", record->bound);
    }
    if (*record->chosen && *record->bound && !same_text(record->chosen, record->bound)) {
        buffer_puts(text, "  Its own scores, such as for affinity, outweighed slicewise's.\n");
    }
    if (record->best_count > 0) {
        buffer_puts(text, "\nThe best nodes then:\n");
        put_best(text, record->best, record->best_count, colour);
    }
}

static void put_suggestions(struct buffer *text, const struct explanation *explanation)
{
    if (explanation->suggestion_count > 0) {
        buffer_puts(text, explanation->suggestion_count > 1 ? "\nAny one of these would place it:\n"
                                                            : "\nThis would place it:\n");
    } else if (explanation->fitting == 0 && !explanation->node) {
        buffer_puts(text, "\nNo small change would place it.\n");
    }
    for (size_t i = 0; i < explanation->suggestion_count; i++) {
        put_line(text, "  - ", explanation->suggestions[i].text);
    }
}

void explanation_put_text(struct buffer *text, const struct explanation *explanation,
                          struct explain_style style)
{
    put_line(text, "", explanation->summary);
    put_line(text, "Needs: ", explanation->needs);
    if (explanation->has_decision) {
        put_decision(text, &explanation->decision, style.colour);
    }
    buffer_puts(text, explanation->node ? "\nNow, with the pod taken off its node:\n" : "\n");
    if (style.every_node || explanation->node_count <= MOST_NODE_ROWS) {
        put_nodes(text, explanation, style.colour);
    } else {
        put_groups(text, explanation, style.colour);
    }
    if (explanation->best_count > 0) {
        buffer_puts(text, "\nThe best nodes, by cost in GPUs:\n");
        put_best(text, explanation->best, explanation->best_count, style.colour);
    }
    put_suggestions(text, explanation);
    for (size_t i = 0; i < explanation->unevaluated_count; i++) {
        buffer_puts(text, i == 0 ? "\nNot evaluated: " : "; ");
        buffer_put_printable(text, explanation->unevaluated[i]);
    }
    buffer_puts(text, ".\n");
}
