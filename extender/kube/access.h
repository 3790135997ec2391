/* How to reach one API server: what a kubeconfig or a service account says. Constant once loaded.
 */
#ifndef SLICEWISE_KUBE_ACCESS_H
#define SLICEWISE_KUBE_ACCESS_H

#include "base/buffer.h"
#include "base/error.h"
#include "policy/model/arena.h"

enum {
    SECRET_LIMIT_BYTES = 4 * 1024 * 1024, /* the system's whole CA bundle is 200 KB */
};

/* A token, key or certificate: given as text, or in a file that may change, or absent. */
struct secret {
    const char *text;
    const char *path;
};

struct endpoint {
    const char *server;   /* as people know it */
    const char *base_url; /* with no final slash; its host is the name on the certificate */
    bool uses_tls;

    /* With a tls-server-name: where to connect instead, in curl's syntax, and the Host header. */
    const char *connect_to;
    const char *host;

    const char *proxy_url; /* "" for none; NULL to follow HTTPS_PROXY and NO_PROXY */
    bool skip_verify;
};

struct exec_plugin {
    const char *api_version;
    const char **arguments;   /* the command comes first; ends with NULL */
    const char **environment; /* NAME=value, on top of our own; ends with NULL */
    const char *install_hint;
    bool interactive; /* it gets the terminal */
};

struct access {
    struct arena arena; /* owns all the rest */
    struct endpoint endpoint;
    const char *namespace;
    struct secret authority; /* absent for the system's CAs */
    struct secret token;
    struct secret certificate;
    struct secret key;
    const struct exec_plugin *plugin;
    const char **impersonation; /* header lines, ending with NULL; or NULL */
};

/* Each fills in a zeroed `access`, whose arena the caller frees whatever the result. */

/* Tries the sources in the order that kube_client_open gives. */
bool access_discover(struct access *access, const char *kubeconfig, const char *context,
                     const char *service_account_directory, struct error *error);

/* Merges the files as kubectl does. `context` is NULL for the current one. */
bool access_from_kubeconfigs(struct access *access, const char *const *paths, size_t count,
                             const char *context, struct error *error);

/* `tls_name` may be NULL. Errors quote neither URL, which may hold a password. */
bool endpoint_set_server(struct endpoint *endpoint, struct arena *arena, const char *server,
                         const char *tls_name, struct error *error);
bool endpoint_set_proxy(struct endpoint *endpoint, const char *url, struct error *error);

static inline bool secret_is_set(struct secret secret)
{
    return secret.text || secret.path;
}

/* Both replace `value` with the secret as it is now, which is empty if it is absent. */
bool secret_read_pem(struct secret secret, struct buffer *value, struct error *error);
bool secret_read_token(struct secret secret, struct buffer *value, struct error *error);

#endif
