#include "node_index.h"

#include "base/hash.h"

enum {
    BATCH = 128,
};

/* The name itself is not compared: two of 50,000 names share a hash once in ten billion clusters.
 */
struct index_slot {
    uint64_t name_hash;
    uint32_t place; /* the node's position plus 1; 0 if the slot is free */
};

/* Open addressing, at most half full. */
struct node_index {
    size_t mask;
    struct index_slot slots[];
};

static struct index_slot *probe(struct node_index *index, uint64_t name_hash)
{
    size_t at = name_hash & index->mask;

    while (index->slots[at].place && index->slots[at].name_hash != name_hash) {
        at = (at + 1) & index->mask;
    }
    return &index->slots[at];
}

static struct node_index *build(const struct store *store)
{
    size_t size = 2;

    while (size < 2 * (size_t)HASH_COUNT(store->nodes)) {
        size *= 2;
    }
    struct node_index *index = xcalloc(1, sizeof *index + size * sizeof *index->slots);

    index->mask = size - 1;
    FOR_EACH_NODE(node, &store->view) {
        uint64_t name_hash = hash_text(node->object->name);

        *probe(index, name_hash) = (struct index_slot){name_hash, node->position + 1};
    }
    return index;
}

/* Hashes a batch first and probes after, so that the table's cache misses overlap. */
static void find_batch(const struct store *store, struct candidate *candidates, size_t count)
{
    struct node_index *index = store->index;
    uint64_t hashes[BATCH];

    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_text(candidates[i].name);
        __builtin_prefetch(&index->slots[hashes[i] & index->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t place = probe(index, hashes[i])->place;

        candidates[i].node = place ? store->view.nodes[place - 1] : NULL;
    }
}

void store_find_nodes(struct store *store, struct candidate *candidates, size_t count)
{
    if (!store->index) {
        store->index = build(store);
    }
    for (size_t done = 0; done < count; done += BATCH) {
        find_batch(store, candidates + done, count - done < BATCH ? count - done : BATCH);
    }
}

void node_index_discard(struct store *store)
{
    free(store->index);
    store->index = NULL;
}
