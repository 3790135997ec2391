/* A YAML document that can be changed and written back with its comments.
 *
 * Items live in an arena. When it is full, functions return NULL, and all of them take NULL for an
 * item: edit freely, and check arena->exhausted once. */
#ifndef SLICEWISE_BASE_YAML_EDIT_H
#define SLICEWISE_BASE_YAML_EDIT_H

#include "base/yaml.h"

/* A comment belongs to the innermost key or list value that starts on its line, or to the next. */
struct yaml_item {
    enum yaml_kind kind;
    unsigned line; /* 0 if it was not read from a file */
    bool quoted;
    const char *key;
    const char *text;
    const char *above;  /* comments and blank lines, each ending in a newline; may be NULL */
    const char *beside; /* a comment, from its # on; may be NULL */
    struct yaml_item *first;
    struct yaml_item *next;
};

struct yaml_file {
    const char *name;
    struct yaml_item *root; /* a map */
    const char *below;      /* as `above`, after the last item */
};

#define YAML_EACH_ITEM(child, parent)                                                              \
    for (struct yaml_item * (child) = (parent) ? (parent)->first : NULL; (child);                  \
         (child) = (child)->next)

/* Reads exactly one document, which must be a map. Aliases are expanded. */
bool yaml_file_read(struct arena *arena, const char *name, struct span text, struct yaml_file *file,
                    struct error *error);

/* Writes in block style, indented by two. Reading and writing the result changes nothing. */
void yaml_file_write(const struct yaml_file *file, struct buffer *output);

/* Both return NULL for an absent key. The text is NULL too unless the value is a scalar. */
struct yaml_item *yaml_member(const struct yaml_item *map, const char *key);
const char *yaml_member_text(const struct yaml_item *map, const char *key);

/* Each appends a new item to `parent` and returns it. The key is NULL in a list. */
struct yaml_item *yaml_add(struct arena *arena, struct yaml_item *parent, const char *key,
                           enum yaml_kind kind);
struct yaml_item *yaml_add_copy(struct arena *arena, struct yaml_item *parent,
                                const struct yaml_item *original);

/* Both add or replace a member, and borrow the text. A literal, such as true, is written bare. */
struct yaml_item *yaml_set_string(struct arena *arena, struct yaml_item *map, const char *key,
                                  const char *text);
struct yaml_item *yaml_set_literal(struct arena *arena, struct yaml_item *map, const char *key,
                                   const char *text);

/* The child's `next` stays valid, so a loop may remove as it goes. */
void yaml_remove(struct yaml_item *parent, const struct yaml_item *child);

#endif
