#include "config.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/embed.h"
#include "base/file.h"
#include "policy/model/memory.h"
#include "reader.h"

/* The documented file is the one source of the defaults. */
EMBED(default_config_text, "config/slicewise.yaml");

struct counted_config {
    struct config config; /* first, so that a pointer to it is one to the whole */
    atomic_uint references;
    struct arena arena;
    const struct config *base; /* retained, if this one borrows from another */
};

static void add_problem(struct buffer *problems, const char *text)
{
    buffer_put_printable(problems, text);
    buffer_putc(problems, '\n');
}

static bool read_over(struct counted_config *counted, const char *name, struct span text,
                      struct buffer *problems)
{
    struct reader reader = {.arena = &counted->arena, .name = name, .problems = problems};
    struct error error;
    const struct yaml_node *documents = yaml_load(&counted->arena, name, text, &error);

    if (!documents) {
        add_problem(problems, error.text);
        return false;
    }
    const struct yaml_node *root = documents->first;
    if (!yaml_get(root, "apiVersion")) {
        reader_report(&reader, root ? root->line : 1, "expected apiVersion: " CONFIG_API_VERSION);
    }
    if (root) {
        config_schema.read(&reader, root, &config_schema, &counted->config);
    }
    if (root && root->next) {
        reader_report(&reader, root->next->line, "expected one YAML document, found another");
    }
    return reader.problem_count == 0;
}

const struct config *config_parse(const char *name, struct span text, struct buffer *problems)
{
    struct counted_config *counted = NEW(struct counted_config, 1);

    atomic_init(&counted->references, 1);
    if (!read_over(counted, "defaults", span_of(default_config_text), problems) ||
        !read_over(counted, name, text, problems)) {
        config_release(&counted->config);
        return NULL;
    }
    return &counted->config;
}

const struct config *config_load(const char *path, struct buffer *problems)
{
    struct buffer text = {.limit = CONFIG_FILE_LIMIT};
    struct error error;
    const struct config *config = NULL;

    if (!path) {
        return config_parse("defaults", span_of("apiVersion: " CONFIG_API_VERSION), problems);
    }
    if (file_read_text(path, &text, &error)) {
        config = config_parse(path, buffer_span(&text), problems);
    } else {
        add_problem(problems, error.text);
    }
    buffer_free(&text);
    return config;
}

const struct config *config_right_sizing_all(const struct config *base)
{
    const struct pod_rules *rules = &base->settings.pod_rules;
    struct counted_config *counted = NEW(struct counted_config, 1);
    struct pod_rule *items = ARENA_NEW(&counted->arena, struct pod_rule, rules->count + 1);

    for (size_t i = 0; i < rules->count; i++) {
        items[i] = rules->items[i];
    }
    items[rules->count].defaults.right_size = TRISTATE_TRUE;
    atomic_init(&counted->references, 1);
    counted->base = config_retain(base);
    counted->config = *base;
    counted->config.admission.right_size = true;
    counted->config.settings.pod_rules = (struct pod_rules){items, rules->count + 1};
    return &counted->config;
}

const struct config *config_retain(const struct config *config)
{
    ((struct counted_config *)config)->references++;
    return config;
}

void config_release(const struct config *config)
{
    struct counted_config *counted = (struct counted_config *)config;

    if (counted && --counted->references == 0) {
        config_release(counted->base);
        arena_free(&counted->arena);
        free(counted);
    }
}

const char *config_restart_key(const struct config *before, const struct config *after)
{
    if (!same_text(before->plugin_namespace, after->plugin_namespace)) {
        return "devicePlugin.namespace";
    }
    if (!same_text(before->plugin_config_map, after->plugin_config_map)) {
        return "devicePlugin.configMap";
    }
    if (before->limits.object_bytes != after->limits.object_bytes) {
        return "limits.objectBytes";
    }
    if (before->limits.connections != after->limits.connections) {
        return "limits.connections";
    }
    return before->timeouts.idle_ms != after->timeouts.idle_ms ? "timeouts.idle" : NULL;
}
