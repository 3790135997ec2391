/* Which credential plugins the user lets kubectl run. A kubeconfig can name any program. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/yaml.h"
#include "kubeconfig.h"
#include "policy/model/objects.h"

/* NULL if there is none to obey. */
static const char *find_kuberc(struct arena *arena)
{
    const char *named = getenv("KUBERC");
    const char *home = getenv("HOME");

    if (same_text(named, "off") || same_text(getenv("KUBECTL_KUBERC"), "false")) {
        return NULL;
    }
    if (named && *named) {
        return named;
    }
    const char *usual = home ? arena_printf(arena, "%s/.kube/kuberc", home) : NULL;

    return usual && access(usual, F_OK) == 0 ? usual : NULL;
}

/* The program that a command would run, or NULL. Takes NULL. */
static const char *look_up(struct arena *arena, const char *command)
{
    if (!command || strchr(command, '/')) {
        return command;
    }
    char *rest = arena_strdup(arena, getenv("PATH") ? getenv("PATH") : "");

    while (rest) {
        const char *path = arena_printf(arena, "%s/%s", strsep(&rest, ":"), command);

        if (access(path, X_OK) == 0) {
            return path;
        }
    }
    return NULL;
}

static bool is_listed(struct arena *arena, const struct yaml_node *list, const char *command)
{
    const char *program = look_up(arena, command);

    YAML_FOR_EACH(entry, list) {
        const char *listed = yaml_text(entry, yaml_get(entry, "command") ? "command" : "name");

        if (same_text(listed, command) || (program && same_text(look_up(arena, listed), program))) {
            return true;
        }
    }
    return false;
}

static bool check_policy(struct arena *arena, const char *path, const struct yaml_node *preference,
                         const char *command, struct error *error)
{
    const struct yaml_node *list = yaml_get(preference, "credentialPluginAllowlist");
    const char *policy = yaml_text(preference, "credentialPluginPolicy");

    if (same_text(policy, "AllowAll") || ((!policy || !*policy) && !list) ||
        (same_text(policy, "Allowlist") && is_listed(arena, list, command))) {
        return true;
    }
    return FAIL(error, "%s does not allow the plugin %s: its credentialPluginPolicy is %s", path,
                command, policy ? policy : "not set, beside an allowlist");
}

bool kuberc_allows(const char *command, struct error *error)
{
    struct arena arena = {0};
    struct buffer text = {.limit = SECRET_LIMIT_BYTES};
    const char *path = find_kuberc(&arena);
    const struct yaml_node *documents = path && file_read_text(path, &text, error)
                                            ? yaml_load(&arena, path, buffer_span(&text), error)
                                            : NULL;
    bool allows = !path || documents;

    YAML_FOR_EACH(preference, documents) {
        allows = allows && check_policy(&arena, path, preference, command, error);
    }
    buffer_free(&text);
    arena_free(&arena);
    return allows;
}
