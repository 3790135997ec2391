/* A diagnosis for people, and for scripts. */
#include "base/json_writer.h"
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

static void put_subjects(struct table *table, const struct finding *finding)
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
    buffer_free(&text);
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
            put_subjects(&table, finding);
            put_detail(&table, "fix", finding->fix);
        }
    }
    table_finish(&table, output);
    buffer_printf(output,
                  "\n%zu checks: %zu passed, %zu skipped, %zu with warnings, %zu with errors\n",
                  diagnosis->check_count, totals[OUTCOME_PASSED], totals[OUTCOME_SKIPPED],
                  totals[OUTCOME_WARNING], totals[OUTCOME_ERROR]);
}

static void put_finding(struct json_writer *json, const struct finding *finding)
{
    json_begin_object(json, NULL);
    json_put_string(json, "code", finding->code);
    json_put_string(json, "severity", outcomes[finding->severity].name);
    json_put_optional(json, "message", finding->message);
    json_put_optional(json, "fix", finding->fix);
    json_begin_array(json, "subjects");
    for (const struct subject *subject = finding->subjects; subject; subject = subject->next) {
        json_put_string(json, NULL, subject->name);
    }
    json_end_array(json);
    json_end_object(json);
}

static void put_check(struct json_writer *json, const struct check *check)
{
    json_begin_object(json, NULL);
    json_put_string(json, "name", check->name);
    json_put_string(json, "result", outcomes[check->outcome].name);
    json_put_optional(json, "summary", check->summary);
    json_put_optional(json, "toCheck", check->enable);
    json_begin_array(json, "findings");
    for (const struct finding *finding = check->findings; finding; finding = finding->next) {
        put_finding(json, finding);
    }
    json_end_array(json);
    json_end_object(json);
}

void diagnosis_write_json(const struct diagnosis *diagnosis, struct buffer *output)
{
    struct json_writer json = {.output = output};

    json_begin_object(&json, NULL);
    json_begin_array(&json, "checks");
    for (size_t i = 0; i < diagnosis->check_count; i++) {
        json_break_line(&json);
        put_check(&json, &diagnosis->checks[i]);
    }
    json_break_line(&json);
    json_end_array(&json);
    json_begin_object(&json, "totals");
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++) {
        json_put_unsigned(&json, outcomes[outcome].name, diagnosis->totals[outcome]);
    }
    json_end_object(&json);
    json_end_object(&json);
    buffer_putc(output, '\n');
}
