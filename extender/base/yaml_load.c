/* libyaml's events to a tree. Its own tree loader allows cycles, any depth and duplicate keys. */
#include "base/yaml.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "policy/model/memory.h"

enum {
    MAX_DEPTH = 64,
    MAX_ANCHORS = 1000,
    MAX_ALIASED_NODES = 100000,
};

struct anchor {
    const char *name;
    const struct yaml_node *node;
    struct anchor *older;
};

struct loader {
    struct arena *arena;
    const char *name;
    struct error *error;
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    struct anchor *anchors;
    size_t anchor_count;
    size_t aliased_nodes;

    const struct yaml_visitor *visitor; /* NULL to keep every node */
    const struct yaml_node *root;
    const char *key; /* of the value that begins with the current event, or NULL */
    struct arena item_arena;
};

static struct yaml_node *load_node(struct loader *loader, unsigned depth);

static unsigned current_line(const struct loader *loader)
{
    return (unsigned)loader->event.start_mark.line + 1;
}

static bool reject(struct loader *loader, unsigned line, const char *cause)
{
    return FAIL(loader->error, "%s:%u: %s", loader->name, line, cause);
}

/* `memory` is what the arena returned. */
static bool check_limit(struct loader *loader, const void *memory)
{
    return memory || FAIL(loader->error, "%s:%u: needs more memory than is allowed (%zu bytes)",
                          loader->name, current_line(loader), loader->arena->limit);
}

static bool check_depth(struct loader *loader, unsigned depth)
{
    return depth <= MAX_DEPTH || reject(loader, current_line(loader), "nested more than 64 deep");
}

/* libyaml's reader, which rejects bad bytes, gives an offset in place of a line. */
static unsigned problem_line(const yaml_parser_t *parser)
{
    if (parser->error != YAML_READER_ERROR) {
        return (unsigned)parser->problem_mark.line + 1;
    }
    unsigned line = 1;
    for (size_t i = 0; i < parser->problem_offset; i++) {
        line += parser->input.string.start[i] == '\n';
    }
    return line;
}

/* libyaml's words do not name these slips. It may notice one only on the line after. */
static const char *hint(const yaml_parser_t *parser, unsigned problem_at)
{
    const char *at = (const char *)parser->input.string.start;
    const char *end = (const char *)parser->input.string.end;

    for (unsigned line = 1; line <= problem_at && at < end; line++) {
        const char *newline = memchr(at, '\n', (size_t)(end - at));
        size_t length = (size_t)((newline ? newline : end) - at);
        bool is_near = line + 1 >= problem_at;

        if (is_near && memmem(at, length, "```", 3)) {
            return " (remove the ``` lines)";
        }
        if (length >= 2 && (memcmp(at, "//", 2) == 0 || memcmp(at, "/*", 2) == 0)) {
            return " (begin a comment with #)";
        }
        if (is_near && memmem(at, length, "\xC2\xA0", 2)) {
            return " (a no-break space stands here or just above: type a plain one)";
        }
        if (line == problem_at && memchr(at, '\t', length)) {
            return " (indent with spaces, not tabs)";
        }
        at = newline ? newline + 1 : end;
    }
    return "";
}

static bool next_event(struct loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;

    loader->key = NULL;
    yaml_event_delete(&loader->event);
    if (yaml_parser_parse(&loader->parser, &loader->event)) {
        return true;
    }
    if (!parser->problem) {
        out_of_memory();
    }
    unsigned line = problem_line(parser);
    return FAIL(loader->error, "%s:%u: invalid YAML: %s%s", loader->name, line, parser->problem,
                hint(parser, line));
}

static bool load_scalar(struct loader *loader, struct yaml_node *node)
{
    const char *text = (const char *)loader->event.data.scalar.value;

    if (strlen(text) != loader->event.data.scalar.length) {
        return reject(loader, node->line, "a value holds a NUL character");
    }
    node->quoted = loader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    node->text = arena_strdup(loader->arena, text);
    bool looks_null = !*text || strcmp(text, "~") == 0 || strcasecmp(text, "null") == 0;
    node->kind = looks_null && !node->quoted ? YAML_NULL : YAML_SCALAR;
    return check_limit(loader, node->text);
}

/* Gives a copy of a node children of its own, so that each may be edited alone. */
static bool copy_children(struct loader *loader, struct yaml_node *copy, unsigned depth)
{
    if (++loader->aliased_nodes > MAX_ALIASED_NODES) {
        return reject(loader, current_line(loader), "aliases expand to more than 100000 values");
    }
    for (struct yaml_node **link = &copy->first; *link; link = &(*link)->next) {
        struct yaml_node *child = ARENA_NEW(loader->arena, struct yaml_node, 1);

        if (!check_limit(loader, child) || !check_depth(loader, depth + 1)) {
            return false;
        }
        *child = **link;
        *link = child;
        if (!copy_children(loader, child, depth + 1)) {
            return false;
        }
    }
    return true;
}

/* An anchor is known only once its node is complete, so no cycle can form. */
static bool load_alias(struct loader *loader, struct yaml_node *node, unsigned depth)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    const struct anchor *anchor = loader->anchors;
    unsigned line = node->line;

    while (anchor && strcmp(anchor->name, name) != 0) {
        anchor = anchor->older;
    }
    if (!anchor) {
        return FAIL(loader->error, "%s:%u: no anchor &%s comes before this alias", loader->name,
                    line, name);
    }
    *node = *anchor->node;
    node->line = line;
    node->key = NULL;
    node->next = NULL;
    return copy_children(loader, node, depth);
}

/* Links `child` at `tail` and returns the new tail. */
static struct yaml_node **adopt(struct yaml_node *parent, struct yaml_node **tail,
                                struct yaml_node *child)
{
    parent->count++;
    *tail = child;
    return &child->next;
}

/* The current event begins the list. */
static bool holds_items(const struct loader *loader, unsigned depth)
{
    if (!loader->visitor || loader->event.data.sequence_start.anchor) {
        return false;
    }
    return depth == 0 ||
           (depth == 1 && loader->key && strcmp(loader->key, loader->visitor->items_key) == 0);
}

/* Hands the next item to the visitor, or else makes it the first of `list`, which is empty. */
static bool stream_item(struct loader *loader, struct yaml_node *list, unsigned depth)
{
    const struct yaml_visitor *visitor = loader->visitor;
    const struct anchor *anchors_before = loader->anchors;
    struct arena *document_arena = loader->arena;

    loader->arena = &loader->item_arena;
    struct yaml_node *item = load_node(loader, depth);
    loader->arena = document_arena;
    if (!item) {
        return false;
    }
    if (!visitor->is_ready(loader->root, item)) {
        adopt(list, &list->first, item);
    } else if (!visitor->take_item(visitor->context, loader->root, item)) {
        return false;
    }
    if (list->first || loader->anchors != anchors_before) {
        arena_take_over(document_arena, &loader->item_arena);
    }
    arena_reset(&loader->item_arena);
    return true;
}

static bool load_list(struct loader *loader, struct yaml_node *list, unsigned depth)
{
    struct yaml_node *last = NULL;
    bool streams = holds_items(loader, depth);

    list->kind = YAML_LIST;
    while (next_event(loader)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT) {
            return true;
        }
        if (streams && !last) {
            if (!stream_item(loader, list, depth + 1)) {
                return false;
            }
            last = list->first;
            continue;
        }
        struct yaml_node *item = load_node(loader, depth + 1);
        if (!item) {
            return false;
        }
        adopt(list, last ? &last->next : &list->first, item);
        last = item;
    }
    return false;
}

/* Adds the members of `source` that `map` lacks. */
static bool merge_map(struct loader *loader, struct yaml_node *map, const struct yaml_node *source)
{
    struct yaml_node **tail = &map->first;

    if (source->kind != YAML_MAP) {
        return reject(loader, source->line, "<< takes a map or a list of maps");
    }
    while (*tail) {
        tail = &(*tail)->next;
    }
    YAML_FOR_EACH(member, source) {
        if (yaml_member(map, member->key)) {
            continue;
        }
        struct yaml_node *copy = ARENA_NEW(loader->arena, struct yaml_node, 1);
        if (!check_limit(loader, copy)) {
            return false;
        }
        *copy = *member;
        copy->next = NULL;
        tail = adopt(map, tail, copy);
    }
    return true;
}

static bool merge(struct loader *loader, struct yaml_node *map, const struct yaml_node *sources)
{
    if (sources->kind != YAML_LIST) {
        return merge_map(loader, map, sources);
    }
    YAML_FOR_EACH(source, sources) {
        if (!merge_map(loader, map, source)) {
            return false;
        }
    }
    return true;
}

struct key_place {
    const char *key;
    unsigned line;
};

static int compare_key_places(const void *left, const void *right)
{
    const struct key_place *a = left;
    const struct key_place *b = right;
    int order = strcmp(a->key, b->key);

    return order != 0 ? order : (a->line > b->line) - (a->line < b->line);
}

/* Sorts, so that a huge map cannot take quadratic time. */
static bool check_unique_keys(struct loader *loader, const struct yaml_node *map)
{
    struct key_place *places = NEW(struct key_place, map->count);
    size_t count = 0;
    bool unique = true;

    YAML_FOR_EACH(member, map) {
        places[count++] = (struct key_place){member->key, member->line};
    }
    qsort(places, count, sizeof *places, compare_key_places);
    for (size_t i = 1; unique && i < count; i++) {
        if (strcmp(places[i - 1].key, places[i].key) == 0) {
            unique = FAIL(loader->error, "%s:%u: the key \"%s\" is already set on line %u%s",
                          loader->name, places[i].line, places[i].key, places[i - 1].line,
                          strcmp(places[i].key, "apiVersion") == 0 ? " (put --- between documents)"
                                                                   : "");
        }
    }
    free(places);
    return unique;
}

static struct yaml_node *load_member(struct loader *loader, unsigned depth)
{
    const struct yaml_node *key = load_node(loader, depth);

    if (key && !key->text) {
        reject(loader, key->line, "a key must be text");
        return NULL;
    }
    if (!key || !next_event(loader)) {
        return NULL;
    }
    loader->key = key->text;
    struct yaml_node *value = load_node(loader, depth);
    if (value) {
        value->key = key->text;
        value->line = key->line;
    }
    return value;
}

static bool load_map(struct loader *loader, struct yaml_node *map, unsigned depth)
{
    struct yaml_node **tail = &map->first;
    const struct yaml_node *merged = NULL;

    map->kind = YAML_MAP;
    while (next_event(loader)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT) {
            return check_unique_keys(loader, map) && (!merged || merge(loader, map, merged));
        }
        struct yaml_node *member = load_member(loader, depth + 1);
        if (!member) {
            return false;
        }
        if (strcmp(member->key, "<<") != 0) {
            tail = adopt(map, tail, member);
        } else if (merged) {
            return reject(loader, member->line, "a second << in one map: use <<: [*a, *b]");
        } else {
            merged = member;
        }
    }
    return false;
}

static const char *anchor_name(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return (const char *)event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return (const char *)event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return (const char *)event->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

static bool add_anchor(struct loader *loader, const char *name, const struct yaml_node *node)
{
    struct anchor *anchor = ARENA_NEW(loader->arena, struct anchor, 1);

    if (!check_limit(loader, anchor)) {
        return false;
    }
    *anchor = (struct anchor){.name = name, .node = node, .older = loader->anchors};
    loader->anchors = anchor;
    return ++loader->anchor_count <= MAX_ANCHORS ||
           reject(loader, node->line, "more than 1000 anchors");
}

static bool load_content(struct loader *loader, struct yaml_node *node, unsigned depth)
{
    switch (loader->event.type) {
    case YAML_ALIAS_EVENT:
        return load_alias(loader, node, depth);
    case YAML_SEQUENCE_START_EVENT:
        return load_list(loader, node, depth);
    case YAML_MAPPING_START_EVENT:
        return load_map(loader, node, depth);
    default:
        return load_scalar(loader, node);
    }
}

/* Loads the node that the current event begins, and stops on its last event. */
static struct yaml_node *load_node(struct loader *loader, unsigned depth)
{
    struct yaml_node *node = ARENA_NEW(loader->arena, struct yaml_node, 1);
    const char *anchor = anchor_name(&loader->event);

    if (!check_limit(loader, node) || !check_depth(loader, depth)) {
        return NULL;
    }
    if (anchor) {
        anchor = arena_strdup(loader->arena, anchor);
        if (!check_limit(loader, anchor)) {
            return NULL;
        }
    }
    node->line = current_line(loader);
    if (depth == 0) {
        loader->root = node;
    }
    if (!load_content(loader, node, depth)) {
        return NULL;
    }
    return !anchor || add_anchor(loader, anchor, node) ? node : NULL;
}

static bool hand_over(struct loader *loader, const struct yaml_node *root)
{
    bool is_taken = loader->visitor->take_document(loader->visitor->context, root);

    arena_reset(loader->arena);
    return is_taken;
}

static bool load_documents(struct loader *loader, struct yaml_node *documents)
{
    struct yaml_node **tail = &documents->first;

    documents->kind = YAML_LIST;
    while (next_event(loader)) {
        if (loader->event.type == YAML_STREAM_END_EVENT) {
            return true;
        }
        if (loader->event.type != YAML_DOCUMENT_START_EVENT) {
            continue;
        }
        loader->anchors = NULL;
        loader->anchor_count = 0;
        struct yaml_node *root = next_event(loader) ? load_node(loader, 0) : NULL;
        if (!root) {
            return false;
        }
        if (root->kind == YAML_NULL) {
            continue;
        }
        if (!loader->visitor) {
            tail = adopt(documents, tail, root);
        } else if (!hand_over(loader, root)) {
            return false;
        }
    }
    return false;
}

static bool load_text(struct loader *loader, struct span text, struct yaml_node *documents)
{
    if (!yaml_parser_initialize(&loader->parser)) {
        out_of_memory();
    }
    yaml_parser_set_input_string(&loader->parser, (const unsigned char *)text.start, text.length);
    bool loaded = load_documents(loader, documents);
    yaml_event_delete(&loader->event);
    yaml_parser_delete(&loader->parser);
    return loaded;
}

struct yaml_node *yaml_load(struct arena *arena, const char *name, struct span text,
                            struct error *error)
{
    struct loader loader = {.arena = arena, .name = name, .error = error};
    struct yaml_node *documents = ARENA_NEW(arena, struct yaml_node, 1);

    return check_limit(&loader, documents) && load_text(&loader, text, documents) ? documents
                                                                                  : NULL;
}

bool yaml_stream(const char *name, struct span text, const struct yaml_visitor *visitor,
                 struct error *error)
{
    struct arena arena = {0};
    struct loader loader = {.arena = &arena, .name = name, .error = error, .visitor = visitor};
    bool loaded = load_text(&loader, text, &(struct yaml_node){0});

    arena_free(&loader.item_arena);
    arena_free(&arena);
    return loaded;
}
