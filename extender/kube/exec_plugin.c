#include "exec_plugin.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/json.h"
#include "failure.h"
#include "subprocess.h"

enum {
    TIMEOUT_MS = 60 * 1000,
    INTERACTIVE_TIMEOUT_MS = 10 * 60 * 1000, /* time to log in through a browser */
    DIAGNOSTICS_LIMIT_BYTES = 64 * 1024,
    RENEW_EARLY_MS = 10 * 1000, /* so that a credential outlasts the request that it goes with */
};

static struct secret secret_member(const cJSON *status, const char *key)
{
    const char *text = json_string(status, key);

    return (struct secret){.text = text && *text ? text : NULL};
}

/* The wall clock is read this once. Should it be wrong, a 401 puts things right. */
static bool read_expiry(const char *timestamp, int64_t *renew_at_ms, struct error *error)
{
    int64_t expiry = 0;

    *renew_at_ms = INT64_MAX;
    if (!timestamp) {
        return true;
    }
    if (!clock_parse_rfc3339(timestamp, &expiry)) {
        return FAIL(error, "gave an expirationTimestamp that is not an RFC 3339 time");
    }
    *renew_at_ms = clock_monotonic_ms() + (expiry - time(NULL)) * 1000 - RENEW_EARLY_MS;
    return true;
}

static bool check_secrets(const struct exec_credential *credential, struct error *error)
{
    struct buffer value = {0};

    if (secret_is_set(credential->certificate) != secret_is_set(credential->key)) {
        return FAIL(error, "gave only one of clientCertificateData and clientKeyData");
    }
    if (!secret_is_set(credential->token) && !secret_is_set(credential->key)) {
        return FAIL(error, "gave neither a token nor a certificate");
    }
    bool valid = secret_read_token(credential->token, &value, error) &&
                 secret_read_pem(credential->certificate, &value, error) &&
                 secret_read_pem(credential->key, &value, error);
    buffer_free(&value);
    return valid || FAIL(error, "gave a bad credential: %s", error->text);
}

static bool read_reply(const struct exec_plugin *plugin, struct span text,
                       struct exec_credential *credential, struct error *error)
{
    const cJSON *reply = json_parse(&credential->arena, text, error);
    const cJSON *status = json_object(reply, "status");

    if (!reply) {
        return FAIL(error, "printed no ExecCredential: %s", error->text);
    }
    if (!json_string_is(reply, "kind", "ExecCredential") ||
        !json_string_is(reply, "apiVersion", plugin->api_version)) {
        return FAIL(error, "printed no ExecCredential of apiVersion %s", plugin->api_version);
    }
    credential->token = secret_member(status, "token");
    credential->certificate = secret_member(status, "clientCertificateData");
    credential->key = secret_member(status, "clientKeyData");
    return check_secrets(credential, error) &&
           read_expiry(json_string(status, "expirationTimestamp"), &credential->renew_at_ms, error);
}

/* Programs end with their complaint. */
static const char *last_lines(const struct buffer *text)
{
    const size_t wanted_bytes = 300;

    if (text->length <= wanted_bytes || strstr(text->data, "-----BEGIN")) {
        return buffer_text(text);
    }
    const char *line_end = memrchr(text->data, '\n', text->length - wanted_bytes);
    const char *next_end = strchr(text->data + text->length - wanted_bytes, '\n');
    if (next_end && next_end[strspn(next_end, " \r\n")] != '\0') {
        return next_end;
    }
    return line_end ? line_end : text->data;
}

bool exec_plugin_run(const struct exec_plugin *plugin, struct cancel cancel,
                     struct exec_credential *credential, struct error *error)
{
    struct subprocess process = {
        .arguments = plugin->arguments,
        .environment = plugin->environment,
        .interactive = plugin->interactive,
        .timeout_ms = plugin->interactive ? INTERACTIVE_TIMEOUT_MS : TIMEOUT_MS,
        .output = {.limit = SECRET_LIMIT_BYTES},
        .diagnostics = {.limit = DIAGNOSTICS_LIMIT_BYTES},
    };
    bool succeeded = subprocess_run(&process, cancel, error) &&
                     read_reply(plugin, buffer_span(&process.output), credential, error);

    if (!succeeded) {
        bool hint = process.not_found && plugin->install_hint;

        error_set(error, "the credential plugin %s %s", plugin->arguments[0], error->text);
        error_quote(error, hint ? plugin->install_hint : last_lines(&process.diagnostics));
    }
    buffer_free(&process.output);
    buffer_free(&process.diagnostics);
    return succeeded;
}
