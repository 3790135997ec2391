#include "base/yaml_edit.h"

#include <ctype.h>
#include <string.h>

enum {
    /* A YAML parser looks no further than this for a key's colon. */
    MAX_WRITTEN_KEY_BYTES = 1024,
};

/* Editing */

struct yaml_node *yaml_add(struct arena *arena, struct yaml_node *parent, const char *key,
                           enum yaml_kind kind)
{
    struct yaml_node *node = ARENA_NEW(arena, struct yaml_node, 1);
    struct yaml_node **tail = &parent->first;

    while (*tail) {
        tail = &(*tail)->next;
    }
    *node = (struct yaml_node){.kind = kind, .key = key};
    *tail = node;
    parent->count++;
    return node;
}

struct yaml_node *yaml_add_copy(struct arena *arena, struct yaml_node *parent,
                                const struct yaml_node *original)
{
    struct yaml_node *copy = yaml_add(arena, parent, NULL, YAML_NULL);

    *copy = *original;
    copy->count = 0;
    copy->first = NULL;
    copy->next = NULL;
    YAML_FOR_EACH(child, original) {
        yaml_add_copy(arena, copy, child);
    }
    return copy;
}

struct yaml_node *yaml_set_literal(struct arena *arena, struct yaml_node *map, const char *key,
                                   const char *text)
{
    struct yaml_node *member = yaml_member(map, key);

    if (!member) {
        member = yaml_add(arena, map, key, YAML_SCALAR);
    }
    member->kind = YAML_SCALAR;
    member->count = 0;
    member->first = NULL;
    member->text = text;
    member->quoted = false;
    return member;
}

/* Whether every YAML reader takes this for a string without quotes. */
static bool is_bare_string(const char *text)
{
    static const char *const keywords[] = {"true", "false", "yes", "no",  "on",
                                           "off",  "y",     "n",   "null"};

    for (size_t i = 0; i < sizeof keywords / sizeof *keywords; i++) {
        if (strcasecmp(text, keywords[i]) == 0) {
            return false;
        }
    }
    for (const char *at = text; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("/._-", *at) && (*at != ':' || !at[1])) {
            return false;
        }
    }
    return isalpha((unsigned char)*text) || *text == '/';
}

struct yaml_node *yaml_set_string(struct arena *arena, struct yaml_node *map, const char *key,
                                  const char *text)
{
    struct yaml_node *member = yaml_set_literal(arena, map, key, text);

    member->quoted = !is_bare_string(text);
    return member;
}

void yaml_remove(struct yaml_node *parent, const struct yaml_node *child)
{
    if (!child) {
        return;
    }
    struct yaml_node **link = &parent->first;
    while (*link != child) {
        link = &(*link)->next;
    }
    *link = child->next;
    parent->count--;
}

/* Reading. libyaml drops comments, so they are taken from the text, in step with the tree. */

struct comment_reader {
    struct arena *arena;
    struct span rest;
    unsigned line; /* of rest.start */
};

static struct span take_line(struct comment_reader *reader)
{
    struct span line = {reader->rest.start, 0};

    while (line.length < reader->rest.length && !strchr("\r\n", line.start[line.length])) {
        line.length++;
    }
    size_t left = reader->rest.length - line.length;
    bool is_crlf = left >= 2 && memcmp(line.start + line.length, "\r\n", 2) == 0;
    size_t taken = line.length + (left > 0) + is_crlf;

    reader->rest = (struct span){line.start + taken, reader->rest.length - taken};
    reader->line++;
    while (line.length > 0 && isblank((unsigned char)line.start[line.length - 1])) {
        line.length--;
    }
    return line;
}

/* Returns the place of the closing quote, or the line's length. */
static size_t skip_quoted(struct span line, size_t opening)
{
    char quote = line.start[opening];
    size_t i = opening + 1;

    while (i < line.length && line.start[i] != quote) {
        i += quote == '"' && line.start[i] == '\\' ? 2 : 1;
    }
    return i;
}

/* Empty if the line has none. A quotation mark is only a character once a plain scalar has begun.
 */
static struct span comment_in(struct span line)
{
    bool in_flow = false;
    bool in_plain = false;
    bool in_property = false; /* an anchor or a tag, which a blank ends */

    for (size_t i = 0; i < line.length; i++) {
        char here = line.start[i];
        bool after_blank = i == 0 || isblank((unsigned char)line.start[i - 1]);
        bool before_blank = i + 1 == line.length || isblank((unsigned char)line.start[i + 1]);

        if (here == '#' && after_blank) {
            return (struct span){line.start + i, line.length - i};
        }
        if (in_property || (!in_plain && strchr("&!", here))) {
            in_property = !before_blank;
        } else if (in_plain) {
            in_plain = !(here == ':' && before_blank) && !(in_flow && strchr(",]}", here));
        } else if (strchr("\"'", here)) {
            i = skip_quoted(line, i);
        } else {
            in_flow |= here == '[' || here == '{';
            in_plain = !strchr(" \t[]{},", here) &&
                       !(strchr("-?:", here) && (before_blank || !after_blank));
        }
    }
    return (struct span){0};
}

static const char *take_comments_before(struct comment_reader *reader, unsigned line_number)
{
    struct buffer comments = {0};

    while (reader->line < line_number && reader->rest.length > 0) {
        struct span line = take_line(reader);
        struct span comment = comment_in(line);

        if (comment.length > 0) {
            buffer_append(&comments, comment.start, comment.length);
        }
        if (comment.length > 0 || line.length == 0) {
            buffer_putc(&comments, '\n');
        }
    }
    const char *text = comments.length > 0 ? arena_strdup(reader->arena, comments.data) : NULL;
    buffer_free(&comments);
    return text;
}

static void take_comments(struct comment_reader *reader, struct yaml_node *node)
{
    if (node->line < reader->line) {
        return;
    }
    node->above = take_comments_before(reader, node->line);
    struct span comment = comment_in(take_line(reader));
    if (comment.length > 0) {
        node->beside = arena_strndup(reader->arena, comment.start, comment.length);
    }
}

static void attach_comments(struct comment_reader *reader, struct yaml_node *node)
{
    if (node->key || !node->first) {
        take_comments(reader, node);
    }
    YAML_FOR_EACH(child, node) {
        attach_comments(reader, child);
    }
}

static bool is_too_long_to_write(const char *key)
{
    struct buffer quoted = {0};

    buffer_put_json(&quoted, key);
    bool is_too_long = quoted.length >= MAX_WRITTEN_KEY_BYTES;
    buffer_free(&quoted);
    return is_too_long;
}

/* NULL if there is none. */
static const struct yaml_node *find_long_key(const struct yaml_node *node)
{
    const struct yaml_node *found = node->key && is_too_long_to_write(node->key) ? node : NULL;

    for (const struct yaml_node *child = node->first; child && !found; child = child->next) {
        found = find_long_key(child);
    }
    return found;
}

bool yaml_file_read(struct arena *arena, const char *name, struct span text, struct yaml_file *file,
                    struct error *error)
{
    struct comment_reader reader = {arena, text, 1};
    const struct yaml_node *documents = yaml_load(arena, name, text, error);

    if (!documents) {
        return false;
    }
    struct yaml_node *root = documents->first;
    if (!root) {
        return FAIL(error, "%s is empty", name);
    }
    if (root->next) {
        return FAIL(error, "%s:%u: expected one YAML document, found another", name,
                    root->next->line);
    }
    if (root->kind != YAML_MAP) {
        return FAIL(error, "%s:%u: expected a map", name, root->line);
    }
    const struct yaml_node *long_key = find_long_key(root);
    if (long_key) {
        return FAIL(error, "%s:%u: expected a key of under %d bytes, with its quotes and escapes",
                    name, long_key->line, MAX_WRITTEN_KEY_BYTES);
    }
    attach_comments(&reader, root);
    *file = (struct yaml_file){name, root, take_comments_before(&reader, UINT32_MAX)};
    return true;
}

/* Writing */

static void write_comments(struct buffer *output, const char *lines, int indent)
{
    while (lines && *lines) {
        int length = (int)strcspn(lines, "\n");

        buffer_printf(output, "%*s%.*s\n", length > 0 ? indent : 0, "", length, lines);
        lines += length + 1;
    }
}

static void write_scalar(struct buffer *output, const char *text, bool quoted)
{
    if (quoted || strchr(text, '\n')) {
        buffer_put_json(output, text);
    } else {
        buffer_puts(output, text);
    }
}

/* What follows a node's key or dash on its own line. */
static void write_value(struct buffer *output, const struct yaml_node *node)
{
    if (node->kind == YAML_SCALAR) {
        buffer_putc(output, ' ');
        write_scalar(output, node->text, node->quoted);
    } else if (node->kind == YAML_NULL) {
        buffer_puts(output, " null");
    } else if (!node->first) {
        buffer_puts(output, node->kind == YAML_MAP ? " {}" : " []");
    }
    if (node->beside) {
        buffer_printf(output, "  %s", node->beside);
    }
    buffer_putc(output, '\n');
}

/* A map in a list has no line of its own: its first member, which `opens` it, has the dash. */
static void write_node(struct buffer *output, const struct yaml_node *node, int indent, bool opens)
{
    bool lends_dash = !node->key && node->kind == YAML_MAP && node->first;
    int margin = opens ? indent - 2 : indent;

    write_comments(output, node->above, margin);
    if (node->key) {
        buffer_printf(output, "%*s%s", margin, "", opens ? "- " : "");
        write_scalar(output, node->key, !is_bare_string(node->key));
        buffer_putc(output, ':');
        write_value(output, node);
    } else if (!lends_dash) {
        buffer_printf(output, "%*s-", margin, "");
        write_value(output, node);
    }
    YAML_FOR_EACH(child, node) {
        write_node(output, child, indent + 2, lends_dash && child == node->first);
    }
}

void yaml_file_write(const struct yaml_file *file, struct buffer *output)
{
    if (!file->root->first) {
        write_comments(output, file->root->above, 0);
        buffer_puts(output, "{}\n");
    }
    YAML_FOR_EACH(member, file->root) {
        write_node(output, member, 0, false);
    }
    write_comments(output, file->below, 0);
}
