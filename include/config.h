/* The config file. A config is immutable and counted: a reload makes a new one. */
#ifndef SLICEWISE_CONFIG_H
#define SLICEWISE_CONFIG_H

#include "base/buffer.h"
#include "policy/model/settings.h"

#define CONFIG_API_VERSION "slicewise/v1"

enum {
    CONFIG_FILE_LIMIT = 1024 * 1024, /* bytes: the most that a ConfigMap holds */
};

struct limits {
    int64_t request_bytes;
    int64_t total_request_bytes;
    int64_t object_bytes;
    int64_t snapshot_bytes;
    int32_t nesting;
    int32_t connections;
    int32_t shapes;
    int32_t reservations;
    int32_t parked_pods;
};

struct timeouts {
    int64_t reservation_ms;
    int64_t admitted_ms;
    int64_t settle_ms;
    int64_t confirm_ms;
    int64_t request_ms;
    int64_t idle_ms;
    int64_t drain_ms;
};

struct admission_settings {
    bool right_size;
    bool route;
    bool pin_mode;
};

#define SERVICE_SCHEME "service://" /* NAMESPACE/NAME:PORT follows, for the API server's proxy */

/* A text that is not set is "". */
struct prometheus_settings {
    const char *url;
    const char *token_file;
    const char *ca_file;
    struct names headers; /* as in a request: "Name: value" */
    struct labels labels; /* that this cluster's series have */
    int64_t window_ms;
    int64_t interval_ms;
    int64_t timeout_ms;
    int64_t reply_bytes;
};

/* Each returns NULL if the text will do, and else what was expected. Neither text may be shown, as
 * it may hold a password. */
const char *prometheus_url_problem(const char *url);
const char *http_header_problem(const char *line);

struct config {
    struct settings settings;
    bool observe_only;
    struct admission_settings admission;
    bool wake_pods;
    const char *plugin_namespace;
    const char *plugin_config_map; /* "" to do without */
    struct limits limits;
    struct timeouts timeouts;
    struct prometheus_settings prometheus;
    const char *warning; /* about a key that has no effect; NULL if there is none */
};

/* Reads `text` over the defaults. On failure returns NULL, having appended to `problems` one
 * printable line for each, as "NAME:LINE: key: what was expected". */
const struct config *config_parse(const char *name, struct span text, struct buffer *problems);

/* The same for a file. A NULL path gives the defaults. */
const struct config *config_load(const char *path, struct buffer *problems);

/* A new config that has right-sizing on, and a last pod rule that opts every pod in. */
const struct config *config_right_sizing_all(const struct config *base);

const struct config *config_retain(const struct config *config);
void config_release(const struct config *config);

static inline bool config_patches_pods(const struct config *config)
{
    return config->wake_pods && !config->observe_only;
}

/* The first key that differs and that only a restart applies, or NULL. */
const char *config_restart_key(const struct config *before, const struct config *after);

#endif
