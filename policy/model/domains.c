/* Open addressing, at most half full. Only nodes' labels are hashed, which no tenant chooses. */
#include "policy/model/domains.h"

#include "policy/model/memory.h"

enum {
    FIRST_CAPACITY = 16,
};

static struct domain *slot_of(const struct domains *domains, const char *key, const char *value)
{
    const size_t mask = domains->capacity - 1;
    size_t at = (fold_text(FOLD_SEED, value) >> 16) & mask;

    while (domains->slots[at].label.key && !(same_text(domains->slots[at].label.value, value) &&
                                             same_text(domains->slots[at].label.key, key))) {
        at = (at + 1) & mask;
    }
    return &domains->slots[at];
}

static void make_room(struct domains *domains)
{
    if (2 * domains->size < domains->capacity) {
        return;
    }
    struct domains larger = *domains;
    larger.capacity = domains->capacity ? 2 * domains->capacity : FIRST_CAPACITY;
    larger.slots = NEW(struct domain, larger.capacity);
    for (size_t i = 0; i < domains->capacity; i++) {
        const struct domain *domain = &domains->slots[i];

        if (domain->label.key) {
            *slot_of(&larger, domain->label.key, domain->label.value) = *domain;
        }
    }
    free(domains->slots);
    *domains = larger;
}

static void note_key(struct names *keys, const char *key)
{
    if (!names_contain(keys, key)) {
        keys->items = xreallocarray((void *)keys->items, keys->count + 1, sizeof *keys->items);
        keys->items[keys->count++] = key;
    }
}

void domains_add(struct domains *domains, const char *key, const char *value, int64_t amount)
{
    if (!value) {
        return;
    }
    make_room(domains);
    struct domain *domain = slot_of(domains, key, value);

    if (!domain->label.key) {
        domain->label = (struct label){key, value};
        domains->size++;
        note_key(&domains->keys, key);
    }
    domain->count += amount;
}

int64_t domains_count(const struct domains *domains, const char *key, const char *value)
{
    return value && domains->slots ? slot_of(domains, key, value)->count : 0;
}

int64_t domains_sum(const struct domains *domains, const struct labels *labels)
{
    int64_t sum = 0;

    for (size_t i = 0; i < domains->keys.count; i++) {
        const char *key = domains->keys.items[i];

        sum += domains_count(domains, key, labels_get(labels, key));
    }
    return sum;
}

void domains_free(struct domains *domains)
{
    free(domains->slots);
    free((void *)domains->keys.items);
    *domains = (struct domains){0};
}
