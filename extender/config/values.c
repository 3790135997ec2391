/* Readers for single values. A quoted number or boolean reads as the plain one. */
#include <math.h>
#include <stdlib.h>

#include "policy/gpu/read.h"
#include "policy/model/pod_request.h"
#include "policy/model/quantity.h"
#include "reader.h"

static const char *scalar_text(const struct yaml_node *node)
{
    return node->kind == YAML_SCALAR ? node->text : "";
}

static bool in_range(const struct field *field, double value)
{
    return value >= field->min && value <= field->max;
}

/* Returns the text after a decimal number, or NULL. strtod alone would take "inf" and "0x10". */
static const char *take_decimal(const char *text, const char *alphabet, double *value)
{
    char *end = NULL;

    *value = strtod(text, &end);
    return end != text && (size_t)(end - text) <= strspn(text, alphabet) ? end : NULL;
}

void read_text(struct reader *reader, const struct yaml_node *node, const struct field *field,
               void *target)
{
    if (node->kind == YAML_MAP || node->kind == YAML_LIST ||
        (double)strlen(scalar_text(node)) < field->min) {
        reader_expected(reader, node, "a name");
        return;
    }
    *(const char **)target = scalar_text(node);
}

void read_number(struct reader *reader, const struct yaml_node *node, const struct field *field,
                 void *target)
{
    double value = 0;

    if (!same_text(take_decimal(scalar_text(node), "0123456789.+-eE", &value), "") ||
        !in_range(field, value)) {
        reader_expected(reader, node, "a number from %g to %g", field->min, field->max);
        return;
    }
    *(double *)target = value;
}

void read_count(struct reader *reader, const struct yaml_node *node, const struct field *field,
                void *target)
{
    double value = 0;

    if (!same_text(take_decimal(scalar_text(node), "0123456789.+-eE", &value), "") ||
        !in_range(field, value) || value != floor(value)) {
        reader_expected(reader, node, "a whole number from %.0f to %.0f", field->min, field->max);
        return;
    }
    *(int32_t *)target = (int32_t)value;
}

void read_size(struct reader *reader, const struct yaml_node *node, const struct field *field,
               void *target)
{
    int64_t bytes = 0;

    if (!quantity_parse(scalar_text(node), &bytes) || !in_range(field, (double)bytes)) {
        bool is_small = field->min < (double)MEBIBYTE;
        reader_expected(reader, node, "a size from %.0f%s to %.0fGi",
                        field->min / (double)(is_small ? 1024 : MEBIBYTE), is_small ? "Ki" : "Mi",
                        field->max / (double)GIBIBYTE);
        return;
    }
    *(int64_t *)target = bytes;
}

void read_duration(struct reader *reader, const struct yaml_node *node, const struct field *field,
                   void *target)
{
    double milliseconds = 0;

    if (!duration_parse(scalar_text(node), &milliseconds) || !in_range(field, milliseconds)) {
        reader_expected(reader, node, "a duration with its unit (ms, s, m, h), from %gs to %gs",
                        field->min / 1000, field->max / 1000);
        return;
    }
    *(int64_t *)target = llround(milliseconds);
}

void read_choice(struct reader *reader, const struct yaml_node *node, const struct field *field,
                 void *target)
{
    struct buffer known = {0};

    for (unsigned i = 0; field->choices[i]; i++) {
        if (strcasecmp(field->choices[i], scalar_text(node)) == 0) {
            *(unsigned *)target = i + 1;
            return;
        }
    }
    for (unsigned i = 0; field->choices[i]; i++) {
        buffer_printf(&known, "%s%s", i > 0 ? " or " : "", field->choices[i]);
    }
    reader_expected(reader, node, "%s", buffer_text(&known));
    buffer_free(&known);
}

void read_bool(struct reader *reader, const struct yaml_node *node, const struct field *field,
               void *target)
{
    (void)field;
    if (!yaml_to_bool(node, target)) {
        reader_expected(reader, node, "true or false");
    }
}

void read_tristate(struct reader *reader, const struct yaml_node *node, const struct field *field,
                   void *target)
{
    bool value = false;

    read_bool(reader, node, field, &value);
    *(enum tristate *)target = value ? TRISTATE_TRUE : TRISTATE_FALSE;
}

void read_movable(struct reader *reader, const struct yaml_node *node, const struct field *field,
                  void *target)
{
    int64_t movable = movable_parse(scalar_text(node));
    bool value = false;

    (void)field;
    if (yaml_to_bool(node, &value)) {
        movable = value ? MOVABLE_ALWAYS : MOVABLE_NEVER;
    }
    if (movable == MOVABLE_INVALID) {
        reader_expected(reader, node, MOVABLE_VALUES);
        return;
    }
    *(int64_t *)target = movable;
}

/* Where a list of scalars is expected, one scalar stands for a list of itself. */
static const struct yaml_node *first_item(const struct yaml_node *node)
{
    return node->kind == YAML_LIST && node->first ? node->first : node;
}

static const struct yaml_node *next_item(const struct yaml_node *node, const struct yaml_node *item)
{
    return item == node ? NULL : item->next;
}

/* field->max is the most modes that may be named. */
void read_modes(struct reader *reader, const struct yaml_node *node, const struct field *field,
                void *target)
{
    mode_set all = 0;

    for (const struct yaml_node *item = first_item(node); item; item = next_item(node, item)) {
        mode_set modes = 0;

        if (!modes_parse(scalar_text(item), &modes) ||
            __builtin_popcount(all | modes) > field->max) {
            reader_expected(reader, item, "%s of whole, mig, time-sliced, mps",
                            field->max > 1 ? "one or more" : "one");
            return;
        }
        all |= modes;
    }
    *(mode_set *)target = all;
}

void read_names(struct reader *reader, const struct yaml_node *node, const struct field *field,
                void *target)
{
    static const char name_characters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    struct names names = {.items = ARENA_NEW(reader->arena, const char *, node->count + 1)};

    (void)field;
    for (const struct yaml_node *item = first_item(node); item; item = next_item(node, item)) {
        if (item->kind != YAML_SCALAR || item->text[strspn(item->text, name_characters)] != '\0') {
            reader_expected(reader, item, "one or more names without wildcards, as in [a, b]");
            return;
        }
        names.items[names.count++] = item->text;
    }
    *(struct names *)target = names;
}

void read_labels(struct reader *reader, const struct yaml_node *node, const struct field *field,
                 void *target)
{
    struct selector selector = {.items = ARENA_NEW(reader->arena, struct requirement, node->count)};

    if (node->kind != YAML_MAP) {
        reader_expected(reader, node, "a map of labels, as in {team: vision}");
        return;
    }
    YAML_FOR_EACH(label, node) {
        struct requirement *requirement = &selector.items[selector.count++];

        *requirement = (struct requirement){.key = label->key, .operator_ = OPERATOR_IN};
        if (same_text(scalar_text(label), "*")) {
            requirement->operator_ = OPERATOR_EXISTS;
        } else {
            read_names(reader, label, field, &requirement->values);
        }
    }
    *(struct selector *)target = selector;
}
