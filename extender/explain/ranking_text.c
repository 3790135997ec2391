/* The best nodes as a table, with only the columns that tell them apart. */
#include <math.h>

#include "base/table.h"
#include "base/units.h"
#include "state.h"

/* Less than this prints as 0.000. */
static const double least_term = 0.0005;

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
    const struct measured_figures *measured; /* the first node's that has any; else NULL */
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
    if (precedence->lacks_memory) {
        return "too little GPU memory is free";
    }
    if (precedence->has_suspect_device) {
        return "a free card is faulty or in use: see doctor";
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
        if (!columns.measured && best[i].measured.is_known) {
            columns.measured = &best[i].measured;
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
    if (columns->measured) {
        add_number_heading(table, "NEEDS");
        add_number_heading(table, "FREE");
        add_number_heading(table, "BUSY");
    }
    if (columns->has_notes) {
        table_cell(table, STYLE_BOLD, "NOTE");
    }
    table_end_row(table);
}

static void add_size(struct table *table, bool is_known, int64_t bytes)
{
    table_cell(table, is_known ? STYLE_PLAIN : STYLE_DIM, "%s",
               is_known ? size_text(bytes).text : "-");
}

static void add_measured(struct table *table, const struct measured_figures *measured)
{
    add_size(table, measured->is_known && measured->need > 0, measured->need);
    add_size(table, measured->is_known && measured->available >= 0, measured->available);
    if (measured->is_known && measured->busy >= 0) {
        table_cell(table, STYLE_PLAIN, "%.0f%%", (double)measured->busy * 100);
    } else {
        table_cell(table, STYLE_DIM, "-");
    }
}

static void put_measured_legend(struct buffer *text, enum need_source source)
{
    static const char *const needs[] = {
        [NEED_UNKNOWN] = "one replica's share, as the pod's own need is not known",
        [NEED_STATED] = "what the pod states",
        [NEED_MEASURED] = "what its workload's pods were measured to use",
        [NEED_STILL_GROWING] = "an estimate, as its workload's pods are still starting",
    };

    buffer_printf(
        text, "NEEDS is %s.\nFREE and BUSY are of the device that it would get, by Prometheus.\n",
        needs[source]);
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
    if (columns->measured) {
        add_measured(table, &ranked->measured);
    }
    if (ranked->precedence.part_gibibytes > 0) {
        table_cell(table, STYLE_PLAIN, "%s; about %dGi to itself", note_on(&ranked->precedence),
                   ranked->precedence.part_gibibytes);
    } else if (*note_on(&ranked->precedence)) {
        table_cell(table, STYLE_PLAIN, "%s", note_on(&ranked->precedence));
    }
    table_end_row(table);
}

void put_ranking(struct buffer *text, const char *title, const struct ranked_node *best,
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
    if (columns.measured) {
        put_measured_legend(text, columns.measured->need_source);
    }
}
