/* Reads a YAML tree into structs by a table of fields, reporting every problem that it finds. */
#ifndef SLICEWISE_CONFIG_READER_H
#define SLICEWISE_CONFIG_READER_H

#include "base/yaml.h"

enum {
    KEY_PATH_BYTES = 256,
};

struct reader {
    struct arena *arena; /* holds the tree, and whatever the fields point to */
    const char *name;
    struct buffer *problems;
    size_t problem_count;
    char path[KEY_PATH_BYTES]; /* of the value being read, such as "podRules[0].match" */
};

struct field;

/* Leaves `target` as it is if the value is bad. */
typedef void field_reader(struct reader *reader, const struct yaml_node *node,
                          const struct field *field, void *target);

/* A table of fields ends with any that are retired, and then one that has no key. */
struct field {
    const char *key;
    field_reader *read;
    size_t offset; /* of the target, in the struct that the table describes */
    double min;    /* of a number, size in bytes, or duration in milliseconds */
    double max;
    const struct field *members; /* of a map */
    const char *const *choices;  /* ends with NULL */
    bool is_retired;             /* stored files may have it, but no message offers it */
};

void reader_report(struct reader *reader, unsigned line, const char *format, ...) PRINTF_LIKE(3, 4);

/* Reports "expected WHAT, found" the node. */
void reader_expected(struct reader *reader, const struct yaml_node *node, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Reads a list of maps into a new array, in the arena, and sets `count`. NULL on failure. */
void *read_list(struct reader *reader, const struct yaml_node *node, const struct field *field,
                size_t item_size, size_t *count);

/* The target of each is in its comment. */
field_reader read_map;      /* a struct that field->members describes */
field_reader read_text;     /* const char * */
field_reader read_number;   /* double */
field_reader read_count;    /* int32_t */
field_reader read_size;     /* int64_t, in bytes */
field_reader read_duration; /* int64_t, in milliseconds */
field_reader read_choice;   /* an enum that counts field->choices from 1 */
field_reader read_bool;     /* bool */
field_reader read_tristate; /* enum tristate */
field_reader read_movable;  /* int64_t, as in struct preferences */
field_reader read_modes;    /* mode_set */
field_reader read_names;    /* struct names */
field_reader read_labels;   /* struct selector */

field_reader read_prometheus_url; /* const char * */
field_reader read_headers;        /* struct names */
field_reader read_series_labels;  /* struct labels */

/* The whole file, into a struct config. */
extern const struct field config_schema;

#endif
