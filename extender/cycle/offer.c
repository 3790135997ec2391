#include "offer.h"

#include "base/counted.h"

enum {
    WORD_BITS = 64,
};

static void set_bit(struct offer *offer, const struct node_info *node)
{
    offer->words[node->position / WORD_BITS] |= UINT64_C(1) << node->position % WORD_BITS;
}

struct offer *offer_new(const struct store *store, const struct candidate *candidates, size_t count)
{
    const struct snapshot *view = store_view(store);
    uint32_t word_count = (uint32_t)(view->positions / WORD_BITS + 1);
    struct offer *offer = counted_new(sizeof *offer + word_count * sizeof *offer->words, NULL);

    offer->next_serial = store_next_serial(store);
    offer->word_count = word_count;
    for (size_t i = 0; i < count; i++) {
        const struct node_info *node = candidates[i].node;

        if (node && node->references > 0) {
            set_bit(offer, node);
        }
    }
    return offer;
}

struct offer *offer_of_every_node(void)
{
    return counted_new(sizeof(struct offer), NULL);
}

void offer_add(struct offer **offer, const struct store *store, const struct node_info *node)
{
    struct offer *before = *offer;

    if (!before || offer_predates(before, node)) {
        *offer = offer_new(store, NULL, 0);
    }
    if (before && before != *offer) {
        FOR_EACH_NODE(other, store_view(store)) {
            if (offer_has(before, other)) {
                set_bit(*offer, other);
            }
        }
        counted_release(before);
    }
    set_bit(*offer, node);
}

bool offer_predates(const struct offer *offer, const struct node_info *node)
{
    return node->serial >= offer->next_serial;
}

bool offer_has(const struct offer *offer, const struct node_info *node)
{
    return offer && node && !offer_predates(offer, node) &&
           node->position / WORD_BITS < offer->word_count &&
           (offer->words[node->position / WORD_BITS] >> node->position % WORD_BITS & 1);
}
