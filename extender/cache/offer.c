#include "offer.h"

#include "store_nodes.h"

enum {
    WORD_BITS = 64,
};

struct offer *offer_new(const struct store *store, const struct decision *decision)
{
    uint32_t word_count = (uint32_t)(store->view.positions / WORD_BITS + 1);
    struct offer *offer = xcalloc(1, sizeof *offer + word_count * sizeof *offer->words);

    offer->next_serial = store->next_serial;
    offer->word_count = word_count;
    for (size_t i = 0; i < decision->count; i++) {
        const struct node_entry *entry = store_find_node_entry(store, decision->candidates[i].name);

        if (entry) {
            offer->words[entry->node->position / WORD_BITS] |= UINT64_C(1)
                                                               << entry->node->position % WORD_BITS;
        }
    }
    return offer;
}

struct offer *offer_of_every_node(void)
{
    return NEW(struct offer, 1);
}

bool offer_predates(const struct offer *offer, const struct node_info *node)
{
    return node->serial >= offer->next_serial;
}

bool offer_has(const struct offer *offer, const struct node_info *node)
{
    uint32_t word = node->position / WORD_BITS;

    return !offer_predates(offer, node) && word < offer->word_count &&
           (offer->words[word] >> node->position % WORD_BITS & 1);
}
