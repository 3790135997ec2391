/* Shared by the decoders. A decoder remembers its first failure: read on, and check once. */
#ifndef SLICEWISE_DECODE_DECODER_H
#define SLICEWISE_DECODE_DECODER_H

#include "base/counted.h"
#include "base/json.h"
#include "decode/decode.h"

struct decoder {
    struct error *error;
    bool failed;
};

void decoder_reject(struct decoder *decoder, const char *format, ...) PRINTF_LIKE(2, 3);

/* Zeroed memory from calloc; NULL if `count` is 0. */
void *new_items(size_t count, size_t size);

/* An interned copy; NULL for NULL or "". */
const char *keep_text(const char *text);

enum {
    SCALAR_TEXT_BYTES = 32,
};

/* The text of a string, or of a number or boolean that was typed in its place; else "". */
const char *scalar_text(const cJSON *value, char spare[SCALAR_TEXT_BYTES]);

/* "default" if it names none. */
const char *namespace_of(const cJSON *metadata);

/* Borrows from the object. The name is "" if there is none. */
struct object_meta namespaced_meta_of(const cJSON *object);

/* A member of a resource list, in thousandths if it is "cpu". `place` is for the error. */
int64_t decoder_quantity(struct decoder *decoder, const cJSON *member, const char *place);

/* An array from calloc with the same bytes; NULL if `count` is 0. */
void *copy_items(const void *items, size_t count, size_t size);

/* The members of a map of strings, which may be NULL. */
struct labels labels_decode(const cJSON *map);
struct labels labels_copy(const struct labels *labels);
bool labels_equal(const struct labels *a, const struct labels *b);
void labels_release(struct labels *labels);

/* A shallow copy of `fields` with its own UID and name, and one reference. */
struct pod *pod_new(const struct pod *fields, const char *uid, const char *name);

/* A domain-prefixed name, such as nvidia.com/gpu. */
bool is_extended_resource(const char *name);

/* One that kube-scheduler counts by name: that, or a size of huge pages. */
bool is_scalar_resource(const char *name);

/* Any that a container may ask for. */
bool is_container_resource(const char *name);

/* Sets a pod's requests. `status` may be NULL. */
void decode_requests(struct decoder *decoder, const cJSON *spec, const cJSON *status,
                     struct pod *pod);

/* NULL if it has none; else interned. */
const struct host_ports *host_ports_decode(const cJSON *spec);

/* The names of its PersistentVolumeClaims, interned, in an array from calloc. */
struct names volume_claims_decode(const cJSON *spec, const char *pod_name);
bool has_volume_claims(const cJSON *spec);

/* A PersistentVolume's, counted as shared.h says; NULL if it has none. */
const struct constraints *volume_affinity_decode(const cJSON *spec);

/* Sets a pod's resource claims, with interned names, in an array from calloc. */
void claim_references_decode(const cJSON *spec, const cJSON *status, struct pod *pod);

/* Sets a pod's devices, and has_unhealthy_device. */
void held_devices_decode(const cJSON *status, struct pod *pod);
void held_devices_release(const struct pod *pod);
bool held_devices_equal(const struct pod *a, const struct pod *b);

/* Its ownerReference; NULL if there is none. */
const cJSON *find_controller(const cJSON *metadata);

/* NULL for NULL and for "". */
const char *copy_text(struct arena *arena, const char *text);

/* Both in the arena. The second sets only the tolerations. */
struct taint taint_decode(struct arena *arena, const cJSON *json);
void tolerations_decode(struct arena *arena, const cJSON *array, struct constraints *constraints);

/* The destructor of an object that has nothing but its meta to release. */
void object_meta_release(void *object);

/* Sets all but the name. */
void job_decode(const cJSON *json, struct job_object *job);

struct eviction_facts eviction_facts_decode(const cJSON *pod);
void opt_out_decode(const cJSON *annotations, struct eviction_facts *facts);

/* An array of strings, a LabelSelector and a NodeSelectorTerm, in the arena. Each takes NULL. */
struct names names_decode(struct arena *arena, const cJSON *array);
struct selector label_selector_decode(struct arena *arena, const cJSON *json);
struct selector node_term_decode(struct arena *arena, const cJSON *json);

/* Each is NULL if the pod spec has none, and is counted as shared.h says. */
const struct constraints *constraints_decode(const cJSON *spec, enum pod_detail detail);
const struct affinity *affinity_decode(const cJSON *spec, enum pod_detail detail);

/* For a pod whose metadata is set. `stated` has its labels, rules and deletion cost, to which
 * this takes references of its own. */
const struct pod_traits *traits_of(const struct pod *pod, const struct pod_traits *stated);

/* The caller frees the items. */
struct images pod_images_decode(const cJSON *spec);
struct images node_images_decode(const cJSON *status);

/* The pod's environment has a device plugin pack replicas, whatever its ConfigMap says. */
bool plugin_pod_packs(const cJSON *spec);

/* Compares the bytes of two arrays of items of this size. */
bool arrays_equal(const void *a, size_t a_count, const void *b, size_t b_count, size_t size);

/* foreign.c */
void hami_cards_decode(const cJSON *annotations, struct node *node);
const char *foreign_share_decode(const cJSON *metadata, const cJSON *spec);

/* budgets.c */
struct object_meta *budget_decode(const cJSON *json);

/* kueue.c */
struct object_meta *workload_decode(const cJSON *json);
struct object_meta *resource_flavor_decode(const cJSON *json);
struct object_meta *local_queue_decode(const cJSON *json);
struct object_meta *cluster_queue_decode(const cJSON *json);

#endif
