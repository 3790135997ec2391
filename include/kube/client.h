/* Where the API server is, who we are to it, and one-off requests. */
#ifndef SLICEWISE_KUBE_CLIENT_H
#define SLICEWISE_KUBE_CLIENT_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "base/error.h"
#include "policy/model/objects.h"

/* Thread-safe. Rotated tokens, CAs and client certificates are picked up as it runs. */
struct kube_client;

/* Uses `kubeconfig` if not NULL, else $KUBECONFIG, else the in-cluster service account, else
 * ~/.kube/config. `context` may be NULL. Does not touch the network. Call before starting threads.
 */
struct kube_client *kube_client_open(const char *kubeconfig, const char *context,
                                     struct error *error);

/* For another JSON API, such as "a Prometheus API". Either file may be "". */
struct kube_client *kube_client_open_url(const char *what, const char *url, const char *token_file,
                                         const char *ca_file, struct error *error);
void kube_client_close(struct kube_client *client);

const char *kube_client_server(const struct kube_client *client);

/* The context's or service account's namespace, else "default". */
const char *kube_client_namespace(const struct kube_client *client);

struct kube_request {
    const char *method;       /* NULL for GET */
    const char *path;         /* with its query, already escaped */
    const char *content_type; /* with a body */
    const char *body;
    int64_t timeout_ms;   /* 0 for the default */
    struct names headers; /* further lines, whose values are kept out of errors */

    /* Optional: is shown a successful reply as it grows, may shorten it, and returns false to end
     * the request. */
    bool (*consume)(void *context, struct buffer *reply);
    void *context;

    const atomic_bool *is_cancelled; /* optional: another thread may end the request */
};

/* Returns the HTTP status, or 0 if there was no usable reply. `error` is set unless the status is
 * 2xx. Within the time-out, it tries again after a 401 and when the server sends Retry-After. */
int kube_send(struct kube_client *client, const struct kube_request *request, struct buffer *reply,
              struct error *error);

/* Adds another program's words to an error: on one line, less what looks like a token or key. */
void error_quote(struct error *error, const char *words);

/* For the words of a reply that succeeded: blanks out the client's token and the headers' values.
 */
void kube_hide_secrets(struct kube_client *client, const struct names *headers,
                       struct buffer *text);

/* Appends `text`, percent-encoded for a path segment or a query value. */
void kube_url_escape(struct buffer *url, const char *text);

/* Appends the path of a Job, or of a kind in the group apps. */
void kube_put_controller_path(struct buffer *path, const char *kind, const char *namespace_name,
                              const char *name);

#endif
