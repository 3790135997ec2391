/* From kubeconfig files to one context's cluster and user. Like kubectl, it checks only those. */
#include "kubeconfig.h"

#include <string.h>

#include "base/file.h"

enum {
    FILE_LIMIT_BYTES = 16 * 1024 * 1024, /* some thousands of clusters with their keys */
    TREE_LIMIT_BYTES = 8 * FILE_LIMIT_BYTES,
};

struct files {
    struct section *roots; /* the first file to define a name wins */
    size_t count;
};

static struct section load_file(struct kubeconfig_reader *reader, const char *path)
{
    struct section root = {.reader = reader, .file = path};
    struct buffer text = {.limit = FILE_LIMIT_BYTES};
    const struct yaml_node *documents = NULL;

    if (file_read_text(path, &text, reader->error)) {
        documents = yaml_load(reader->arena, path, buffer_span(&text), reader->error);
    }
    buffer_free(&text);
    reader->failed = !documents;
    if (!documents || !documents->first) {
        return root;
    }
    if (documents->first->next) {
        root.map = documents->first->next;
        section_fail(root, NULL, "a second document: list several files in $KUBECONFIG instead");
    }
    root = section_item(root, documents->first);
    const char *kind = section_text(root, "kind");
    if (kind && strcmp(kind, "Config") != 0) {
        section_fail(root, "kind", "expected Config: this is not a kubeconfig");
    }
    return root;
}

/* Finds the item with this name in one of a file's lists. */
static struct section find_item(struct section root, const char *list_key, const char *name)
{
    const struct yaml_node *list = section_list(root, list_key);
    struct section found = {.reader = root.reader, .file = root.file};

    YAML_FOR_EACH(node, list) {
        struct section item = section_item(root, node);
        const char *item_name = section_text(item, "name");

        if (!item_name || strcmp(item_name, name) != 0) {
            continue;
        }
        if (found.map) {
            section_fail(item, "name", "\"%s\" is already among the %s, on line %u", name, list_key,
                         found.map->line);
        }
        found = item;
    }
    return found;
}

static struct section find_merged_item(struct files files, const char *list_key, const char *name)
{
    struct section item = find_item(files.roots[0], list_key, name);

    for (size_t i = 1; !item.map && i < files.count; i++) {
        item = find_item(files.roots[i], list_key, name);
    }
    return item;
}

static void fail_not_found(struct files files, struct section referrer, const char *key,
                           const char *list_key, const char *name)
{
    struct buffer known = {0};

    for (size_t i = 0; i < files.count; i++) {
        const struct yaml_node *list = section_list(files.roots[i], list_key);
        YAML_FOR_EACH(item, list) {
            const char *item_name = yaml_text(item, "name");
            if (item_name) {
                buffer_printf(&known, "%s%s", known.length ? ", " : "", item_name);
            }
        }
    }
    section_fail(referrer, key, "\"%s\" is not among the %s (%s)", name, list_key,
                 known.length ? buffer_text(&known) : "there are none");
    buffer_free(&known);
}

/* An item holds its settings under `key`. They are easily indented one level too little. */
static struct section settings_of(struct section item, const char *key)
{
    struct section settings = section_map(item, key);

    YAML_FOR_EACH(member, item.map) {
        if (!settings.map && strcmp(member->key, "name") != 0 && strcmp(member->key, key) != 0) {
            section_fail(item, member->key, "belongs under \"%s:\"", key);
        }
    }
    return settings.map ? settings : item;
}

/* Follows a context's reference to a "cluster" or a "user". */
static struct section follow(struct files files, struct section context, const char *key,
                             const char *list_key)
{
    const char *name = section_text(context, key);

    if (!name) {
        return (struct section){.reader = context.reader, .file = context.file};
    }
    struct section item = find_merged_item(files, list_key, name);
    if (!item.map) {
        fail_not_found(files, context, key, list_key, name);
    }
    return settings_of(item, key);
}

static struct section select_context(struct files files, const char *name)
{
    struct section referrer = files.roots[0];
    const char *key = name ? NULL : "current-context";

    for (size_t i = 0; !name && i < files.count; i++) {
        referrer = files.roots[i];
        name = section_text(referrer, key);
    }
    if (!name) {
        section_fail(files.roots[0], NULL, "current-context is not set: set it, or pass --context");
        return referrer;
    }
    struct section item = find_merged_item(files, "contexts", name);
    if (!item.map) {
        fail_not_found(files, referrer, key, "contexts", name);
    }
    return settings_of(item, "context");
}

static void read_cluster(struct section cluster, struct access *access)
{
    struct endpoint *endpoint = &access->endpoint;
    const char *server = section_required_text(cluster, "server");
    const char *tls_name = section_text(cluster, "tls-server-name");
    const char *proxy = section_text(cluster, "proxy-url");
    struct error cause;

    if (server && !endpoint_set_server(endpoint, &access->arena, server, tls_name, &cause)) {
        section_fail(cluster, "server", "%s", cause.text);
    }
    if (proxy && !endpoint_set_proxy(endpoint, proxy, &cause)) {
        section_fail(cluster, "proxy-url", "%s", cause.text);
    }
    access->authority = section_pem(cluster, "certificate-authority", "certificate-authority-data");
    endpoint->skip_verify = section_flag(cluster, "insecure-skip-tls-verify");
    if (endpoint->skip_verify && secret_is_set(access->authority)) {
        section_fail(cluster, "insecure-skip-tls-verify",
                     "a certificate authority is set too: keep one of them");
    }
}

static struct secret read_token(struct section user)
{
    struct secret token = {.path = section_path(user, "tokenFile")};
    struct buffer value = {0};
    struct error cause;

    token.text = token.path ? NULL : section_text(user, "token");
    if (!secret_read_token(token, &value, &cause)) {
        section_fail(user, token.path ? "tokenFile" : "token", "%s", cause.text);
    }
    buffer_free(&value);
    return token;
}

static const char *header(struct section user, const char *key, const char *name, const char *value)
{
    const char *line = arena_printf(user.reader->arena, "%s: %s", name, value);

    if (line && strpbrk(line, "\r\n")) {
        section_fail(user, key, "expected one line");
    }
    return line;
}

static const char **read_impersonation(struct section user)
{
    const char *name = section_text(user, "as");
    const char *uid = section_text(user, "as-uid");
    const struct yaml_node *groups = section_list(user, "as-groups");
    struct section extra = section_map(user, "as-user-extra");
    size_t count = 0;

    if (extra.map && extra.map->count > 0) {
        section_fail(user, "as-user-extra", "not supported");
    }
    const size_t name_uid_and_end = 3;
    const char **headers = ARENA_NEW(user.reader->arena, const char *,
                                     name_uid_and_end + (groups ? groups->count : 0));
    if (!headers) {
        return NULL;
    }
    if (name) {
        headers[count++] = header(user, "as", "Impersonate-User", name);
    }
    if (uid) {
        headers[count++] = header(user, "as-uid", "Impersonate-Uid", uid);
    }
    YAML_FOR_EACH(group, groups) {
        const char *text = section_item_text(user, group);
        headers[count++] = header(user, "as-groups", "Impersonate-Group", text);
    }
    return headers;
}

static void read_user(struct section user, struct section cluster, struct access *access)
{
    access->impersonation = read_impersonation(user);
    access->token = read_token(user);
    access->certificate = section_pem(user, "client-certificate", "client-certificate-data");
    access->key = section_pem(user, "client-key", "client-key-data");
    if (secret_is_set(access->certificate) != secret_is_set(access->key)) {
        section_fail(user, NULL, "client-certificate and client-key must be given together");
    }
    /* As in kubectl, a token or a certificate takes the place of a plugin. */
    if (secret_is_set(access->token) || secret_is_set(access->certificate)) {
        return;
    }
    struct section exec = section_map(user, "exec");
    if (exec.map) {
        access->plugin = kubeconfig_read_plugin(exec, cluster, access);
    } else if (section_map(user, "auth-provider").map) {
        section_fail(user, "auth-provider",
                     "not supported: use an exec plugin, such as gke-gcloud-auth-plugin or "
                     "kubelogin");
    } else if (section_text(user, "username")) {
        section_fail(user, "username",
                     "passwords are not supported: use a token, a certificate or an exec plugin");
    }
}

bool access_from_kubeconfigs(struct access *access, const char *const *paths, size_t count,
                             const char *context, struct error *error)
{
    struct kubeconfig_reader reader = {.arena = &access->arena, .error = error};
    struct files files = {ARENA_NEW(&access->arena, struct section, count), count};

    access->arena.limit = TREE_LIMIT_BYTES;
    for (size_t i = 0; i < count; i++) {
        files.roots[i] = load_file(&reader, paths[i]);
        if (reader.failed) {
            return false;
        }
    }
    struct section chosen = select_context(files, context);
    const char *namespace = section_text(chosen, "namespace");
    access->namespace = namespace ? namespace : "default";

    section_required_text(chosen, "cluster");
    struct section cluster = follow(files, chosen, "cluster", "clusters");
    struct section user = follow(files, chosen, "user", "users");
    read_cluster(cluster, access);
    /* As in kubectl, credentials never travel over plain HTTP. */
    if (access->endpoint.uses_tls) {
        read_user(user, cluster, access);
    }
    /* Any other error may be a mere consequence of this one. */
    if (access->arena.exhausted) {
        return FAIL(error, "%s: needs more memory than is allowed (%d bytes)", chosen.file,
                    TREE_LIMIT_BYTES);
    }
    return !reader.failed;
}
