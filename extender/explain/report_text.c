/* An explanation for a terminal. */
#include <inttypes.h>
#include <math.h>

#include "base/clock.h"
#include "base/table.h"
#include "state.h"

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

/* A bit for each preference and each term that is not zero on some node. */
struct columns {
    unsigned preferences;
    unsigned terms;
    bool has_notes;
};

static const char *note_on(const struct precedence *precedence)
{
    if (precedence->is_held) {
        return "held for another pod";
    }
    if (precedence->was_turned_down) {
        return "turned down at an earlier attempt";
    }
    if (precedence->rejections > 0) {
        return "its kubelet rejects such pods";
    }
    if (precedence->has_earlier_pods) {
        return "its sharing changed under running pods";
    }
    if (precedence->fallbacks > 0) {
        return "not its claim's first choice";
    }
    if (precedence->is_unasked_part) {
        return "only part of a card";
    }
    if (precedence->concentration != CONCENTRATION_NONE) {
        return precedence->concentration == CONCENTRATION_NODE ? "all replicas on one node"
                                                               : "all replicas in one zone";
    }
    if (precedence->locality != LOCALITY_NONE) {
        return precedence->locality == LOCALITY_CLIQUE ? "keeps the job in one clique"
                                                       : "keeps the job in one zone";
    }
    if (precedence->is_idle_part) {
        return "an idle part of a card";
    }
    return precedence->has_image ? "has the image" : "";
}

static struct columns choose_columns(const struct ranked_node *best, size_t count)
{
    struct columns columns = {0};

    for (size_t i = 0; i < count; i++) {
        for (enum preference preference = 0; preference < PREFERENCE_COUNT; preference++) {
            columns.preferences |= best[i].precedence.preferences[preference] ? BIT(preference) : 0;
        }
        for (enum term term = 0; term < TERM_COUNT; term++) {
            columns.terms |= fabs(best[i].cost.terms[term]) >= least_term ? BIT(term) : 0;
        }
        columns.has_notes |= *note_on(&best[i].precedence) != '\0';
    }
    return columns;
}

static void add_number_heading(struct table *table, const char *heading)
{
    table->aligns_right[table->column] = true;
    table_cell(table, STYLE_BOLD, "%s", heading);
}

static void add_best_headings(struct table *table, const struct columns *columns)
{
    table_cell(table, STYLE_BOLD, "NODE");
    add_number_heading(table, "SCORE");
    for (enum preference preference = 0; preference < PREFERENCE_COUNT; preference++) {
        if (columns->preferences & BIT(preference)) {
            add_number_heading(table, preference_code(preference));
        }
    }
    add_number_heading(table, "COST");
    for (enum term term = 0; term < TERM_COUNT; term++) {
        if (columns->terms & BIT(term)) {
            add_number_heading(table, term_name(term));
        }
    }
    if (columns->has_notes) {
        table_cell(table, STYLE_BOLD, "NOTE");
    }
    table_end_row(table);
}

static void add_best_row(struct table *table, const struct columns *columns,
                         const struct ranked_node *ranked)
{
    table_cell(table, STYLE_PLAIN, "%s", ranked->name);
    table_cell(table, STYLE_PLAIN, "%d", ranked->score);
    for (enum preference preference = 0; preference < PREFERENCE_COUNT; preference++) {
        if (columns->preferences & BIT(preference)) {
            table_cell(table, STYLE_PLAIN, "%d",
                       preference_points(&ranked->precedence, preference));
        }
    }
    add_cost(table, &ranked->cost, ranked->cost.total);
    for (enum term term = 0; term < TERM_COUNT; term++) {
        if (columns->terms & BIT(term)) {
            add_cost(table, &ranked->cost, ranked->cost.terms[term]);
        }
    }
    if (ranked->precedence.part_gibibytes > 0) {
        table_cell(table, STYLE_PLAIN, "%s; about %dGi to itself", note_on(&ranked->precedence),
                   ranked->precedence.part_gibibytes);
    } else if (*note_on(&ranked->precedence)) {
        table_cell(table, STYLE_PLAIN, "%s", note_on(&ranked->precedence));
    }
    table_end_row(table);
}

static void put_best(struct buffer *text, const char *title, const struct ranked_node *best,
                     size_t count, bool colour)
{
    const struct columns columns = choose_columns(best, count);
    struct table table = {.colour = colour};

    if (count == 0) {
        return;
    }
    buffer_printf(text, "\n%s, by %scost in GPUs:\n", title,
                  columns.preferences ? "points for preferences and then by " : "");
    add_best_headings(&table, &columns);
    for (size_t i = 0; i < count; i++) {
        add_best_row(&table, &columns, &best[i]);
    }
    table_finish(&table, text);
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
    put_best(text, "The best nodes then", record->best, record->best_count, colour);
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
    buffer_puts(text, explanation->node && !explanation->cause.text
                          ? "\nNow, with the pod taken off its node:\n"
                          : "\n");
    if (style.every_node || explanation->node_count <= MOST_NODE_ROWS) {
        put_nodes(text, explanation, style.colour);
    } else {
        put_groups(text, explanation, style.colour);
    }
    put_best(text, "The best nodes", explanation->best, explanation->best_count, style.colour);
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
