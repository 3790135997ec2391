/* YAML as a tree that remembers its lines: the one loader for configs, kubeconfigs and dumps. */
#ifndef SLICEWISE_BASE_YAML_H
#define SLICEWISE_BASE_YAML_H

#include <cjson/cJSON.h>

#include "base/buffer.h"
#include "base/error.h"
#include "policy/model/arena.h"

enum yaml_kind {
    YAML_NULL,
    YAML_SCALAR,
    YAML_LIST,
    YAML_MAP,
};

/* Aliases and merge keys are already resolved, by copying. Keys within a map are unique. */
struct yaml_node {
    enum yaml_kind kind;
    unsigned line;    /* from 1; the key's line in a map; 0 if it was not read from a file */
    bool quoted;      /* the scalar is a string whatever it looks like */
    const char *key;  /* in a map */
    const char *text; /* of a scalar */
    size_t count;     /* of children */
    struct yaml_node *first;
    struct yaml_node *next;

    /* Only yaml_file_read sets these, and either may be NULL. A comment belongs to the innermost
     * key or list value that starts on its line, or to the next. */
    const char *above;  /* comments and blank lines, each ending in a newline */
    const char *beside; /* a comment, from its # on */
};

#define YAML_FOR_EACH(child, parent)                                                               \
    for (struct yaml_node * (child) = (parent) ? (parent)->first : NULL; (child);                  \
         (child) = (child)->next)

/* Returns a list of the documents that are not empty, allocated in the arena. Nesting and alias
 * expansion are bounded. Errors read "NAME:LINE: cause". */
struct yaml_node *yaml_load(struct arena *arena, const char *name, struct span text,
                            struct error *error);

/* A document's items are the entries of its root, if that is a list, or of its list under
 * `items_key`. Nodes last only for the call, and `root` holds what has been read so far. */
struct yaml_visitor {
    void *context;
    const char *items_key;

    /* If not, this item and those after it stay in the document. So do those of a list that has an
     * anchor, or that an alias stands for. */
    bool (*is_ready)(const struct yaml_node *root, const struct yaml_node *item);

    /* Returning false, with the error set, stops the reading. */
    bool (*take_item)(void *context, const struct yaml_node *root, const struct yaml_node *item);
    bool (*take_document)(void *context, const struct yaml_node *root); /* less the items taken */
};

/* As yaml_load, for texts too large for one tree: it hands over each item, and then each document,
 * as soon as it is read, and keeps only what an alias may still need. */
bool yaml_stream(const char *name, struct span text, const struct yaml_visitor *visitor,
                 struct error *error);

/* Takes NULL for the map, and returns NULL for an absent key. */
struct yaml_node *yaml_member(const struct yaml_node *map, const char *key);

/* The same, but NULL for a null value too. */
const struct yaml_node *yaml_get(const struct yaml_node *map, const char *key);
const char *yaml_text(const struct yaml_node *map, const char *key);

/* Reads true, false, yes, no, on or off in any case, quoted or not. */
bool yaml_to_bool(const struct yaml_node *node, bool *value);

/* The same tree as JSON, sharing its strings. Plain true and false become booleans and plain
 * numbers become numbers; both keep their spelling in valuestring. NULL if the arena is full. */
cJSON *yaml_to_json(struct arena *arena, const struct yaml_node *node);

#endif
