/* A kubeconfig's `exec` entry, as the command line and environment of a credential plugin. */
#include <string.h>
#include <unistd.h>

#include "base/json_writer.h"
#include "kubeconfig.h"

#define API_GROUP "client.authentication.k8s.io"

static const char *read_api_version(struct section exec)
{
    const char *version = section_required_text(exec, "apiVersion");

    if (version && strcmp(version, API_GROUP "/v1") != 0 &&
        strcmp(version, API_GROUP "/v1beta1") != 0) {
        section_fail(exec, "apiVersion", "expected " API_GROUP "/v1 or " API_GROUP "/v1beta1");
    }
    return version;
}

static bool read_interactive(struct section exec)
{
    const char *mode = section_text(exec, "interactiveMode");
    bool has_terminal = isatty(STDIN_FILENO) && isatty(STDERR_FILENO);

    if (!mode || strcmp(mode, "IfAvailable") == 0) {
        return has_terminal;
    }
    if (strcmp(mode, "Never") == 0) {
        return false;
    }
    if (strcmp(mode, "Always") != 0) {
        section_fail(exec, "interactiveMode", "expected Never, IfAvailable or Always");
    } else if (!has_terminal) {
        section_fail(exec, "interactiveMode", "the plugin needs a terminal, and there is none");
    }
    return true;
}

static const char **read_arguments(struct section exec)
{
    const char *command = section_required_text(exec, "command");
    const struct yaml_node *list = section_list(exec, "args");
    const char **arguments =
        ARENA_NEW(exec.reader->arena, const char *, (list ? list->count : 0) + 2);
    struct error refusal;
    size_t count = 0;

    if (!arguments || !command) {
        return NULL;
    }
    /* A bare name is looked up in $PATH. */
    arguments[count++] = strchr(command, '/') ? section_path(exec, "command") : command;
    if (arguments[0] && !kuberc_allows(arguments[0], &refusal)) {
        section_fail(exec, "command", "%s", refusal.text);
    }
    YAML_FOR_EACH(item, list) {
        arguments[count++] = section_item_text(exec, item);
    }
    return arguments;
}

static void put_authority(struct json_writer *json, struct secret authority)
{
    struct buffer pem = {0};
    struct error ignored; /* the file was read a moment ago */

    if (secret_read_pem(authority, &pem, &ignored) && pem.length > 0) {
        json_put_base64(json, "certificate-authority-data", buffer_span(&pem));
    }
    buffer_free(&pem);
}

/* A cluster may carry settings for its plugin, in an extension of this name. */
static void put_plugin_config(struct json_writer *json, struct section cluster)
{
    const struct yaml_node *extensions = section_list(cluster, "extensions");

    YAML_FOR_EACH(item, extensions) {
        const char *name = yaml_text(item, "name");
        const struct yaml_node *config = yaml_get(item, "extension");

        if (config && name && strcmp(name, API_GROUP "/exec") == 0) {
            char *text = cJSON_PrintUnformatted(yaml_to_json(cluster.reader->arena, config));

            json_put_encoded(json, "config", span_of(text ? text : "null"));
            cJSON_free(text);
            return;
        }
    }
}

static void put_cluster(struct json_writer *json, struct section cluster,
                        const struct access *access)
{
    json_begin_object(json, "cluster");
    json_put_string(json, "server", section_text(cluster, "server"));
    json_put_optional(json, "tls-server-name", section_text(cluster, "tls-server-name"));
    json_put_optional(json, "proxy-url", section_text(cluster, "proxy-url"));
    if (access->endpoint.skip_verify) {
        json_put_bool(json, "insecure-skip-tls-verify", true);
    }
    put_authority(json, access->authority);
    put_plugin_config(json, cluster);
    json_end_object(json);
}

static const char *exec_info(struct section exec, struct section cluster,
                             const struct access *access, const struct exec_plugin *plugin)
{
    struct buffer variable = {0};
    struct json_writer json = {.output = &variable};

    buffer_puts(&variable, "KUBERNETES_EXEC_INFO=");
    json_begin_object(&json, NULL);
    json_put_string(&json, "kind", "ExecCredential");
    json_put_optional(&json, "apiVersion", plugin->api_version);
    json_begin_object(&json, "spec");
    json_put_bool(&json, "interactive", plugin->interactive);
    if (section_flag(exec, "provideClusterInfo")) {
        put_cluster(&json, cluster, access);
    }
    json_end_object(&json);
    json_end_object(&json);
    const char *info = arena_strdup(exec.reader->arena, buffer_text(&variable));
    buffer_free(&variable);
    return info;
}

static const char **read_environment(struct section exec, const char *info)
{
    struct arena *arena = exec.reader->arena;
    const struct yaml_node *list = section_list(exec, "env");
    const char **environment = ARENA_NEW(arena, const char *, (list ? list->count : 0) + 2);
    size_t count = 0;

    if (!environment || !info) {
        return NULL;
    }
    YAML_FOR_EACH(node, list) {
        struct section item = section_item(exec, node);
        const char *name = section_required_text(item, "name");
        const char *value = section_text(item, "value");

        environment[count++] = arena_printf(arena, "%s=%s", name ? name : "", value ? value : "");
    }
    environment[count] = info;
    return environment;
}

const struct exec_plugin *kubeconfig_read_plugin(struct section exec, struct section cluster,
                                                 const struct access *access)
{
    struct exec_plugin *plugin = ARENA_NEW(exec.reader->arena, struct exec_plugin, 1);

    if (plugin) {
        plugin->api_version = read_api_version(exec);
        plugin->arguments = read_arguments(exec);
        plugin->install_hint = section_text(exec, "installHint");
        plugin->interactive = read_interactive(exec);
        plugin->environment = read_environment(exec, exec_info(exec, cluster, access, plugin));
    }
    return plugin;
}
