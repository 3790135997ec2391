/* Maps, lists and problem reports. */
#include "reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void reader_report(struct reader *reader, unsigned line, const char *format, ...)
{
    struct error problem;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    error_set(&problem, "%s:%u: %s%s%s", reader->name, line, reader->path,
              *reader->path ? ": " : "", problem.text);
    buffer_put_printable(reader->problems, problem.text);
    buffer_putc(reader->problems, '\n');
    reader->problem_count++;
}

void reader_expected(struct reader *reader, const struct yaml_node *node, const char *format, ...)
{
    static const char *const kinds[] = {
        [YAML_NULL] = "nothing", [YAML_LIST] = "a list", [YAML_MAP] = "a map"};
    struct error expected;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(expected.text, sizeof expected.text, format, arguments);
    va_end(arguments);
    if (node->kind == YAML_SCALAR) {
        reader_report(reader, node->line, "expected %s, found \"%.60s\"", expected.text,
                      node->text);
    } else {
        reader_report(reader, node->line, "expected %s, found %s", expected.text,
                      kinds[node->kind]);
    }
}

static void report_unknown_key(struct reader *reader, const struct yaml_node *member,
                               const struct field *fields)
{
    struct buffer known = {0};

    for (const struct field *field = fields; field->key && !field->is_retired; field++) {
        buffer_printf(&known, "%s%s", field == fields ? "" : ", ", field->key);
    }
    reader_report(reader, member->line, "unknown key; expected one of %s", buffer_text(&known));
    buffer_free(&known);
}

static void read_member(struct reader *reader, const struct yaml_node *member,
                        const struct field *fields, void *target)
{
    size_t path_length = strlen(reader->path);
    const struct field *field = fields;

    snprintf(reader->path + path_length, sizeof reader->path - path_length, "%s%.60s",
             path_length > 0 ? "." : "", member->key);
    while (field->key && strcmp(field->key, member->key) != 0) {
        field++;
    }
    if (field->key) {
        field->read(reader, member, field, (char *)target + field->offset);
    } else {
        report_unknown_key(reader, member, fields);
    }
    reader->path[path_length] = '\0';
}

/* A map or a list may be null: that is what is left when all its lines are commented out. */
void read_map(struct reader *reader, const struct yaml_node *node, const struct field *field,
              void *target)
{
    if (node->kind != YAML_MAP && node->kind != YAML_NULL) {
        reader_expected(reader, node, "a map with keys such as %s", field->members->key);
        return;
    }
    YAML_FOR_EACH(member, node) {
        read_member(reader, member, field->members, target);
    }
}

void *read_list(struct reader *reader, const struct yaml_node *node, const struct field *field,
                size_t item_size, size_t *count)
{
    size_t path_length = strlen(reader->path);

    *count = 0;
    if (node->kind != YAML_LIST && node->kind != YAML_NULL) {
        reader_expected(reader, node, "a list, each item starting with \"- \"");
        return NULL;
    }
    char *items = arena_calloc(reader->arena, node->count, item_size);
    YAML_FOR_EACH(item, node) {
        snprintf(reader->path + path_length, sizeof reader->path - path_length, "[%zu]", *count);
        read_map(reader, item, field, items + *count * item_size);
        (*count)++;
    }
    reader->path[path_length] = '\0';
    return items;
}
