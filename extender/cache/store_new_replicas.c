/* A queue of replicas that we have just placed, whose services may now need deletion costs. */
#include "decode/decode.h"
#include "store_state.h"

enum {
    MOST_NEW_REPLICAS = 1000,
};

const struct pod *store_take_new_replica(struct store *store)
{
    const struct pod *pod = NULL;

    if (store->new_replicas.length > 0) {
        pod = *(const struct pod **)store->new_replicas.data;
        buffer_consume(&store->new_replicas, sizeof(void *));
    }
    return pod;
}

void store_note_new_replica(struct store *store, const struct pod *pod)
{
    struct buffer *list = &store->new_replicas;
    const struct pod **pods = (const struct pod **)list->data;
    size_t count = list->length / sizeof(void *);

    for (size_t i = 0; i < count; i++) {
        if (pods[i]->traits == pod->traits) {
            return;
        }
    }
    if (count == MOST_NEW_REPLICAS) {
        pod_release(store_take_new_replica(store));
    }
    buffer_append(list, (const void *)&pod, sizeof(void *));
    pod_retain(pod);
}

void store_free_new_replicas(struct store *store)
{
    while (store->new_replicas.length > 0) {
        pod_release(store_take_new_replica(store));
    }
    buffer_free(&store->new_replicas);
}
