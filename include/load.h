/* Reads dcgm-exporter's metrics from Prometheus, and turns them into plain figures. */
#ifndef SLICEWISE_LOAD_H
#define SLICEWISE_LOAD_H

#include "base/json_writer.h"
#include "base/units.h"
#include "cache/cache.h"

/* What the command line says in place of the config. A text that is not set is NULL. */
struct prometheus_flags {
    const char *url;
    const char *token_file;
    const char *ca_file;
    struct names headers;
};

/* It borrows from both. The config's credentials go to no other URL than its own. */
struct prometheus_settings prometheus_settings_with(const struct config *config,
                                                    const struct prometheus_flags *flags);

struct load_request {
    struct prometheus_settings settings; /* with a URL */
    struct kube_client *cluster;         /* for SERVICE_SCHEME; may be NULL */
    int64_t history_seconds;             /* 0 for the settings' window, and what placement needs */

    /* For a server. The last reading shows which pods have left, and knows what was idle. */
    const struct measurements *previous;
    bool keeps_idle;
    const atomic_bool *is_cancelled;
};

/* Counted, and never NULL: they tell of any failure. */
const struct measurements *load_read(const struct load_request *request,
                                     const struct snapshot *snapshot);

struct load_monitor;

/* Keeps the cache's measurements fresh for as long as its config or the flags name a Prometheus.
 * The arguments must outlive it. NULL if the thread cannot be started. */
struct load_monitor *load_monitor_start(struct cache *cache, struct kube_client *cluster,
                                        const struct prometheus_flags *flags);

/* Takes NULL. */
void load_monitor_stop(struct load_monitor *monitor);

/* Figures in JSON, the same in every report. One that is not known is null. */
void json_put_measured(struct json_writer *json, const char *key, double value, int decimals);

/* As members of the object that is open. */
void gpu_use_write_json(struct json_writer *json, const struct gpu_use *use);

/* An array, which is empty if `measured` is NULL. */
void measured_devices_write_json(struct json_writer *json, const char *key,
                                 const struct node_info *node,
                                 const struct measured_node *measured);

const char *attribution_code(enum attribution attribution);

/* "Xid 79" or "a row remapping failure". */
struct amount_text fault_text(int16_t fault);

#endif
