#include "kube/client.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/libcurl.h"
#include "policy/model/memory.h"
#include "transport.h"

static struct kube_client *client_new(const char *what, struct error *error)
{
    if (!libcurl_start(error)) {
        return NULL;
    }
    struct kube_client *client = NEW(struct kube_client, 1);

    client->what = what;
    credential_cache_init(&client->cache);
    return client;
}

struct kube_client *kube_client_open_at(const char *kubeconfig, const char *context,
                                        const char *service_account_directory, struct error *error)
{
    struct kube_client *client = client_new("an API server", error);

    if (client &&
        !access_discover(&client->access, kubeconfig, context, service_account_directory, error)) {
        kube_client_close(client);
        return NULL;
    }
    return client;
}

struct kube_client *kube_client_open_url(const char *what, const char *url, const char *token_file,
                                         const char *ca_file, struct error *error)
{
    struct kube_client *client = client_new(what, error);

    if (!client) {
        return NULL;
    }
    struct access *access = &client->access;

    access->token.path = *token_file ? arena_strdup(&access->arena, token_file) : NULL;
    access->authority.path = *ca_file ? arena_strdup(&access->arena, ca_file) : NULL;
    if (!endpoint_set_server(&access->endpoint, &access->arena, url, NULL, error)) {
        kube_client_close(client);
        return NULL;
    }
    return client;
}

struct kube_client *kube_client_open(const char *kubeconfig, const char *context,
                                     struct error *error)
{
    return kube_client_open_at(kubeconfig, context, "/var/run/secrets/kubernetes.io/serviceaccount",
                               error);
}

void kube_client_close(struct kube_client *client)
{
    if (!client) {
        return;
    }
    transport_close(client->idle);
    credential_cache_destroy(&client->cache);
    arena_free(&client->access.arena);
    free(client);
    curl_global_cleanup();
}

const char *kube_client_server(const struct kube_client *client)
{
    return client->access.endpoint.server;
}

const char *kube_client_namespace(const struct kube_client *client)
{
    return client->access.namespace;
}

/* Returns false if the request is cancelled meanwhile. */
static bool wait_to_retry(const struct kube_request *request, int64_t wait_ms)
{
    const int64_t step_ms = 100;

    for (; wait_ms > 0; wait_ms -= step_ms) {
        if (request->is_cancelled && *request->is_cancelled) {
            return false;
        }
        cancel_sleep(CANCEL_NEVER, wait_ms < step_ms ? wait_ms : step_ms);
    }
    return true;
}

/* The time-out covers all the attempts together. */
static bool send_with_retries(struct transport *transport, struct kube_request request,
                              struct buffer *reply, struct failure *failure)
{
    request.timeout_ms = request.timeout_ms > 0 ? request.timeout_ms : REQUEST_TIMEOUT_MS;
    int64_t deadline_ms = clock_monotonic_ms() + request.timeout_ms;

    for (int retries = 0;; retries++) {
        transport_begin(transport, &request, reply);
        if (transport_finish(transport, failure)) {
            return true;
        }
        request.timeout_ms = deadline_ms - clock_monotonic_ms() - failure->retry_after_ms;
        if (request.timeout_ms <= 0 || !transport_should_retry(failure, retries) ||
            !wait_to_retry(&request, failure->retry_after_ms)) {
            return false;
        }
    }
}

int kube_send(struct kube_client *client, const struct kube_request *request, struct buffer *reply,
              struct error *error)
{
    struct transport *transport = atomic_exchange(&client->idle, NULL);
    struct failure failure;
    int status = 0;

    transport = transport ? transport : transport_open(client, CANCEL_NEVER);
    if (send_with_retries(transport, *request, reply, &failure)) {
        status = transport_status(transport);
    } else {
        status = failure_status(&failure);
        *error = failure.error;
    }
    transport_close(atomic_exchange(&client->idle, transport));
    return status;
}

void kube_url_escape(struct buffer *url, const char *text)
{
    for (; *text; text++) {
        if (isalnum((unsigned char)*text) || strchr("-._~", *text)) {
            buffer_putc(url, *text);
        } else {
            buffer_printf(url, "%%%02X", (unsigned char)*text);
        }
    }
}

void kube_put_controller_path(struct buffer *path, const char *kind, const char *namespace_name,
                              const char *name)
{
    buffer_printf(path, "/apis/%s/v1/namespaces/", strcmp(kind, "Job") == 0 ? "batch" : "apps");
    kube_url_escape(path, namespace_name);
    buffer_putc(path, '/');
    for (; *kind; kind++) {
        kube_url_escape(path, (char[]){(char)tolower((unsigned char)*kind), '\0'});
    }
    buffer_puts(path, "s/");
    kube_url_escape(path, name);
}
