#include "store_queue.h"

#include <stdio.h>

#include "decode/decode.h"
#include "decode/queued_pod.h"
#include "store_pods.h"

enum {
    WORKLOADS_PER_REREAD = 16,

    /* Stand-ins are bounded, as anyone who can make a Job can name any number of pods. */
    MOST_STAND_INS = 20000,
};

struct stand_in_uid {
    char text[2 * POD_KEY_BYTES];
};

static struct stand_in_uid uid_of(const struct kueue_workload *workload, size_t index)
{
    struct stand_in_uid uid;

    snprintf(uid.text, sizeof uid.text, "queued/%s/%s/%zu", workload->meta.namespace_name,
             workload->meta.name, index);
    return uid;
}

static void put_stand_in(struct store *store, const struct pod *pod)
{
    struct pod_entry *entry = store_find_pod(store, pod->uid);

    store->stand_ins += !entry;
    store_move(store, entry ? entry : store_add_entry(store, pod), pod, NULL, BINDING_WAITING);
    pod_release(pod);
}

/* Numbers them from `*count`, which it advances. False once the store takes no more. */
static bool put_set(struct store *store, const struct kueue_workload *workload,
                    const struct kueue_pod_set *set, size_t *count)
{
    const struct flavors flavors = flavors_for(&store->view, workload, set);
    const struct pod *model = queued_pod_new(set->pod, "", workload, set, &flavors);
    bool has_room = true;

    for (int32_t k = 0; has_room && k < set->count && k < MOST_STAND_INS_OF_A_SET; k++) {
        const struct stand_in_uid uid = uid_of(workload, *count);

        has_room = store->stand_ins < MOST_STAND_INS || store_find_pod(store, uid.text);
        if (has_room) {
            struct pod *pod = pod_copy(model, uid.text, model->name);

            pod->more_pods = k + 1 == MOST_STAND_INS_OF_A_SET ? set->count - (k + 1) : 0;
            put_stand_in(store, pod);
            (*count)++;
        }
    }
    pod_release(model);
    return has_room;
}

/* Returns how many. */
static size_t put_stand_ins(struct store *store, const struct kueue_workload *workload)
{
    size_t count = 0;

    for (size_t i = 0; workload->pods.count == 0 && i < workload->set_count; i++) {
        if (workload->sets[i].pod && !put_set(store, workload, &workload->sets[i], &count)) {
            break;
        }
    }
    return count;
}

/* Brings the waiting pods up to date with the Workload, or with its absence from the table. */
static void follow_workload(struct store *store, const struct kueue_workload *workload, bool exists)
{
    size_t index = exists ? put_stand_ins(store, workload) : 0;

    for (struct pod_entry *entry = NULL;
         (entry = store_find_pod(store, uid_of(workload, index).text)); index++) {
        store_remove_entry(store, entry);
        store->stand_ins--;
    }
    for (size_t i = 0; i < workload->pods.count; i++) {
        struct pod_entry *owner = store_find_pod(store, workload->pods.items[i]);

        if (owner && owner->pod->is_gated) {
            store_refresh(store, owner, owner->pod);
        }
    }
    store->view.now = max64(store->view.now, workload->created);
}

static void mark_workloads_outdated(struct store *store)
{
    store->outdated_workloads = store->view.objects[KIND_WORKLOAD]->count;
}

void queue_put(struct store *store, enum object_kind kind, const struct object_meta *object,
               uint32_t listing)
{
    const struct object_meta *known = object_table_find(store->view.objects[kind], *object);

    if (kind != KIND_WORKLOAD && (!known || ((const struct kueue_setting *)known)->digest !=
                                                ((const struct kueue_setting *)object)->digest)) {
        mark_workloads_outdated(store);
    }
    /* It may push one that is outdated past the mark. */
    store->outdated_workloads += kind == KIND_WORKLOAD && !known && store->outdated_workloads > 0;
    table_put(&store->view, kind, object, listing);
    if (kind == KIND_WORKLOAD) {
        follow_workload(store, (const struct kueue_workload *)object, true);
    }
}

void queue_remove(struct store *store, enum object_kind kind, struct object_meta meta)
{
    const void *known = counted_retain(object_table_find(store->view.objects[kind], meta));

    if (table_remove(&store->view, kind, meta) && kind != KIND_WORKLOAD) {
        mark_workloads_outdated(store);
    } else if (known) {
        follow_workload(store, known, false);
    }
    counted_release(known);
}

void queue_remove_unlisted(struct store *store, enum object_kind kind, uint32_t listing)
{
    for (size_t i = store->view.objects[kind]->count; i-- > 0;) {
        const struct object_slot *slot = &store->view.objects[kind]->slots[i];

        if (slot->listing != listing) {
            queue_remove(store, kind, *slot->object);
        }
    }
}

void queue_reread_some(struct store *store)
{
    const struct object_table *workloads = store->view.objects[KIND_WORKLOAD];

    for (size_t i = 0; i < WORKLOADS_PER_REREAD && store->outdated_workloads > 0; i++) {
        if (--store->outdated_workloads < workloads->count) {
            const struct object_meta *workload = workloads->slots[store->outdated_workloads].object;

            follow_workload(store, (const struct kueue_workload *)workload, true);
        }
    }
}
