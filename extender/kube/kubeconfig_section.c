/* Typed values from a kubeconfig. No error quotes a value, which might be a secret. */
#include <ctype.h>
#include <gnutls/gnutls.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "kubeconfig.h"

void section_fail(struct section section, const char *key, const char *format, ...)
{
    const struct yaml_node *member = key ? yaml_get(section.map, key) : NULL;
    const struct yaml_node *place = member ? member : section.map;
    struct error cause;
    va_list arguments;

    if (section.reader->failed) {
        return;
    }
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    section.reader->failed = true;
    error_set(section.reader->error, "%s:%u: %s%s%s", section.file, place ? place->line : 1,
              member ? key : "", member ? ": " : "", cause.text);
}

/* Compares letters and digits alone, in any case. */
static bool look_alike(const char *left, const char *right)
{
    for (;; left++, right++) {
        left += strspn(left, "-_ ");
        right += strspn(right, "-_ ");
        if (!*left || tolower((unsigned char)*left) != tolower((unsigned char)*right)) {
            return !*left && !*right;
        }
    }
}

/* Unknown keys pass, as newer clients add some. But to pass over "token-file" would end in a
 * puzzling 401. */
static void reject_misspelling(struct section section, const char *key)
{
    YAML_FOR_EACH(member, section.map) {
        if (strcmp(member->key, key) != 0 && look_alike(member->key, key)) {
            section_fail(section, member->key, "the key is spelled %s", key);
        }
    }
}

static const struct yaml_node *member_of_kind(struct section section, const char *key,
                                              enum yaml_kind kind, const char *expected)
{
    const struct yaml_node *member = yaml_get(section.map, key);

    if (!member) {
        reject_misspelling(section, key);
    } else if (member->kind != kind) {
        section_fail(section, key, "expected %s", expected);
        return NULL;
    }
    return member;
}

const struct yaml_node *section_list(struct section section, const char *key)
{
    return member_of_kind(section, key, YAML_LIST, "a list");
}

struct section section_map(struct section section, const char *key)
{
    section.map = member_of_kind(section, key, YAML_MAP, "a map");
    return section;
}

struct section section_item(struct section section, const struct yaml_node *item)
{
    section.map = item;
    if (item->kind != YAML_MAP) {
        section_fail(section, NULL, "expected a map");
        section.map = NULL;
    }
    return section;
}

const char *section_item_text(struct section section, const struct yaml_node *item)
{
    if (!item->text) {
        section.map = item;
        section_fail(section, NULL, "expected text");
    }
    return item->text ? item->text : "";
}

const char *section_text(struct section section, const char *key)
{
    const struct yaml_node *member = member_of_kind(section, key, YAML_SCALAR, "text");

    return member && *member->text ? member->text : NULL;
}

const char *section_required_text(struct section section, const char *key)
{
    const char *text = section_text(section, key);

    if (!text) {
        section_fail(section, NULL, "%s is missing", key);
    }
    return text;
}

bool section_flag(struct section section, const char *key)
{
    const struct yaml_node *member = member_of_kind(section, key, YAML_SCALAR, "true or false");
    bool value = false;

    if (member && !yaml_to_bool(member, &value)) {
        section_fail(section, key, "expected true or false");
    }
    return value;
}

const char *section_path(struct section section, const char *key)
{
    const char *path = section_text(section, key);
    const char *slash = strrchr(section.file, '/');

    if (!path || *path == '/') {
        return path;
    }
    struct span folder = span_of(".");
    if (slash) {
        folder = (struct span){section.file, (size_t)(slash - section.file)};
    }
    return arena_printf(section.reader->arena, "%.*s/%s", (int)folder.length, folder.start, path);
}

static const char *section_base64(struct section section, const char *key)
{
    const char *text = section_text(section, key);
    gnutls_datum_t decoded = {0};

    if (!text) {
        return NULL;
    }
    gnutls_datum_t encoded = {(unsigned char *)text, (unsigned)strlen(text)};
    if (gnutls_base64_decode2(&encoded, &decoded) < 0 || !decoded.data) {
        section_fail(section, key, "expected a PEM file encoded in base64");
        return NULL;
    }
    text = arena_strndup(section.reader->arena, (const char *)decoded.data, decoded.size);
    gnutls_free(decoded.data);
    return text;
}

/* Such a "path" must not reach an error message. The second mark is the first, in base64. */
static bool is_contents(const char *path)
{
    return strstr(path, "-----BEGIN") || strstr(path, "LS0tLS1CRUdJT");
}

struct secret section_pem(struct section section, const char *key, const char *data_key)
{
    struct secret secret = {.path = section_path(section, key)};
    struct buffer value = {0};
    struct error cause;

    secret.text = section_base64(section, data_key);
    if (secret.path && secret.text) {
        section_fail(section, key, "%s is set too: keep one of them", data_key);
    } else if (secret.path && is_contents(section_text(section, key))) {
        section_fail(section, key, "expected a path; contents go in %s, in base64", data_key);
    } else if (!secret_read_pem(secret, &value, &cause)) {
        section_fail(section, secret.path ? key : data_key, "%s", cause.text);
    }
    buffer_free(&value);
    return secret;
}
