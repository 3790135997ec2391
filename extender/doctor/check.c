#include "check.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    TEXT_BYTES = 1024,
};

const char *say(struct check *check, const char *format, ...)
{
    char text[TEXT_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return arena_strdup(check->arena, text);
}

static void add_subject(struct check *check, struct finding *finding, const char *name)
{
    if (finding->last_subject && same_text(finding->last_subject->name, name)) {
        return;
    }
    struct subject *subject = ARENA_NEW(check->arena, struct subject, 1);

    subject->name = say(check, "%s", name);
    *(finding->last_subject ? &finding->last_subject->next : &finding->subjects) = subject;
    finding->last_subject = subject;
    finding->subject_count++;
}

static void add_finding(struct check *check, const struct finding *finding, const char *subject)
{
    struct finding **place = &check->findings;

    while (*place && !(same_text((*place)->message, finding->message) &&
                       same_text((*place)->fix, finding->fix))) {
        place = &(*place)->next;
    }
    if (!*place) {
        *place = ARENA_NEW(check->arena, struct finding, 1);
        **place = *finding;
    }
    if (subject) {
        add_subject(check, *place, subject);
    }
    if (finding->severity > check->outcome) {
        check->outcome = finding->severity;
    }
}

void add_warning(struct check *check, const char *code, const char *subject, const char *message,
                 const char *fix)
{
    add_finding(check, &(struct finding){OUTCOME_WARNING, code, message, .fix = fix}, subject);
}

void add_error(struct check *check, const char *code, const char *subject, const char *message,
               const char *fix)
{
    add_finding(check, &(struct finding){OUTCOME_ERROR, code, message, .fix = fix}, subject);
}

void pass(struct check *check, const char *summary)
{
    if (!check->findings) {
        check->outcome = OUTCOME_PASSED;
        check->summary = summary;
    }
}

void skip(struct check *check, const char *reason, const char *enable)
{
    if (!check->findings) {
        check->outcome = OUTCOME_SKIPPED;
        check->summary = reason;
        check->enable = enable;
    }
}

bool lacks(struct check *check, const struct facts *facts, enum topic topic)
{
    const struct gap *gap = &facts->gaps[topic];

    if (gap->reason) {
        skip(check, gap->reason, gap->enable);
    }
    return gap->reason != NULL;
}
