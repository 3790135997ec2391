/* Open addressing, at most half full. Only nodes' labels are hashed, which no tenant chooses. */
#include "policy/model/domains.h"

#include <stdlib.h>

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

static bool make_room(struct domains *domains)
{
    if (2 * domains->size < domains->capacity) {
        return true;
    }
    struct domains larger = *domains;
    larger.capacity = domains->capacity ? 2 * domains->capacity : FIRST_CAPACITY;
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots) {
        domains->failed = true;
        return false;
    }
    for (size_t i = 0; i < domains->capacity; i++) {
        const struct domain *domain = &domains->slots[i];

        if (domain->label.key) {
            *slot_of(&larger, domain->label.key, domain->label.value) = *domain;
        }
    }
    free(domains->slots);
    *domains = larger;
    return true;
}

void domains_add(struct domains *domains, const char *key, const char *value, int64_t amount)
{
    if (value && make_room(domains)) {
        struct domain *domain = slot_of(domains, key, value);

        domains->size += !domain->label.key;
        domain->label = (struct label){key, value};
        domain->count += amount;
    }
}

int64_t domains_count(const struct domains *domains, const char *key, const char *value)
{
    return value && domains->slots ? slot_of(domains, key, value)->count : 0;
}

bool domains_finish(struct domains *domains)
{
    bool failed = domains->failed;

    free(domains->slots);
    *domains = (struct domains){0};
    return !failed;
}
