/* Small builders for clusters, from the same YAML that a user would write. They abort the test on
 * failure. What they return lasts until the test ends. */
#ifndef SLICEWISE_TEST_FIXTURES_H
#define SLICEWISE_TEST_FIXTURES_H

#include "../../extender/cache/admitted.h"
#include "../../extender/cache/store_nodes.h"
#include "../../extender/cache/store_pods.h"
#include "../../extender/cycle/decide.h"
#include "decode/decode.h"
#include "policy/gpu/read.h"
#include "policy/schedule/fit.h"

/* Labels and capacity of common nodes. */
#define WHOLE(cards) "gpu.count=" #cards " gpu.replicas=1 gpu.memory=81559 => gpu:" #cards
#define SLICED_5 "gpu.count=1 gpu.replicas=5 gpu.memory=15360 => gpu:5"
#define SLICED_2X4 "gpu.count=2 gpu.replicas=4 gpu.memory=15360 => gpu:8"
#define MPS_4 "gpu.count=1 gpu.replicas=4 gpu.memory=16384 gpu.sharing-strategy=mps => gpu:4"
#define MIG_7 "gpu.count=7 gpu.replicas=1 gpu.memory=9984 gpu.slices.gi=1 => gpu:7"
#define NO_GPUS "=>"
#define ZONE(name) ZONE_LABEL "=" #name " "

const cJSON *given_json(const char *format, ...) PRINTF_LIKE(1, 2);

/* `yaml` is what follows the apiVersion line. */
const struct config *given_config(const char *yaml);

/* Reads "LABEL=VALUE ... => RESOURCE:CAPACITY[/ALLOCATABLE] ...", where a name without a slash gets
 * the prefix nvidia.com/. The node has 64 CPUs and 512Gi. Among the labels may stand "cordoned",
 * "cpus:COUNT", "taint:KEY:EFFECT" and "image:NAME". */
const struct node *given_node(const char *name, const char *description);

struct pod_sketch {
    const char *name; /* also its UID; one is made up if NULL */
    const char *namespace_name;
    int gpus;
    const char *resource; /* NULL for nvidia.com/gpu */
    int cpus;
    int priority;
    const char *annotations; /* the inside of a YAML map, like the next four */
    const char *metadata;
    const char *labels;
    const char *spec;
    const char *status;
    const char *owner;
    const char *owner_kind; /* NULL for Job */
    const char *image;
    const char *node;
};

#define POD(...) given_pod((struct pod_sketch){__VA_ARGS__})
const struct pod *given_pod(struct pod_sketch sketch);

struct store *given_store(const char *config_yaml);

/* Those of a store from given_store. Their time stands still, at 0 until attempts_expire. */
struct attempts *attempts_of(const struct store *store);

/* Removes a pod as if it had never been, so that it can be offered again. */
void withdraw_pod(struct store *store, const struct pod *pod);

void add_node(struct store *store, const char *name, const char *description);
void add_pod(struct store *store, const struct pod *pod);

const struct snapshot *given_snapshot(struct store *store);

/* A namespace, Job, claim or volume, and the same put into a store. */
const void *given_object(enum object_kind kind, const cJSON *json);
void add_object(struct store *store, enum object_kind kind, const cJSON *json);

/* The pod as it waits, under the snapshot's settings. */
const struct pod_info *given_info(const struct snapshot *snapshot, const struct pod *pod);

struct fit_result fit_on(struct store *store, const struct pod *pod, const char *node);

/* A decision among the nodes named in a list such as "a b c". */
struct decision *offer(const struct pod *pod, const char *nodes);

/* What filter says of one node. It leaves no reservation. */
enum refusal refusal_on(struct store *store, const struct pod *pod, const char *node);

/* The node that prioritize reserves, or NULL. */
const char *favourite_of(struct store *store, const struct pod *pod, const char *nodes);

/* The same, leaving no reservation. */
const char *choice_for(struct store *store, const struct pod *pod, const char *nodes);

/* Prioritize's score for each node as a digit, with T for 10. Valid until the next call. */
const char *scores_of(struct store *store, const struct pod *pod, const char *nodes);

/* Called after each test. */
void fixtures_free(void);

#endif
