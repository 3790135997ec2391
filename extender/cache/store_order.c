#include "store_order.h"

#include <stdlib.h>

#include "node_index.h"
#include "policy/model/memory.h"
#include "store_nodes.h"
#include "store_pods.h"

static int by_node_name(const void *left, const void *right)
{
    return strcmp((*(struct node_entry *const *)left)->name,
                  (*(struct node_entry *const *)right)->name);
}

/* A spare position stays where it is. */
void store_sort_nodes(struct store *store)
{
    struct node_entry **entries = NEW(struct node_entry *, store->view.positions + 1);
    bool *is_taken = NEW(bool, store->view.positions + 1);
    uint32_t *moved_to = NEW(uint32_t, store->view.positions + 1);
    size_t count = 0;
    uint32_t position = 0;

    for (struct node_entry *entry = store->nodes; entry; entry = entry->hh.next) {
        is_taken[store_edit_node(store, entry)->position] = true;
        entries[count++] = entry;
    }
    qsort((void *)entries, count, sizeof(void *), by_node_name);
    for (size_t i = 0; i < count; i++, position++) {
        struct node_info *node = store_edit_node(store, entries[i]);

        while (!is_taken[position]) {
            position++;
        }
        moved_to[node->position] = position;
        node->position = position;
        store->view.nodes[position] = node;
    }
    shape_counts_move_nodes(&store->shapes, moved_to);
    node_index_discard(store);
    free(moved_to);
    free(is_taken);
    free((void *)entries);
}

/* Pods with GPUs come first on a node. */
static int by_pod_name(const void *left, const void *right)
{
    const struct pod_info *a = *(const struct pod_info *const *)left;
    const struct pod_info *b = *(const struct pod_info *const *)right;
    int order = (b->request->gpu_count > 0) - (a->request->gpu_count > 0);

    order = order ? order
                  : strcmp(a->request->traits->namespace_name, b->request->traits->namespace_name);
    order = order ? order : strcmp(a->name, b->name);
    return order || !a->pod || !b->pod ? order : strverscmp(a->pod->uid, b->pod->uid);
}

static void sort_list(struct pod_list *pods)
{
    if (pods->count > 1) {
        qsort((void *)pods->items, pods->count, sizeof(void *), by_pod_name);
    }
}

void store_sort_pods(struct store *store)
{
    struct pod_list *waiting = &store->view.waiting;

    for (struct node_entry *entry = store->nodes; entry; entry = entry->hh.next) {
        sort_list(&store_edit_node(store, entry)->pods);

        /* Claims that are not allocated yet take their devices in this order. */
        if (entry->node->has_devices) {
            store_set_node_object(store, entry, entry->node->object);
        }
    }
    sort_list(waiting);
    for (size_t i = 0; i < waiting->count; i++) {
        store_find_pod(store, waiting->items[i]->pod->uid)->waiting_place = (uint32_t)i + 1;
    }
}
