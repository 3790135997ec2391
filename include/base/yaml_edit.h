/* A YAML document that can be changed and written back with its comments. Arenas given here have
 * no limit. */
#ifndef SLICEWISE_BASE_YAML_EDIT_H
#define SLICEWISE_BASE_YAML_EDIT_H

#include "base/yaml.h"

struct yaml_file {
    const char *name;
    struct yaml_node *root; /* a map */
    const char *below;      /* as `above`, after the last node */
};

/* Reads exactly one document, which must be a map. Aliases are expanded. */
bool yaml_file_read(struct arena *arena, const char *name, struct span text, struct yaml_file *file,
                    struct error *error);

/* Writes in block style, indented by two. Reading and writing the result changes nothing. */
void yaml_file_write(const struct yaml_file *file, struct buffer *output);

/* Each appends a new node to `parent` and returns it. The key is NULL in a list. */
struct yaml_node *yaml_add(struct arena *arena, struct yaml_node *parent, const char *key,
                           enum yaml_kind kind);
struct yaml_node *yaml_add_copy(struct arena *arena, struct yaml_node *parent,
                                const struct yaml_node *original);

/* Both add or replace a member, and borrow the text. A literal, such as true, is written bare. */
struct yaml_node *yaml_set_string(struct arena *arena, struct yaml_node *map, const char *key,
                                  const char *text);
struct yaml_node *yaml_set_literal(struct arena *arena, struct yaml_node *map, const char *key,
                                   const char *text);

/* The child's `next` stays valid, so a loop may remove as it goes. Takes NULL for the child. */
void yaml_remove(struct yaml_node *parent, const struct yaml_node *child);

#endif
