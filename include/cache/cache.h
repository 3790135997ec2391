/* A store behind a lock, filled from the API server or from files. Thread-safe. */
#ifndef SLICEWISE_CACHE_CACHE_H
#define SLICEWISE_CACHE_CACHE_H

#include "cache/store.h"
#include "decode/decode.h"
#include "decode/dump.h"
#include "kube/informer.h"

struct cache;

enum cache_feed {
    FEED_NODES,
    FEED_PODS,
    FEED_NAMESPACES, /* this and all but the last are in the order of enum object_kind */
    FEED_JOBS,
    FEED_VOLUME_CLAIMS,
    FEED_VOLUMES,
    FEED_RESOURCE_SLICES,
    FEED_DEVICE_CLASSES,
    FEED_TAINT_RULES,
    FEED_RESOURCE_CLAIMS,
    FEED_CLAIM_TEMPLATES,
    FEED_WORKLOADS,
    FEED_RESOURCE_FLAVORS,
    FEED_LOCAL_QUEUES,
    FEED_CLUSTER_QUEUES,
    FEED_BUDGETS,     /* only for the server's watch */
    FEED_DEPLOYMENTS, /* like the next, only after cache_add_deployments */
    FEED_SERVICES,
    FEED_PLUGIN_CONFIG, /* last, as the config may do without it */
    FEED_COUNT,
};

/* The path and the versions of a kube_collection of DRA's. */
#define DRA_GROUP "/apis/resource.k8s.io"
extern const char *const dra_versions[];

#define KUEUE_GROUP "/apis/kueue.x-k8s.io"
extern const char *const kueue_versions[];

struct cache *cache_new(const struct config *config, enum pod_detail detail);

/* Stops the watches first. Takes NULL. */
void cache_free(struct cache *cache);

/* Has it hold Deployments and Services too. Call this before filling it. */
void cache_add_deployments(struct cache *cache);
bool cache_has_feed(const struct cache *cache, enum cache_feed feed);

/* Fill it in one of three ways, before other threads use it. The client must outlive a watch. */
bool cache_watch(struct cache *cache, struct kube_client *client, struct error *error);
bool cache_list(struct cache *cache, struct kube_client *client, struct error *error);
bool cache_read_dumps(struct cache *cache, const struct names *paths, struct error *error);

/* The client that it watches with, or NULL. */
struct kube_client *cache_client(const struct cache *cache);

/* Shows `hook` the objects of a dump that the cache has no use for: a pipe can be read only once.
 */
void cache_set_dump_hook(struct cache *cache, struct dump_hook hook);

/* It has held a whole cluster. This stays true while the API server is out of reach. */
bool cache_is_synced(struct cache *cache);

/* As in the API's paths: "pods". */
const char *cache_feed_resource(enum cache_feed feed);

/* `skipped` includes objects that could not be decoded. The rest is zero without a watch. */
struct informer_status cache_feed_status(struct cache *cache, enum cache_feed feed);

/* The config in force, to be released. Never waits for the store. */
const struct config *cache_config(struct cache *cache);
void cache_set_config(struct cache *cache, const struct config *config);

/* As store_snapshot. The webhooks wait only while it is taken. */
const struct snapshot *cache_snapshot(struct cache *cache);

/* It waits for the lock, as a webhook would. */
size_t cache_pod_count(struct cache *cache);

/* It is filled by a watch, so it will show where pods land. */
bool cache_is_live(const struct cache *cache);

/* Right-sizing takes one pod at a time, so that the next of a burst sees this one. The second
 * releases the snapshot, and remembers a pod, if not NULL, whose UID is its admission id. */
const struct snapshot *cache_begin_admission(struct cache *cache);
void cache_end_admission(struct cache *cache, const struct snapshot *snapshot,
                         const struct pod *admitted);

/* For the watches and the webhooks, which wait for each other, so be brief. */
struct store *cache_lock(struct cache *cache);
void cache_unlock(struct cache *cache);

/* Lets go of the lock until the store's capacity generation rises, or until a monotonic time. */
void cache_wait_for_capacity(struct cache *cache, int64_t deadline_ms);

#endif
