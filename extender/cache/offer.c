#include "offer.h"

enum {
    WORD_BITS = 64,
};

/* Pods can name a node, and so give it an entry, before the watch shows it. */
static const struct node_entry *find_even_unseen(const struct store *store, const char *name)
{
    struct node_entry *entry = NULL;

    HASH_FIND_STR(store->nodes, name, entry);
    return entry;
}

struct offer *offer_new(const struct store *store, const struct decision *decision)
{
    uint32_t word_count = (uint32_t)(store->cluster.node_slots / WORD_BITS + 1);
    struct offer *offer = calloc(1, sizeof *offer + word_count * sizeof *offer->words);

    if (!offer) {
        return NULL;
    }
    offer->next_serial = store->next_serial;
    offer->word_count = word_count;
    for (size_t i = 0; i < decision->count; i++) {
        const struct node_entry *entry = find_even_unseen(store, decision->candidates[i].name);

        if (entry) {
            offer->words[entry->position / WORD_BITS] |= UINT64_C(1) << entry->position % WORD_BITS;
        }
    }
    return offer;
}

struct offer *offer_of_every_node(void)
{
    return calloc(1, sizeof(struct offer));
}

bool offer_predates(const struct offer *offer, const struct node_entry *entry)
{
    return entry->node.serial >= offer->next_serial;
}

bool offer_has(const struct offer *offer, const struct node_entry *entry)
{
    uint32_t word = entry->position / WORD_BITS;

    return !offer_predates(offer, entry) && word < offer->word_count &&
           (offer->words[word] >> entry->position % WORD_BITS & 1);
}
