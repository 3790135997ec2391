/* Where a command gets its cluster and its config. */
#ifndef SLICEWISE_CLI_SOURCE_H
#define SLICEWISE_CLI_SOURCE_H

#include "cache/cache.h"
#include "command.h"
#include "load.h"

/* If the config or a flag names one. */
enum prometheus_use {
    PROMETHEUS_UNUSED,
    PROMETHEUS_RECENT,  /* snapshots have measurements */
    PROMETHEUS_HISTORY, /* only for source_read_history */
};

struct source {
    const char *kubeconfig;
    const char *context;
    struct names snapshots;
    struct dump_hook other_kinds; /* optional: sees the rest of a snapshot */
    bool has_deployments;         /* see cache_add_deployments */
    enum prometheus_use prometheus_use;
    struct prometheus_flags prometheus;

    /* Set by source_open. The client is NULL for files. */
    struct kube_client *client;
    struct cache *cache;
    const struct snapshot *snapshot; /* with SOURCE_READ_ONCE */
    struct load_monitor *monitor;
    struct kube_client *proxy; /* beside files: the cluster through which Prometheus is reached */
};

/* clang-format off */
#define SOURCE_FLAGS(source)                                                                       \
    {"kubeconfig", "FILE", "default: $KUBECONFIG, the pod's service account or ~/.kube/config",       \
     .text = &(source).kubeconfig},                                                                \
    {"context", "NAME", "the kubeconfig context to use", .text = &(source).context},               \
    {"snapshot", "FILE", "kubectl's JSON or YAML in place of a cluster; - is stdin; repeatable",   \
     .list = &(source).snapshots}

/* For a command that has a use for Prometheus. */
#define PROMETHEUS_FLAGS(source)                                                                   \
    {"prometheus", "URL", "where GPU use is recorded; or service://NAMESPACE/NAME:PORT",           \
     .text = &(source).prometheus.url},                                                            \
    {"prometheus-token-file", "FILE", "a bearer token for Prometheus",                             \
     .text = &(source).prometheus.token_file},                                                     \
    {"prometheus-ca-file", "FILE", "the CA of Prometheus's certificate",                           \
     .text = &(source).prometheus.ca_file},                                                        \
    {"prometheus-header", "HEADER", "such as 'X-Scope-OrgID: team-a'; repeatable",                 \
     .list = &(source).prometheus.headers}

/* kubectl's habit, for commands that take all namespaces anyway. */
#define ALL_NAMESPACES_FLAG(target)                                                                \
    {"all-namespaces", NULL, "all namespaces, even if -n is given", 'A', .enabled = &(target)}
/* clang-format on */

enum source_use {
    SOURCE_WATCH, /* keep up with the cluster, holding only what placement needs */
    SOURCE_WATCH_IN_FULL,
    SOURCE_READ_ONCE, /* return with the whole cluster, in full detail */
};

/* Reports any failure. Close the source either way. */
enum exit_code source_open(struct source *source, const struct invocation *invocation,
                           const struct config *config, enum source_use use);
void source_close(struct source *source);

/* The first two steps of source_open, for a command that reads the cluster by itself. The first
 * reports a usage error. */
enum exit_code source_check_flags(const struct source *source, const struct invocation *invocation,
                                  const struct config *config);
bool source_connect(struct source *source, const struct config *config, struct error *error);

/* What an open source's GPUs did in so many seconds: counted, or NULL without a Prometheus. */
const struct measurements *source_read_history(const struct source *source, int64_t seconds);

/* Reads --since, which may be NULL to leave `seconds` alone. Reports a usage error. */
bool read_since(const struct invocation *invocation, const char *text, int64_t *seconds);

/* Each says so on standard error: if an open snapshot has no pods, which makes every node look
 * empty, and if it has Kueue's pods but not its Workloads. */
void source_note_missing_pods(const struct source *source);
void source_note_missing_workloads(const struct source *source);

/* Names a manifest without pod sets on standard error, if it may make pods all the same. */
void note_passed_over(const struct dump_item *item);

/* Reports a failure if the user's selector, given as `text`, matches no node of an open source. */
enum exit_code source_check_selector(const struct source *source, const struct selector *selector,
                                     const char *text);

/* Reads the value of --output, which may be NULL. "table" is another name for "text". Reports a
 * usage error and returns false for any other. */
bool read_output_format(const struct invocation *invocation, const char *format, bool *is_json);

/* The defaults for a NULL path. Prints every problem and returns NULL if the file is bad. */
const struct config *load_config_or_report(const char *path);

#endif
