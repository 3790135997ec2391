/* A diagnosis for people, and for scripts. */
#include "base/table.h"
#include "doctor.h"

enum {
    SHOWN_SUBJECTS = 5,
};

static const struct {
    const char *name;
    enum table_style style;
} outcomes[OUTCOME_COUNT] = {
    [OUTCOME_PASSED] = {"passed", STYLE_GOOD},
    [OUTCOME_SKIPPED] = {"skipped", STYLE_DIM},
    [OUTCOME_WARNING] = {"warning", STYLE_WARNING},
    [OUTCOME_ERROR] = {"error", STYLE_BAD},
};

static void put_heading(struct table *table, const char *name, enum outcome outcome,
                        const char *text)
{
    table_cell(table, STYLE_PLAIN, "%s", name);
    table_cell(table, outcomes[outcome].style, "%s", outcomes[outcome].name);
    table_cell(table, STYLE_PLAIN, "%s", text);
    table_end_row(table);
}

static void put_detail(struct table *table, const char *label, const char *text)
{
    table_cell(table, STYLE_PLAIN, "%s", "");
    table_cell(table, STYLE_PLAIN, "%s", "");
    table_cell(table, STYLE_PLAIN, "  %s: %s", label, text);
    table_end_row(table);
}

static bool put_subjects(struct table *table, const struct finding *finding)
{
    const struct subject *subject = finding->subjects;
    struct buffer text = {0};

    for (size_t i = 0; subject && i < SHOWN_SUBJECTS; i++, subject = subject->next) {
        buffer_printf(&text, "%s%s", i > 0 ? ", " : "", subject->name);
    }
    if (subject) {
        buffer_printf(&text, " and %zu more", finding->subject_count - SHOWN_SUBJECTS);
    }
    if (finding->subjects) {
        put_detail(table, "for", buffer_text(&text));
    }
    bool written = !text.failed;
    buffer_free(&text);
    return written;
}

void diagnosis_write_text(const struct diagnosis *diagnosis, bool colour, struct buffer *output)
{
    struct table table = {.colour = colour};
    const size_t *totals = diagnosis->totals;

    table_cell(&table, STYLE_BOLD, "CHECK");
    table_cell(&table, STYLE_BOLD, "RESULT");
    table_cell(&table, STYLE_BOLD, "DETAIL");
    table_end_row(&table);
    for (size_t i = 0; i < diagnosis->check_count; i++) {
        const struct check *check = &diagnosis->checks[i];

        if (check->summary) {
            put_heading(&table, check->name, check->outcome, check->summary);
        }
        if (check->enable) {
            put_detail(&table, "to check", check->enable);
        }
        for (const struct finding *finding = check->findings; finding; finding = finding->next) {
            put_heading(&table, check->name, finding->severity, finding->message);
            output->failed |= !put_subjects(&table, finding);
            put_detail(&table, "fix", finding->fix);
        }
    }
    table_finish(&table, output);
    buffer_printf(output,
                  "\n%zu checks: %zu passed, %zu skipped, %zu with warnings, %zu with errors\n",
                  diagnosis->check_count, totals[OUTCOME_PASSED], totals[OUTCOME_SKIPPED],
                  totals[OUTCOME_WARNING], totals[OUTCOME_ERROR]);
}

static void put_member(struct buffer *output, const char *key, const char *text)
{
    if (text) {
        buffer_printf(output, ",\"%s\":", key);
        buffer_put_json(output, text);
    }
}

static void put_finding(struct buffer *output, const struct finding *finding)
{
    buffer_printf(output, "{\"code\":\"%s\"", finding->code);
    put_member(output, "severity", outcomes[finding->severity].name);
    put_member(output, "message", finding->message);
    put_member(output, "fix", finding->fix);
    buffer_puts(output, ",\"subjects\":[");
    for (const struct subject *subject = finding->subjects; subject; subject = subject->next) {
        buffer_put_json(output, subject->name);
        buffer_puts(output, subject->next ? "," : "");
    }
    buffer_puts(output, "]}");
}

void diagnosis_write_json(const struct diagnosis *diagnosis, struct buffer *output)
{
    buffer_puts(output, "{\"checks\":[");
    for (size_t i = 0; i < diagnosis->check_count; i++) {
        const struct check *check = &diagnosis->checks[i];

        buffer_printf(output, "%s\n{\"name\":\"%s\"", i > 0 ? "," : "", check->name);
        put_member(output, "result", outcomes[check->outcome].name);
        put_member(output, "summary", check->summary);
        put_member(output, "toCheck", check->enable);
        buffer_puts(output, ",\"findings\":[");
        for (const struct finding *finding = check->findings; finding; finding = finding->next) {
            put_finding(output, finding);
            buffer_puts(output, finding->next ? "," : "");
        }
        buffer_puts(output, "]}");
    }
    buffer_puts(output, "\n],\"totals\":{");
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        buffer_printf(output, "%s\"%s\":%zu", outcome > 0 ? "," : "", outcomes[outcome].name,
                      diagnosis->totals[outcome]);
    }
    buffer_puts(output, "}}\n");
}
