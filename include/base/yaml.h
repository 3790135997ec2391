/* YAML as a tree that remembers its lines: the one loader for configs, kubeconfigs and dumps. */
#ifndef SLICEWISE_BASE_YAML_H
#define SLICEWISE_BASE_YAML_H

#include <cjson/cJSON.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

enum yaml_kind {
    YAML_NULL,
    YAML_SCALAR,
    YAML_LIST,
    YAML_MAP,
};

/* Aliases and merge keys are already resolved. Keys within a map are unique. */
struct yaml_node {
    enum yaml_kind kind;
    unsigned line;    /* from 1; the key's line in a map */
    bool quoted;      /* the scalar is a string whatever it looks like */
    const char *key;  /* in a map */
    const char *text; /* of a scalar */
    size_t count;     /* of children */
    size_t weight;    /* nodes in this subtree, with aliases expanded */
    unsigned depth;   /* levels in this subtree, with aliases expanded */
    struct yaml_node *first;
    struct yaml_node *next;
};

#define YAML_FOR_EACH(child, parent)                                                               \
    for (const struct yaml_node *(child) = (parent) ? (parent)->first : NULL; (child);             \
         (child) = (child)->next)

/* Returns a list of the documents that are not empty, allocated in the arena. Nesting and alias
 * expansion are bounded. Errors read "NAME:LINE: cause". Any lack of memory sets arena->exhausted.
 */
const struct yaml_node *yaml_load(struct arena *arena, const char *name, struct span text,
                                  struct error *error);

/* Both take NULL for the map, and return NULL for a key that is absent or null. */
const struct yaml_node *yaml_get(const struct yaml_node *map, const char *key);
const char *yaml_text(const struct yaml_node *map, const char *key);

/* Reads true, false, yes, no, on or off in any case, quoted or not. */
bool yaml_to_bool(const struct yaml_node *node, bool *value);

/* The same tree as JSON, sharing its strings. Plain true and false become booleans and plain
 * numbers become numbers; both keep their spelling in valuestring. NULL if the arena is full. */
cJSON *yaml_to_json(struct arena *arena, const struct yaml_node *node);

#endif
