/* An explanation for a terminal. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/table.h"
#include "state.h"

enum {
    MOST_NODE_ROWS = 12,
    MOST_GROUP_ROWS = 12,
};

static void put_line(struct buffer *text, const char *lead, const char *line)
{
    buffer_puts(text, lead);
    buffer_put_printable(text, line);
    buffer_putc(text, '\n');
}

static void add_verdict(struct table *table, const struct node_verdict *verdict)
{
    struct buffer words = {0};

    put_verdict_words(&words, verdict);
    table_cell(table, STYLE_PLAIN, "%s", verdict->node);
    table_cell(table, verdict->obstacles ? STYLE_WARNING : STYLE_GOOD, "%s", buffer_text(&words));
    table_cell(table, STYLE_PLAIN, "%s", verdict->detail);
    table_end_row(table);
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
            add_verdict(&table, &explanation->groups[i].nodes[k]);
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
        add_verdict(&table, explanation->groups[i].nodes);
        unshown -= explanation->groups[i].count;
    }
    table_finish(&table, text);
    if (unshown > 0) {
        buffer_printf(text, "%zu more are further from fitting. ", unshown);
    }
    buffer_puts(text, "--all-nodes lists every node.\n");
}

static void put_rejecting(struct buffer *text, const struct rejecting_node *rejecting)
{
    buffer_puts(text, "\nThe kubelet of ");
    buffer_put_printable(text, rejecting->node);
    buffer_printf(text, " has rejected %d pod%s like it, so that node comes last:\n  ",
                  rejecting->pods, rejecting->pods == 1 ? "" : "s");
    buffer_put_printable(text, rejecting->reason);
    put_line(text, *rejecting->message ? ": " : "", rejecting->message);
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
        buffer_puts(text, "  Its own scores outweighed slicewise's.\n");
    }
    put_ranking(text, "The best nodes then", record->best, record->best_count, colour);
}

/* The summary tells of one that is all there is to tell. */
static void put_preemptions(struct buffer *text, const struct explanation *explanation)
{
    const size_t count = explanation->preemption_count;
    struct arena arena = {0};

    if (count == 0 ||
        (count == 1 && explanation->fits_by_preempting && explanation->fitting == 0)) {
        return;
    }
    buffer_putc(text, '\n');
    for (size_t i = 0; i < count && i < MOST_NODE_ROWS; i++) {
        put_line(text, "One pod ", preemption_words(&arena, &explanation->preemptions[i]));
    }
    if (count > MOST_NODE_ROWS) {
        buffer_printf(text, "%zu more preempt too, which -o json lists.\n", count - MOST_NODE_ROWS);
    }
    arena_free(&arena);
}

static void put_suggestions(struct buffer *text, const struct explanation *explanation)
{
    if (explanation->suggestion_count > 0) {
        buffer_puts(text, explanation->suggestion_count > 1 ? "\nAny one of these would place it:\n"
                                                            : "\nThis would place it:\n");
    } else if (explanation->fitting == 0 && !explanation->node &&
               !explanation->fits_by_preempting && explanation->cause.kind == CAUSE_NONE) {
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
    if (explanation->is_unmanaged) {
        buffer_puts(text, "Its GPUs come only from claims, so the default scheduler ignores these "
                          "needs while slicewise is down.\nTo make it wait, add " MANAGED_RESOURCE
                          ": 0 to a container's limits, as the admission webhook does.\n");
    }
    if (explanation->admission && *explanation->admission) {
        put_line(text, "Admission ", explanation->admission);
    }
    if (explanation->scheduler_message && explanation->cause.kind != CAUSE_UNSCHEDULABLE) {
        put_line(text, "Its scheduler says: ", explanation->scheduler_message);
    }
    if (explanation->autoscaler_message) {
        put_line(text, "The autoscaler says: ", explanation->autoscaler_message);
    }
    if (explanation->has_decision) {
        put_decision(text, &explanation->decision, style.colour);
    }
    if (explanation->judged_by) {
        return;
    }
    buffer_puts(text, explanation->node && !explanation->cause.text
                          ? "\nNow, with the pod taken off its node:\n"
                          : "\n");
    if (style.every_node || explanation->node_count <= MOST_NODE_ROWS) {
        put_nodes(text, explanation, style.colour);
    } else {
        put_groups(text, explanation, style.colour);
    }
    put_ranking(text, "The best nodes", explanation->best, explanation->best_count, style.colour);
    for (size_t i = 0; i < explanation->rejecting_count; i++) {
        put_rejecting(text, &explanation->rejecting[i]);
    }
    put_preemptions(text, explanation);
    put_suggestions(text, explanation);
    for (size_t i = 0; i < explanation->unevaluated_count; i++) {
        buffer_puts(text, i == 0 ? "\nNot evaluated: " : "; ");
        buffer_put_printable(text, explanation->unevaluated[i]);
    }
    buffer_puts(text, explanation->unevaluated_count > 0 ? ".\n" : "");
}
