#include "decode/dump.h"

#include <ctype.h>
#include <stdio.h>

#include "base/file.h"
#include "base/json.h"
#include "base/yaml.h"
#include "chatter.h"
#include "policy/model/objects.h"

enum {
    KIND_BYTES = 64,

    /* With each key, in search of a repeat. It keeps a huge map from taking quadratic time. */
    COMPARED_KEYS = 32,
};

struct reader {
    const char *path;
    struct span text;
    dump_visitor *visit;
    void *context;
    struct error *error;
    struct arena item_arena;
    const char *counted_to; /* lines have been counted up to here */
    size_t line;
};

struct kind {
    char name[KIND_BYTES];
};

/* The items of a PodList do not say that they are Pods. */
static struct kind kind_of_items(struct span list_kind)
{
    const size_t suffix_length = strlen("List");
    struct kind kind = {""};

    if (list_kind.length > suffix_length && list_kind.length < sizeof kind.name) {
        memcpy(kind.name, list_kind.start, list_kind.length - suffix_length);
    }
    return kind;
}

static bool is_word(const char *text)
{
    const char *at = text;

    while (isalnum((unsigned char)*at)) {
        at++;
    }
    return at > text && *at == '\0';
}

static bool visit_object(struct reader *reader, const cJSON *object, const char *implied_kind,
                         size_t line)
{
    const char *kind = json_string(object, "kind");
    struct dump_item item = {kind ? kind : implied_kind, object, reader->path, line};

    if (cJSON_IsString(object)) {
        return FAIL(reader->error,
                    "%s:%zu: expected a Kubernetes object with a kind, such as from: " DUMP_COMMAND,
                    reader->path, line);
    }
    if (!cJSON_IsObject(object) || !is_word(item.kind)) {
        return FAIL(reader->error, "%s:%zu: expected a Kubernetes object with a kind", reader->path,
                    line);
    }
    return reader->visit(reader->context, &item, reader->error);
}

static size_t line_at(struct reader *reader, const char *place)
{
    const char *newline = NULL;

    while ((newline = memchr(reader->counted_to, '\n', (size_t)(place - reader->counted_to)))) {
        reader->line++;
        reader->counted_to = newline + 1;
    }
    reader->counted_to = place;
    return reader->line;
}

static bool reject_json(struct reader *reader, const char *place)
{
    json_syntax_error(reader->text, place, reader->error);
    return FAIL(reader->error, "%s: %s", reader->path, reader->error->text);
}

/* cJSON would take the first of the two, and kubectl the last. */
static const char *find_repeated_key(const cJSON *value)
{
    const char *repeated = NULL;

    for (const cJSON *member = value->child; member && !repeated; member = member->next) {
        const cJSON *other = member->string ? member->next : NULL;

        for (int i = 0; other && i < COMPARED_KEYS; i++, other = other->next) {
            if (*member->string == *other->string && same_text(member->string, other->string)) {
                return member->string;
            }
        }
        repeated = find_repeated_key(member);
    }
    return repeated;
}

static bool read_json_object(struct reader *reader, struct span text, const char *implied_kind)
{
    size_t line = line_at(reader, text.start);
    const cJSON *object = json_parse(&reader->item_arena, text, reader->error);
    const char *repeated = object ? find_repeated_key(object) : NULL;

    if (repeated) {
        return FAIL(reader->error, "%s:%zu: this object sets the key \"%s\" twice", reader->path,
                    line, repeated);
    }
    bool visited = object ? visit_object(reader, object, implied_kind, line)
                          : FAIL(reader->error, "%s:%zu: counting from this object, %s",
                                 reader->path, line, reader->error->text);

    arena_reset(&reader->item_arena);
    return visited;
}

static bool read_json_items(struct reader *reader, struct span array, const char *implied_kind)
{
    struct json_cursor cursor = json_elements(array);
    struct span item;

    while (json_next_element(&cursor, &item)) {
        if (!read_json_object(reader, item, implied_kind)) {
            return false;
        }
    }
    return !cursor.failed || reject_json(reader, cursor.at);
}

/* A list is taken item by item: the tree of a whole cluster would need gigabytes. */
static bool read_json_document(struct reader *reader, struct span document)
{
    struct json_cursor cursor = json_members(document);
    struct span key;
    struct span value;
    struct span items = {0};
    struct span kind = {"", 0};

    if (*document.start == '[') {
        return read_json_items(reader, document, "");
    }
    while (json_next_member(&cursor, &key, &value)) {
        if (span_equals(key, "items")) {
            items = value;
        } else if (span_equals(key, "kind") && *value.start == '"') {
            kind = (struct span){value.start + 1, value.length - 2};
        }
    }
    if (cursor.failed) {
        return reject_json(reader, cursor.at);
    }
    if (!items.start) {
        return read_json_object(reader, document, "");
    }
    return span_equals(items, "null") || read_json_items(reader, items, kind_of_items(kind).name);
}

static bool read_json(struct reader *reader)
{
    struct json_cursor cursor = json_documents(reader->text);
    struct span document;

    while (json_next_document(&cursor, &document)) {
        if (!read_json_document(reader, document)) {
            return false;
        }
    }
    return !cursor.failed || reject_json(reader, cursor.at);
}

static struct kind kind_implied_by(const struct yaml_node *list)
{
    const char *kind = yaml_text(list, "kind");

    return kind_of_items(span_of(kind ? kind : ""));
}

static bool read_yaml_node(struct reader *reader, const struct yaml_node *node,
                           const char *implied_kind)
{
    const struct yaml_node *items = node->kind == YAML_LIST ? node : yaml_get(node, "items");

    if (items && items->kind != YAML_LIST) {
        return FAIL(reader->error, "%s:%u: items: expected a list", reader->path, items->line);
    }
    if (items) {
        struct kind item_kind = kind_implied_by(node);
        YAML_FOR_EACH(item, items) {
            if (!read_yaml_node(reader, item, item_kind.name)) {
                return false;
            }
        }
        return true;
    }
    bool visited =
        visit_object(reader, yaml_to_json(&reader->item_arena, node), implied_kind, node->line);
    arena_reset(&reader->item_arena);
    return visited;
}

/* A list's kind may come after its items. In kubectl's lists, each item has its own. */
static bool has_known_kind(const struct yaml_node *list, const struct yaml_node *item)
{
    return yaml_text(item, "kind") || yaml_text(list, "kind");
}

static bool read_yaml_item(void *reader, const struct yaml_node *list, const struct yaml_node *item)
{
    return read_yaml_node(reader, item, kind_implied_by(list).name);
}

static bool read_yaml_document(void *reader, const struct yaml_node *root)
{
    return read_yaml_node(reader, root, "");
}

static bool read_yaml(struct reader *reader)
{
    const struct yaml_visitor visitor = {reader, "items", has_known_kind, read_yaml_item,
                                         read_yaml_document};

    return yaml_stream(reader->path, reader->text, &visitor, reader->error);
}

static struct span skip_space(struct span text)
{
    while (text.length > 0 && isspace((unsigned char)*text.start)) {
        text = (struct span){text.start + 1, text.length - 1};
    }
    return text;
}

static bool starts_with(struct span text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.start, prefix, strlen(prefix)) == 0;
}

/* YAML's flow style opens with the same brackets, but does not quote its first key. */
static bool looks_like_json(struct span text)
{
    bool opened = false;

    while (starts_with(text, "{") || starts_with(text, "[")) {
        opened = true;
        text = skip_space((struct span){text.start + 1, text.length - 1});
    }
    return opened && (text.length == 0 || starts_with(text, "\"") || starts_with(text, "/"));
}

static bool read_text(const char *path, struct span text, dump_visitor *visit, void *context,
                      struct error *error)
{
    struct reader reader = {path, text, visit, context, error, .counted_to = text.start, .line = 1};
    struct span content = skip_space(text);

    if (starts_with(content, "NAME ") || starts_with(content, "NAMESPACE ") ||
        starts_with(content, "Name: ")) {
        return FAIL(
            error,
            "%s: this is kubectl's output for people; save it with -o json, as in: " DUMP_COMMAND,
            path);
    }
    bool read = looks_like_json(content) ? read_json(&reader) : read_yaml(&reader);
    arena_free(&reader.item_arena);
    return read;
}

bool dump_parse(const char *path, struct span text, dump_visitor *visit, void *context,
                struct error *error)
{
    struct buffer copy = {0};
    bool read =
        chatter_remove(path, &text, &copy, error) && read_text(path, text, visit, context, error);

    buffer_free(&copy);
    return read;
}

const char *dump_name(const char *path)
{
    return same_text(path, "-") ? "standard input" : path;
}

bool dump_read(const char *path, size_t limit, dump_visitor *visit, void *context,
               struct error *error)
{
    struct buffer text = {.limit = limit};
    bool read = file_read_text(path, &text, error) &&
                dump_parse(dump_name(path), buffer_span(&text), visit, context, error);

    buffer_free(&text);
    return read;
}
