#include "device_use.h"

#include <math.h>

#include "policy/model/memory.h"

struct device_use device_use_begin(const struct node_devices *devices)
{
    struct device_use use = {devices, NEW(int32_t, devices->total), .left = devices->counters};

    use.left.items = NEW(struct counter, use.left.count);
    for (size_t i = 0; i < use.left.count; i++) {
        use.left.items[i] = devices->counters.items[i];
    }
    return use;
}

void device_use_end(struct device_use *use)
{
    free(use->holders);
    free(use->left.items);
    free(use->picks);
}

/* -1 if there is none. */
static int64_t amount_in(const struct counters *counters, uint64_t key)
{
    for (size_t i = 0; i < counters->count; i++) {
        if (counters->items[i].key == key) {
            return counters->items[i].amount;
        }
    }
    return -1;
}

/* INT64_MAX if the policy allows no such amount. */
static int64_t rounded_up(const struct capacity *capacity, int64_t wanted)
{
    for (size_t i = 0; i < capacity->values.count; i++) {
        if (capacity->values.items[i].amount >= wanted) {
            return capacity->values.items[i].amount;
        }
    }
    int64_t excess = max64(wanted - capacity->least, 0);
    if (capacity->step > 0 && excess % capacity->step != 0) {
        excess = saturating_add(excess, capacity->step - excess % capacity->step);
    }
    int64_t amount = saturating_add(capacity->least, excess);
    return capacity->values.count > 0 || amount > capacity->most ? INT64_MAX : amount;
}

static int64_t share_of(const struct pick *pick, const struct capacity *capacity)
{
    int64_t amount = amount_in(pick->result ? &pick->result->consumed : &pick->choice->capacities,
                               capacity->key);

    if (amount < 0) {
        return capacity->usual;
    }
    return pick->result ? amount : rounded_up(capacity, amount);
}

static struct counter *counter_for(const struct device_use *use, uint64_t key)
{
    return bsearch(&(struct counter){.key = key}, use->left.items, use->left.count,
                   sizeof *use->left.items, compare_counters);
}

static bool has_left(const struct device_use *use, uint64_t key, int64_t amount)
{
    const struct counter *counter = counter_for(use, key);

    return counter && counter->amount >= amount;
}

bool device_use_allows(const struct device_use *use, const struct pick *pick)
{
    const struct device *device = use->devices->items[pick->index];
    const struct device_kind *kind = device->kind;
    bool is_held = use->holders[pick->index] > 0;

    for (size_t i = 0; !is_held && i < device->consumes.count; i++) {
        if (!has_left(use, device->consumes.items[i].key, device->consumes.items[i].amount)) {
            return false;
        }
    }
    for (size_t i = 0; kind->is_shareable && i < kind->capacity_count; i++) {
        const struct capacity *capacity = &kind->capacities[i];

        if (!has_left(use, share_key(device, capacity->key), share_of(pick, capacity))) {
            return false;
        }
    }
    return kind->is_shareable || !is_held;
}

/* An allocation that exists may name any amount, so the sum wraps rather than overflows. */
static void charge(struct device_use *use, uint64_t key, int64_t amount, int sign)
{
    struct counter *counter = counter_for(use, key);

    if (counter) {
        counter->amount = (int64_t)((uint64_t)counter->amount - (uint64_t)(sign * amount));
    }
}

/* A device takes its counters once, however many share it. */
static void charge_pick(struct device_use *use, const struct pick *pick, int sign)
{
    const struct device *device = use->devices->items[pick->index];
    const struct device_kind *kind = device->kind;
    bool is_alone = use->holders[pick->index] == (sign < 0);

    use->holders[pick->index] += sign;
    for (size_t i = 0; is_alone && i < device->consumes.count; i++) {
        charge(use, device->consumes.items[i].key, device->consumes.items[i].amount, sign);
    }
    for (size_t i = 0; kind->is_shareable && i < kind->capacity_count; i++) {
        const struct capacity *capacity = &kind->capacities[i];

        charge(use, share_key(device, capacity->key), share_of(pick, capacity), sign);
    }
}

void device_use_take(struct device_use *use, struct pick pick)
{
    if (use->pick_count == use->pick_capacity) {
        use->pick_capacity = 2 * use->pick_capacity + use->devices->total;
        use->picks = xreallocarray(use->picks, use->pick_capacity, sizeof pick);
    }
    use->picks[use->pick_count++] = pick;
    charge_pick(use, &pick, +1);
}

void device_use_keep(struct device_use *use, size_t picks)
{
    while (use->pick_count > picks) {
        charge_pick(use, &use->picks[--use->pick_count], -1);
    }
}

bool device_use_has_claim(const struct device_use *use, const struct pod_claim *claim, size_t pod)
{
    for (size_t i = 0; i < use->pick_count; i++) {
        if (is_pick_of(&use->picks[i], claim, pod)) {
            return true;
        }
    }
    return false;
}

int32_t pick_units(const struct device_use *use, const struct pick *pick)
{
    const struct device *device = use->devices->items[pick->index];
    const struct device_kind *kind = device->kind;

    if (!kind->measure) {
        return device->units;
    }
    const int64_t share = max64(share_of(pick, kind->measure), 1);

    if (device_is_partition(device)) {
        const double fraction = (double)share / (double)max64(kind->measure->value, 1);

        return (int32_t)ceil(fmin(fraction, 1) * device->units);
    }
    return (int32_t)min64((share - 1) / kind->unit + 1, device->units);
}

bool is_partitioned(const struct device_use *use, uint64_t counter_set, size_t picks)
{
    for (size_t i = 0; i < picks; i++) {
        const struct device *device = use->devices->items[use->picks[i].index];

        if (device->counter_set == counter_set && device_is_partition(device)) {
            return true;
        }
    }
    return false;
}
