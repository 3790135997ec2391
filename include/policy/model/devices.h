/* DRA's objects: the devices that nodes offer, and the claims that pods make. Immutable once
 * decoded, but for the memos. */
#ifndef SLICEWISE_POLICY_MODEL_DEVICES_H
#define SLICEWISE_POLICY_MODEL_DEVICES_H
#include <stdatomic.h>

#include "policy/model/cel.h"
#include "policy/model/settings.h"

#define NVIDIA_DRIVER "gpu.nvidia.com"

/* The pools between which dynamic MIG moves a card. The units of the second are compute slices.
 * Both names end in SHARED_SUFFIX if claims can share a device. */
#define WHOLE_CARD_RESOURCE "nvidia.com/gpu"
#define DYNAMIC_MIG_RESOURCE "nvidia.com/mig-dynamic"

enum {
    /* Kubernetes allows no more. */
    MOST_CLAIM_REQUESTS = 32,
    MOST_DEVICE_CHOICES = 8,

    SELECTOR_MEMO_SLOTS = 32,
};

struct properties {
    struct property *items;
    size_t count;
};

/* An amount, under a hash of its names. */
struct counter {
    uint64_t key;
    int64_t amount;
};

struct counters {
    struct counter *items;
    size_t count;
};

/* How a request's amount of a capacity is rounded up, on a device that several claims can share. */
struct capacity {
    uint64_t key; /* of its name without the domain */
    int64_t value;
    int64_t usual; /* for a request that names none */
    int64_t least;
    int64_t most;
    int64_t step;           /* 0 for none */
    struct counters values; /* the only ones allowed, if there are any; in rising order */
};

/* What devices have in common when they differ only in what identifies them. */
struct device_kind {
    uint32_t serial; /* never 0 */
    const char *driver;
    struct properties properties;
    struct capacity *capacities;
    size_t capacity_count;
    bool is_shareable; /* allowMultipleAllocations */

    /* A shareable one is counted in this capacity, so much to a unit. Else NULL. */
    const struct capacity *measure;
    int64_t unit;
};

struct device {
    const char *name;
    uint64_t key; /* see device_key */
    const char
        *resource; /* of the pool that counts it, by the device plugin's names; may be NULL */
    const struct device_kind *kind;
    struct properties identity; /* see is_identifying */
    struct counters consumes;
    uint64_t counter_set; /* the first that it consumes from; 0 for none */
    struct taint *taints; /* those that keep claims off */
    uint32_t taint_count;
    int32_t units;  /* of that pool */
    int32_t shares; /* into which its units are divided for pods; 1 unless it is shareable */

    /* A card that is published beside its own static MIG instances. kube-scheduler would give it
     * out, but no pod can use it, and no pool counts it. */
    bool is_mig_parent;

    /* For a virtual machine, while the same card is also published as a GPU. */
    bool is_listed_twice;
};

/* Its namespace is the name of its node, or "", so that a node's slices are neighbours in a table.
 */
struct resource_slice {
    struct object_meta meta;
    const char *driver;
    const char *pool;
    int64_t generation;
    int64_t pool_slices; /* that its pool has, once all are published */
    struct device *devices;
    size_t device_count;
    struct counters counters;
};

/* All must hold. */
struct device_selectors {
    const struct cel_program **programs;
    size_t count;
    _Atomic uint32_t *memo; /* SELECTOR_MEMO_SLOTS verdicts, by the kind of device */
};

struct device_class {
    struct object_meta meta;
    struct device_selectors selectors;
    const char *extended_resource; /* NULL if it serves none */
};

/* Adds a taint to the devices that match all that it names. The rest are NULL. */
struct device_taint_rule {
    struct object_meta meta;
    const char *driver;
    const char *pool;
    const char *device;
    const char *class_name; /* only before Kubernetes 1.35, like the next */
    struct device_selectors selectors;
    struct taint taint;
    bool keeps_claims_off; /* it has a selector, and such an effect */
};

/* A request's `exactly`, or one of its `firstAvailable`. */
struct device_choice {
    const char *class_name;
    struct device_selectors selectors;
    int32_t count;        /* 0 for all */
    uint32_t constraints; /* a bit for each of the claim's that applies */
    struct counters capacities;
    struct constraints tolerations;
};

struct device_request {
    struct device_choice *choices;
    size_t choice_count;
    bool has_admin_access;
};

struct attribute_constraint {
    const char *domain;
    const char *name;
    bool is_distinct; /* else the devices must match in it */
};

/* Claims and templates with equal specs share one struct. */
struct claim_spec {
    struct device_request *requests;
    size_t request_count;
    struct attribute_constraint *constraints;
    size_t constraint_count;
    bool is_unread;        /* too long, or not understood */
    bool is_shared;        /* its config asks for time-slicing or MPS */
    enum gpu_mode sharing; /* of the pods that use it together */
};

struct allocated_device {
    uint64_t key;
    struct counters consumed; /* by capacity */
};

/* A ResourceClaim, or a template, which has only the spec. */
struct resource_claim {
    struct object_meta meta;
    const struct claim_spec *spec;
    bool is_allocated;
    bool is_generated;                /* a pod owns it */
    bool is_for_group;                /* the pods of a PodGroup share it */
    struct allocated_device *devices; /* but for those with adminAccess */
    size_t device_count;
    struct names pods; /* the UIDs of its owner, and of those that it is reserved for */
};

/* A card that dynamic MIG can partition. */
struct partitionable_card {
    uint64_t counter_set;
    int32_t slices;
    bool is_offered_whole;
};

/* A node's devices, from the newest generation of each of its pools. */
struct node_devices {
    const struct device **items; /* in the order in which kube-scheduler tries them */
    size_t count;                /* of GPUs, which come first */
    size_t total;                /* with the devices of other drivers */
    struct counters counters; /* by key: the shared ones, and the capacities of shareable devices */
    struct partitionable_card *cards;
    size_t card_count;
    const struct object_table *classes;
    const struct object_table *taint_rules;
    struct device_copy *copies; /* owns the items that differ from their slices' */
};

static inline uint64_t device_key(const char *driver, const char *pool, const char *name)
{
    return fold_text(fold_text(fold_text(FOLD_SEED, driver), pool), name);
}

/* Of one capacity of a shareable device, among a node's counters. */
static inline uint64_t share_key(const struct device *device, uint64_t capacity)
{
    return device->key ^ capacity;
}

/* NULL if there is none. */
const struct device_class *device_class_named(const struct object_table *classes, const char *name);

/* An attribute of that name tells one device from its like. */
bool is_identifying(const char *name);

/* NULL if the device has none. The second reads a text attribute of its driver's own domain. */
const struct property *device_property(const struct device *device, bool is_capacity,
                                       const char *domain, const char *name);
const char *device_text(const struct device *device, const char *name);

/* By its capacity; 0 if it has none. */
int64_t device_memory(const struct device *device);

bool device_is_partition(const struct device *device);

/* An attribute as a list of hashes. A scalar is a list of one. */
size_t property_size(const struct property *property);
uint64_t property_element(const struct property *property, size_t index);
bool property_contains(const struct property *property, uint64_t element);

/* NULL if the device has none. */
const struct capacity *device_capacity(const struct device_kind *kind, uint64_t key);

enum cel_result selectors_match(const struct device_selectors *selectors,
                                const struct device *device);

/* The same for every device of the kind, or CEL_UNKNOWN if they may differ. */
enum cel_result selectors_match_kind(const struct device_selectors *selectors,
                                     const struct device_kind *kind);

/* Some device of that driver might match. */
bool selectors_allow_driver(const struct device_selectors *selectors, const char *driver);

/* Some whole card of NVIDIA's might match. */
bool selectors_allow_whole_card(const struct device_selectors *selectors);

/* For qsort and bsearch. */
int compare_counters(const void *left, const void *right);

#endif
