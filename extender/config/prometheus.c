/* The values that say how to reach Prometheus. No message quotes one. */
#include <ctype.h>

#include "config.h"
#include "reader.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

static bool names_service(const char *text)
{
    const size_t namespace_length = strspn(text, LETTERS DIGITS "-");
    const char *service = text + namespace_length + 1;

    return namespace_length > 0 && text[namespace_length] == '/' &&
           isalnum((unsigned char)*service) &&
           service[strspn(service, LETTERS DIGITS "-_:/")] == '\0';
}

const char *prometheus_url_problem(const char *url)
{
    if (text_starts_with(url, SERVICE_SCHEME)) {
        return names_service(url + strlen(SERVICE_SCHEME)) ? NULL
                                                           : "expected " SERVICE_SCHEME
                                                             "NAMESPACE/NAME:PORT";
    }
    if (!text_starts_with(url, "http://") && !text_starts_with(url, "https://")) {
        return "expected a URL that begins with http://, https:// or " SERVICE_SCHEME;
    }
    return strpbrk(url, "@?# \t\r\n")
               ? "expected a URL without a user, a query or spaces; give credentials in a token "
                 "file or a header"
               : NULL;
}

const char *http_header_problem(const char *line)
{
    const size_t name_length = strspn(line, LETTERS DIGITS "-_");

    if (name_length == 0 || line[name_length] != ':') {
        return "expected a header such as X-Scope-OrgID: team-a";
    }
    const char *value = line + name_length + 1;

    for (const char *at = value; *at; at++) {
        if (!isprint((unsigned char)*at)) {
            return "expected a header's value on one line, in ASCII";
        }
    }
    return value[strspn(value, " ")] ? NULL : "expected a value for the header";
}

void read_prometheus_url(struct reader *reader, const struct yaml_node *node,
                         const struct field *field, void *target)
{
    const char *url = "";

    read_text(reader, node, field, (void *)&url);
    const char *problem = *url ? prometheus_url_problem(url) : NULL;

    if (problem) {
        reader_report(reader, node->line, "%s", problem);
    } else {
        *(const char **)target = url;
    }
}

static bool is_map(struct reader *reader, const struct yaml_node *node, const char *example)
{
    if (node->kind != YAML_MAP && node->kind != YAML_NULL) {
        reader_report(reader, node->line, "expected a map, as in %s", example);
    }
    return node->kind == YAML_MAP;
}

void read_headers(struct reader *reader, const struct yaml_node *node, const struct field *field,
                  void *target)
{
    struct names headers = {.items = ARENA_NEW(reader->arena, const char *, node->count)};

    (void)field;
    if (!is_map(reader, node, "{X-Scope-OrgID: team-a}")) {
        return;
    }
    YAML_FOR_EACH(header, node) {
        const char *line = arena_printf(reader->arena, "%s: %s", header->key,
                                        header->kind == YAML_SCALAR ? header->text : "");

        if (http_header_problem(line)) {
            reader_report(reader, header->line, "%s", http_header_problem(line));
        }
        headers.items[headers.count++] = line;
    }
    *(struct names *)target = headers;
}

void read_series_labels(struct reader *reader, const struct yaml_node *node,
                        const struct field *field, void *target)
{
    struct labels labels = {.items = ARENA_NEW(reader->arena, struct label, node->count)};

    (void)field;
    if (!is_map(reader, node, "{cluster: prod}")) {
        return;
    }
    YAML_FOR_EACH(label, node) {
        const char *key = label->key;

        if (!*key || isdigit((unsigned char)*key) || key[strspn(key, LETTERS DIGITS "_")] ||
            label->kind != YAML_SCALAR) {
            reader_report(reader, label->line,
                          "expected a Prometheus label with one value, as in cluster: prod");
        } else {
            labels.items[labels.count++] = (struct label){key, label->text};
        }
    }
    labels_sort(&labels);
    *(struct labels *)target = labels;
}
