/* The server's listeners: their flags, and which routes each serves to whom. */
#ifndef SLICEWISE_CLI_LISTENERS_H
#define SLICEWISE_CLI_LISTENERS_H

#include "command.h"
#include "http.h"

#define DEFAULT_LISTEN "127.0.0.1:10288"

enum {
    MAX_LISTENERS = 4,
};

struct listeners {
    /* Set by the flags. */
    const char *address;
    const char *metrics_address;
    const char *admission_address;
    struct tls_settings tls;
    struct tls_settings admission_tls;
    struct names allowed_users;
    bool insecure;

    struct http_server *servers[MAX_LISTENERS];
    size_t count;
};

/* clang-format off */
#define LISTENER_FLAGS(listeners)                                                                  \
    {"listen", "HOST:PORT", "for the webhooks (default " DEFAULT_LISTEN ")",                       \
     .text = &(listeners).address},                                                                \
    {"allowed-user", "UID", "admit to --listen only this user and our own; repeatable",            \
     .list = &(listeners).allowed_users},                                                          \
    {"metrics-listen", "HOST:PORT", "for only /healthz, /readyz and /metrics, on any address",     \
     .text = &(listeners).metrics_address},                                                        \
    {"tls-cert-file", "FILE", "serve --listen over mutual TLS; reloaded on change",                \
     .text = &(listeners).tls.certificate_file},                                                   \
    {"tls-key-file", "FILE", "that certificate's key", .text = &(listeners).tls.key_file},         \
    {"tls-client-ca-file", "FILE", "the CAs that sign clients' certificates",                      \
     .text = &(listeners).tls.client_ca_file},                                                     \
    {"tls-allowed-subject", "NAME", "admit only this common name or subject; repeatable",          \
     .list = &(listeners).tls.allowed_subjects},                                                   \
    {"admission-listen", "HOST:PORT", "for only /mutate, over TLS, on any address",                \
     .text = &(listeners).admission_address},                                                      \
    {"admission-cert-file", "FILE", "the certificate of --admission-listen; reloaded on change",   \
     .text = &(listeners).admission_tls.certificate_file},                                         \
    {"admission-key-file", "FILE", "that certificate's key",                                       \
     .text = &(listeners).admission_tls.key_file},                                                 \
    {"insecure-listen", NULL, "allow plain HTTP on a --listen that is not loopback",               \
     .enabled = &(listeners).insecure}
/* clang-format on */

/* Reports flags that do not go together. */
enum exit_code listeners_check_flags(const struct listeners *listeners,
                                     const struct invocation *invocation);

/* Starts all that the flags ask for, or none. */
bool listeners_start(struct listeners *listeners, struct cycle *cycle, struct metrics *metrics,
                     struct error *error);

/* As the http_ functions, for each. */
void listeners_reload_certificates(struct listeners *listeners);
void listeners_begin_drain(struct listeners *listeners);
bool listeners_are_idle(const struct listeners *listeners);
void listeners_stop(struct listeners *listeners);

#endif
