#include "listeners.h"

#include <assert.h>

#include "base/log.h"
#include "policy/model/quantity.h"

static bool has_some_admission_flags(const struct listeners *listeners)
{
    const struct tls_settings *tls = &listeners->admission_tls;
    bool has_all = listeners->admission_address && tls->certificate_file && tls->key_file;

    return !has_all && (listeners->admission_address || tls->certificate_file || tls->key_file);
}

static enum exit_code check_users(const struct listeners *listeners,
                                  const struct invocation *invocation)
{
    const struct names *users = &listeners->allowed_users;

    if (users->count > 0 && (listeners->insecure || listeners->tls.certificate_file)) {
        return report_usage(invocation, "--allowed-user is for plain HTTP on loopback");
    }
    for (size_t i = 0; i < users->count; i++) {
        if (!count_parse(users->items[i], &(int32_t){0})) {
            return report_usage(invocation,
                                "--allowed-user: expected a number, such as 0 for root");
        }
    }
    return EXIT_OK;
}

enum exit_code listeners_check_flags(const struct listeners *listeners,
                                     const struct invocation *invocation)
{
    const struct tls_settings *tls = &listeners->tls;
    bool has_all = tls->certificate_file && tls->key_file && tls->client_ca_file;
    bool has_any = tls->certificate_file || tls->key_file || tls->client_ca_file ||
                   tls->allowed_subjects.count > 0;

    if (has_any && !has_all) {
        return report_usage(invocation, "TLS needs all of --tls-cert-file, --tls-key-file and "
                                        "--tls-client-ca-file");
    }
    if (has_all && listeners->insecure) {
        return report_usage(invocation, "--insecure-listen cannot be used with the TLS flags");
    }
    if (has_some_admission_flags(listeners)) {
        return report_usage(invocation, "admission needs all of --admission-listen, "
                                        "--admission-cert-file and --admission-key-file");
    }
    return check_users(listeners, invocation);
}

static void log_listening(const struct listener *listener, const struct http_server *server)
{
    static const char *const tls_names[] = {
        [TLS_OFF] = "off",
        [TLS_SERVER_ONLY] = "server",
        [TLS_MUTUAL] = "mutual",
    };

    LOG(LOG_INFO, "listening", LOG_TEXT("address", http_address(server)),
        LOG_TEXT("listener", listener->name), LOG_TEXT("tls", tls_names[listener->tls_mode]),
        LOG_TEXT("version", SLICEWISE_VERSION));
}

bool listeners_start(struct listeners *listeners, struct cycle *cycle, struct metrics *metrics,
                     struct error *error)
{
    const char *address = listeners->address ? listeners->address : DEFAULT_LISTEN;
    enum tls_mode tls_mode = listeners->tls.certificate_file ? TLS_MUTUAL : TLS_OFF;

    /* One without an address is off. */
    const struct listener table[] = {
        {"main", address, ROUTES_ALL, tls_mode, listeners->tls,
         .loopback_only = tls_mode == TLS_OFF && !listeners->insecure,
         .allowed_users = listeners->allowed_users},
        {"metrics", listeners->metrics_address, ROUTES_MONITORING, .tls_mode = TLS_OFF},
        {"admission", listeners->admission_address, ROUTES_ADMISSION, TLS_SERVER_ONLY,
         .tls = listeners->admission_tls},
    };
    static_assert(sizeof table / sizeof *table <= MAX_LISTENERS, "raise MAX_LISTENERS");

    for (size_t i = 0; i < sizeof table / sizeof *table; i++) {
        if (!table[i].address) {
            continue;
        }
        struct http_server *server = http_start(&table[i], cycle, metrics, error);
        if (!server) {
            listeners_stop(listeners);
            return false;
        }
        listeners->servers[listeners->count++] = server;
        log_listening(&table[i], server);
    }
    if (listeners->insecure) {
        LOG(LOG_WARN, "--insecure-listen: whoever can connect may call every route");
    }
    return true;
}

void listeners_reload_certificates(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        http_reload_certificates(listeners->servers[i]);
    }
}

void listeners_begin_drain(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        http_begin_drain(listeners->servers[i]);
    }
}

bool listeners_are_idle(const struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        if (!http_is_idle(listeners->servers[i])) {
            return false;
        }
    }
    return true;
}

void listeners_stop(struct listeners *listeners)
{
    while (listeners->count > 0) {
        http_stop(listeners->servers[--listeners->count]);
    }
}
