/* HTTP to the API server, one request at a time on a kept connection. For one thread. */
#ifndef SLICEWISE_KUBE_TRANSPORT_H
#define SLICEWISE_KUBE_TRANSPORT_H

#include "credentials.h"
#include "failure.h"
#include "kube/client.h"

enum {
    REQUEST_TIMEOUT_MS = 65 * 1000, /* the API server itself gives up after 60 s */
};

struct kube_client {
    const char *what; /* the server should be, for errors */
    struct access access;
    struct credential_cache cache;
    struct transport *_Atomic idle; /* kube_send's last, to spare the next a handshake; or NULL */
};

/* kube_client_open, with the service account's files in the given place. */
struct kube_client *kube_client_open_at(const char *kubeconfig, const char *context,
                                        const char *service_account_directory, struct error *error);

struct transport;

/* Closing takes NULL. */
struct transport *transport_open(struct kube_client *client, struct cancel cancel);
void transport_close(struct transport *transport);

/* Starts a request, in place of any still running. Clears `reply`, to which the steps append, and
 * which must last until the request ends or is abandoned. A failure shows at the next step. */
void transport_begin(struct transport *transport, const struct kube_request *request,
                     struct buffer *reply);

/* Sends and receives what it can, after waiting up to `wait_ms` for the chance. Returns whether
 * the request is still running. The caller may consume the reply between steps. */
bool transport_step(struct transport *transport, int wait_ms);

/* The status so far: 0 until the headers are in. */
int transport_status(const struct transport *transport);

/* Whether the headers are in, and announce a success that is not a web page. */
bool transport_accepted(const struct transport *transport);

/* Steps to the end. True if the whole of a 2xx reply arrived. */
bool transport_finish(struct transport *transport, struct failure *failure);

void transport_abandon(struct transport *transport);

/* Whether a request is worth repeating at once, or after failure->retry_after_ms. */
bool transport_should_retry(const struct failure *failure, int retries_so_far);

#endif
