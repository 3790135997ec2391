/* Kubernetes objects from JSON to the policy's plain structs. Thread-safe.
 *
 * Results are immutable and counted: each decode or retain needs one release, which takes NULL.
 * A decoder that returns NULL has named the object and the field in its error.
 * Their strings, but for a pod's UID and name, are interned. */
#ifndef SLICEWISE_DECODE_DECODE_H
#define SLICEWISE_DECODE_DECODE_H

#include "base/counted.h"
#include "base/json.h"
#include "policy/model/objects.h"

/* The pods worth reading. Failed ones show what kubelets have rejected. */
#define POD_FIELD_SELECTOR "status.phase!=Succeeded"

enum pod_detail {
    /* No annotations or constraints of bound pods without extended resources, which are many. Very
     * long rules go unread, and so do the facts for evictions. */
    DETAIL_PLACEMENT,
    DETAIL_FULL,
};

/* In the device plugin's environment. No other variable of any pod is read. */
#define ALLOCATION_POLICY_VARIABLE "SHARED_DEVICES_ALLOCATION_POLICY"

/* For json_parse_pruned: the decoders give the same without these. */
extern const struct json_unread unread_in_any_pod[]; /* in full detail, or with that variable */
extern const struct json_unread unread_in_pods[];
extern const struct json_unread unread_in_nodes[];
extern const struct json_unread unread_in_deployments[];
extern const struct json_unread unread_in_objects[]; /* of each other object_kind */

const struct pod *pod_decode(const cJSON *json, enum pod_detail detail, struct error *error);
struct annotation_value {
    char text[288]; /* room for a node's name, and a little more */
};

/* For ANNOTATION_NODE_CAPACITY. It is void on a copy of the pod. */
struct annotation_value start_capacity_text(const struct pod *pod, int32_t capacity);

const struct pod *pod_retain(const struct pod *pod);
void pod_release(const struct pod *pod);
bool pod_equal(const struct pod *a, const struct pod *b);
bool pod_requests_equal(const struct pod *a, const struct pod *b);
bool pod_claims_equal(const struct pod *a, const struct pod *b);

/* A pod's phase is Succeeded or Failed. */
bool status_is_finished(const cJSON *status);

/* A pod's traits can outlive it. */
const struct pod_traits *traits_retain(const struct pod_traits *traits);
void traits_release(const struct pod_traits *traits);

/* Writes what pod_decode would give as the UID. False if the object has no name. */
enum {
    POD_KEY_BYTES = 320,
};
bool pod_key(const cJSON *json, char key[POD_KEY_BYTES]);

/* A pod that is on no node, and otherwise like `original` but for its name, also its UID. */
const struct pod *pod_replicate(const struct pod *original, const char *name);

/* The same, with its request for `from` renamed. It must not ask for `to` as well. */
const struct pod *pod_replicate_renamed(const struct pod *original, const char *name,
                                        const char *from, const char *to);

/* As pod_replicate, for the caller to change. */
struct pod *pod_copy(const struct pod *original, const char *uid, const char *name);

/* A copy with the same UID that has been ready on that node since then. With NULL for the node, it
 * was created then and waits. */
const struct pod *pod_replicate_since(const struct pod *original, const char *node_name,
                                      int64_t since);

const struct node *node_decode(const cJSON *json, struct error *error);

/* Of a node that was not decoded. It has no hold, images or devices. */
const struct node *node_replicate(const struct node *original);
const struct node *node_retain(const struct node *node);
void node_release(const struct node *node);
bool node_equal(const struct node *a, const struct node *b);

/* Of the struct that goes with the kind; release it with counted_release. */
const struct object_meta *object_decode(enum object_kind kind, const cJSON *json,
                                        struct error *error);

/* Borrows from the JSON. The name is "" if there is none. */
struct object_meta object_meta_of(enum object_kind kind, const cJSON *json);

/* Reads the device plugin's ConfigMap. A key that is no valid config is logged and left out.
 * Release it with counted_release. */
const struct plugin_configs *plugin_configs_decode(const cJSON *config_map);

#endif
