/* Finds the cluster: a named kubeconfig, $KUBECONFIG, the service account or ~/.kube/config. */
#include "access.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value && *value ? value : NULL;
}

/* A file that we may not look at counts, so that reading it gives the right error. */
static bool exists(const char *path)
{
    return access(path, F_OK) == 0 || errno != ENOENT;
}

/* Like kubectl, passes over the files that do not exist. */
static bool from_path_list(struct access *access, const char *list, const char *context,
                           struct error *error)
{
    char *rest = arena_strdup(&access->arena, list);
    const char **paths = ARENA_NEW(&access->arena, const char *, strlen(list));
    size_t count = 0;

    while (rest) {
        const char *path = strsep(&rest, ":");
        if (*path && exists(path)) {
            paths[count++] = path;
        }
    }
    if (count == 0) {
        return FAIL(error, "$KUBECONFIG names no file that exists: %s%s", list,
                    strpbrk(list, ";,") ? " (separate files with :)" : file_path_hint(list));
    }
    return access_from_kubeconfigs(access, paths, count, context, error);
}

static const char *service_account_namespace(struct arena *arena, const char *directory)
{
    struct secret file = {.path = arena_printf(arena, "%s/namespace", directory)};
    struct buffer name = {0};
    struct error ignored;
    bool found = secret_read_token(file, &name, &ignored);
    const char *namespace = found ? arena_strdup(arena, buffer_text(&name)) : "default";

    buffer_free(&name);
    return namespace;
}

static bool from_service_account(struct access *access, const char *directory, const char *host,
                                 const char *port, struct error *error)
{
    struct arena *arena = &access->arena;
    bool is_ipv6 = strchr(host, ':') && *host != '[';
    const char *server =
        arena_printf(arena, is_ipv6 ? "https://[%s]:%s" : "https://%s:%s", host, port);

    access->token.path = arena_printf(arena, "%s/token", directory);
    access->authority.path = arena_printf(arena, "%s/ca.crt", directory);
    access->namespace = service_account_namespace(arena, directory);
    /* A proxy injected into every pod is meant for traffic that leaves the cluster. */
    access->endpoint.proxy_url = "";
    return endpoint_set_server(&access->endpoint, arena, server, NULL, error) ||
           FAIL(error, "$KUBERNETES_SERVICE_HOST and $KUBERNETES_SERVICE_PORT: %s", error->text);
}

bool access_discover(struct access *access, const char *kubeconfig, const char *context,
                     const char *service_account_directory, struct error *error)
{
    const char *path_list = variable("KUBECONFIG");
    const char *host = variable("KUBERNETES_SERVICE_HOST");
    const char *port = variable("KUBERNETES_SERVICE_PORT");
    const char *home = variable("HOME");
    const char *token = arena_printf(&access->arena, "%s/token", service_account_directory);
    const char *usual = arena_printf(&access->arena, "%s/.kube/config", home ? home : "~");
    bool in_pod = host && port && !context; /* only a kubeconfig has contexts */

    if (kubeconfig) {
        return access_from_kubeconfigs(access, &kubeconfig, 1, context, error);
    }
    if (path_list) {
        return from_path_list(access, path_list, context, error);
    }
    if (in_pod && exists(token)) {
        return from_service_account(access, service_account_directory, host, port, error);
    }
    if (home && exists(usual)) {
        return access_from_kubeconfigs(access, &usual, 1, context, error);
    }
    if (in_pod) {
        return FAIL(error,
                    "found no cluster: %s is missing; set automountServiceAccountToken: true on "
                    "the pod, or pass --kubeconfig",
                    token);
    }
    return FAIL(error, "found no cluster: pass --kubeconfig, set $KUBECONFIG or create %s", usual);
}
