#include "policy/model/kueue.h"

#include <stdio.h>

#include "policy/model/snapshot.h"

enum {
    PHRASE_BYTES = 320, /* room for an object's name and a few words */
};

const struct kueue_workload *snapshot_workload(const struct snapshot *snapshot,
                                               const char *namespace_name, const char *name)
{
    return snapshot_object(snapshot, KIND_WORKLOAD, namespace_name, name);
}

const struct kueue_setting *snapshot_flavor(const struct snapshot *snapshot, const char *name)
{
    return snapshot_object(snapshot, KIND_RESOURCE_FLAVOR, "", name);
}

const struct kueue_setting *snapshot_local_queue(const struct snapshot *snapshot,
                                                 const struct kueue_workload *workload)
{
    return snapshot_object(snapshot, KIND_LOCAL_QUEUE, workload->meta.namespace_name,
                           workload->queue_name);
}

bool pod_is_under_kueue(const struct pod *pod)
{
    const struct labels *labels = &pod->traits->labels;

    return pod->workload_name || pod_holds_own_quota(pod) ||
           labels_get(labels, KUEUE_PREFIX "queue-name") ||
           labels_get(labels, KUEUE_PREFIX "cluster-queue-name");
}

/* A lone pod's Workload is named pod-NAME-HASH, and a group's after the group. */
const struct kueue_workload *snapshot_workload_of(const struct snapshot *snapshot,
                                                  const struct pod *pod)
{
    const struct object_table *all = snapshot->objects[KIND_WORKLOAD];
    const char *group = labels_get(&pod->traits->labels, KUEUE_PREFIX "pod-group-name");
    char prefix[PHRASE_BYTES];

    if (pod->workload_name || group) {
        return snapshot_workload(snapshot, pod->namespace_name,
                                 pod->workload_name ? pod->workload_name : group);
    }
    snprintf(prefix, sizeof prefix, "pod-%.200s", pod->name);
    for (size_t i =
             object_table_index(all, (struct object_meta){pod->namespace_name, .name = prefix});
         i < all->count && text_starts_with(all->slots[i].object->name, prefix); i++) {
        const struct kueue_workload *workload = (const struct kueue_workload *)all->slots[i].object;

        if (names_contain(&workload->pods, pod->uid)) {
            return workload;
        }
    }
    return NULL;
}

static void add_flavor(struct flavors *flavors, const void *flavor)
{
    if (flavor && flavors->count < MOST_FLAVORS) {
        flavors->items[flavors->count++] = flavor;
    }
}

struct flavors flavors_of_queue(const struct snapshot *snapshot,
                                const struct kueue_workload *workload)
{
    const struct object_table *all = snapshot->objects[KIND_RESOURCE_FLAVOR];
    const struct kueue_setting *local = snapshot_local_queue(snapshot, workload);
    const struct kueue_setting *queue = snapshot_object(
        snapshot, KIND_CLUSTER_QUEUE, "", local ? local->cluster_queue : workload->cluster_queue);
    struct flavors flavors = {0};

    for (size_t i = 0; i < (queue ? queue->flavors.count : all->count); i++) {
        add_flavor(&flavors, queue
                                 ? (const void *)snapshot_flavor(snapshot, queue->flavors.items[i])
                                 : all->slots[i].object);
    }
    return flavors;
}

/* As in "... in flavor whole, 1 more needed". */
static bool lacks_quota_in(const char *message, const struct kueue_setting *flavor)
{
    char phrase[PHRASE_BYTES];

    snprintf(phrase, sizeof phrase, "in flavor %s,", flavor->meta.name);
    return strstr(message, phrase) != NULL;
}

static bool lacks_room_in(const char *message, const struct kueue_setting *flavor)
{
    char phrase[PHRASE_BYTES];

    snprintf(phrase, sizeof phrase, "topology \"%s\"", flavor->topology ? flavor->topology : "");
    return strstr(message, phrase) && !lacks_quota_in(message, flavor);
}

struct flavors flavors_for(const struct snapshot *snapshot, const struct kueue_workload *workload,
                           const struct kueue_pod_set *set)
{
    const struct flavors all = flavors_of_queue(snapshot, workload);
    const char *message = workload->message ? workload->message : "";
    struct flavors awaited = {0};

    add_flavor(&awaited, snapshot_flavor(snapshot, set->flavor));
    for (size_t i = 0; !set->flavor && i < all.count; i++) {
        if (workload->state == QUEUED_FOR_ROOM ? lacks_room_in(message, all.items[i])
                                               : lacks_quota_in(message, all.items[i])) {
            add_flavor(&awaited, all.items[i]);
        }
    }
    return awaited.count > 0 ? awaited : all;
}

const char *queue_state_code(enum queue_state state)
{
    static const char *const codes[] = {
        [QUEUED_FOR_QUOTA] = "quota", [QUEUED_FOR_ROOM] = "room", [QUEUED_OTHERWISE] = "other"};

    return codes[state];
}
