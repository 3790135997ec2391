/* A search by backtracking, over claims, their requests, each one's choices and then the devices in
 * their order. The first allocation that it finds is the one that kube-scheduler would make. */
#include "device_use.h"

enum {
    MOST_STEPS = 20000,

    /* A memo holds a kind's serial, this bit, and below it a bit for each choice that suits. */
    MEMO_NEEDS_SEARCH = 1 << MOST_DEVICE_CHOICES,
    MEMO_SERIAL_SHIFT = MOST_DEVICE_CHOICES + 1,
};

/* The request that is being served. */
struct place {
    size_t claim;
    size_t request;
};

struct search {
    struct device_use *use;
    const struct pod_claims *claims;
    size_t pod; /* as in a pick */
    int steps;
    int fallbacks;
    bool is_unknown;
    bool has_failed_selector;
    struct place furthest; /* that the search has reached */
};

static bool serve_from(struct search *search, struct place place);

static bool has_capacities(const struct device_kind *kind, const struct counters *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        const struct capacity *capacity = device_capacity(kind, wanted->items[i].key);

        if (!capacity || capacity->value < wanted->items[i].amount) {
            return false;
        }
    }
    return true;
}

/* Unless all devices are asked for, kube-scheduler tries no selector on one that is taken. */
static bool is_selected(struct search *search, const struct device_class *class,
                        const struct pick *pick)
{
    const struct device *device = search->use->devices->items[pick->index];
    bool is_taken = search->use->holders[pick->index] > 0 && !device->kind->is_shareable;

    if (is_taken && pick->choice->count > 0) {
        return false;
    }
    enum cel_result result = class ? selectors_match(&class->selectors, device) : CEL_UNKNOWN;

    if (result == CEL_TRUE) {
        result = selectors_match(&pick->choice->selectors, device);
    }
    search->has_failed_selector |= result == CEL_ERROR && !search->is_unknown;
    search->is_unknown |= result == CEL_ERROR || result == CEL_UNKNOWN;
    return result == CEL_TRUE && has_capacities(device->kind, &pick->choice->capacities);
}

static bool is_tolerated(const struct device_choice *choice, const struct device *device)
{
    for (size_t i = 0; i < device->taint_count; i++) {
        if (!constraints_tolerate(&choice->tolerations, &device->taints[i])) {
            return false;
        }
    }
    return true;
}

/* The other picks that the claim's constraint of that index applies to all have the element, or
 * for a distinct attribute none has. */
static bool others_agree(const struct device_use *use, const struct pick *pick, size_t index,
                         uint64_t element)
{
    const struct attribute_constraint *rule = &pick->claim->spec->constraints[index];

    for (size_t i = 0; i < use->pick_count; i++) {
        const struct pick *other = &use->picks[i];
        const struct device *device = use->devices->items[other->index];

        if (is_pick_of(other, pick->claim, pick->pod) && other->choice->constraints >> index & 1 &&
            property_contains(device_property(device, false, rule->domain, rule->name), element) ==
                rule->is_distinct) {
            return false;
        }
    }
    return true;
}

/* Lists match if one element is in all of them, and are distinct if none is in two. */
static bool meets_constraint(const struct device_use *use, const struct pick *pick, size_t index)
{
    const struct attribute_constraint *rule = &pick->claim->spec->constraints[index];
    const struct property *own =
        device_property(use->devices->items[pick->index], false, rule->domain, rule->name);
    size_t agreeing = 0;

    for (size_t i = 0; own && i < property_size(own); i++) {
        agreeing += others_agree(use, pick, index, property_element(own, i));
    }
    return own && (rule->is_distinct ? agreeing == property_size(own) : agreeing > 0);
}

static bool may_pick(struct search *search, const struct pick *pick)
{
    bool may = is_tolerated(pick->choice, search->use->devices->items[pick->index]) &&
               device_use_allows(search->use, pick);

    for (size_t i = 0; may && i < pick->claim->spec->constraint_count; i++) {
        may = !(pick->choice->constraints >> i & 1) || meets_constraint(search->use, pick, i);
    }
    search->is_unknown |= ++search->steps > MOST_STEPS;
    return may && !search->is_unknown;
}

static struct place next_place(struct place place)
{
    return (struct place){place.claim, place.request + 1};
}

/* Takes `count` more devices from the pick's index on, and then serves the requests that follow. */
static bool take_some(struct search *search, struct place place, struct pick pick, int32_t count)
{
    struct device_use *use = search->use;
    const struct device_class *class =
        device_class_named(use->devices->classes, pick.choice->class_name);

    if (count == 0) {
        return serve_from(search, next_place(place));
    }
    while (pick.index + (size_t)count <= use->devices->total && !search->is_unknown) {
        bool takes = is_selected(search, class, &pick) && may_pick(search, &pick);
        const size_t before = use->pick_count;

        if (takes) {
            device_use_take(use, pick);
        }
        pick.index++;
        if (takes && take_some(search, place, pick, count - 1)) {
            return true;
        }
        device_use_keep(use, before);
    }
    return false;
}

static bool take_all(struct search *search, struct place place, struct pick pick)
{
    struct device_use *use = search->use;
    const struct device_class *class =
        device_class_named(use->devices->classes, pick.choice->class_name);
    const size_t before = use->pick_count;

    for (; pick.index < use->devices->total; pick.index++) {
        if (!is_selected(search, class, &pick)) {
            continue;
        }
        if (!may_pick(search, &pick)) {
            return false;
        }
        device_use_take(use, pick);
    }
    return use->pick_count > before && serve_from(search, next_place(place));
}

/* Without this, a request for a few too many would try every smaller set first. */
static bool has_enough(struct search *search, struct pick pick)
{
    const struct device_use *use = search->use;
    const struct device_class *class =
        device_class_named(use->devices->classes, pick.choice->class_name);
    int32_t count = 0;

    for (; pick.index < use->devices->total && count < pick.choice->count; pick.index++) {
        count += is_selected(search, class, &pick) && may_pick(search, &pick);
    }
    return count == pick.choice->count;
}

static bool serve_request(struct search *search, struct place place)
{
    const struct pod_claim *claim = &search->claims->items[place.claim];
    const struct device_request *request = &claim->spec->requests[place.request];
    const size_t before = search->use->pick_count;

    if (place.claim > search->furthest.claim ||
        (place.claim == search->furthest.claim && place.request > search->furthest.request)) {
        search->furthest = place;
    }
    for (size_t i = 0; i < request->choice_count && !search->is_unknown; i++) {
        const struct pick pick = {
            .claim = claim, .pod = search->pod, .choice = &request->choices[i]};
        int32_t count = pick.choice->count;

        if (count == 0 ? take_all(search, place, pick)
                       : has_enough(search, pick) && take_some(search, place, pick, count)) {
            search->fallbacks += (int)i;
            return true;
        }
        device_use_keep(search->use, before);
    }
    return false;
}

/* Returns whether any of its devices is on this node. */
static bool take_allocated(struct device_use *use, const struct pod_claim *claim, size_t pod)
{
    const size_t before = use->pick_count;

    for (size_t i = 0; claim->is_allocated && i < claim->source->device_count; i++) {
        const struct allocated_device *result = &claim->source->devices[i];

        for (size_t index = 0; index < use->devices->total; index++) {
            if (use->devices->items[index]->key == result->key) {
                device_use_take(use, (struct pick){index, claim, pod, .result = result});
            }
        }
    }
    return use->pick_count > before;
}

/* A claim that has its devices elsewhere gets new ones, once its only pod has moved. */
static bool serve_from(struct search *search, struct place place)
{
    const struct place next_claim = {.claim = place.claim + 1};

    if (place.claim == search->claims->count) {
        return true;
    }
    const struct pod_claim *claim = &search->claims->items[place.claim];

    if (place.request == 0) {
        if (claim->is_for_request || device_use_has_claim(search->use, claim, search->pod) ||
            take_allocated(search->use, claim, search->pod)) {
            return serve_from(search, next_claim);
        }
        if (claim->is_pinned) {
            return false;
        }
    }
    while (place.request < claim->spec->request_count &&
           !((claim->gpu_requests | claim->other_requests) >> place.request & 1)) {
        place.request++;
    }
    return place.request < claim->spec->request_count ? serve_request(search, place)
                                                      : serve_from(search, next_claim);
}

/* What is allocated goes first, so that a pod which is still being placed gets what is left. */
void take_for_pods(struct device_use *use, const struct node_info *node)
{
    for (size_t pod = 0; pod < node->pods.count; pod++) {
        const struct pod_claims *claims = node->pods.items[pod]->request->claims;

        for (size_t i = 0; claims && i < claims->count; i++) {
            if (!device_use_has_claim(use, &claims->items[i], pod)) {
                take_allocated(use, &claims->items[i], pod);
            }
        }
    }
    for (size_t pod = 0; pod < node->pods.count; pod++) {
        struct search search = {use, node->pods.items[pod]->request->claims, .pod = pod};
        const size_t before = use->pick_count;

        if (search.claims && !serve_from(&search, (struct place){0})) {
            device_use_keep(use, before);
        }
    }
}

static void add_units(struct allocation *allocation, const char *resource, int32_t units,
                      bool is_exclusive)
{
    size_t at = 0;

    while (at < allocation->gpu_count && !same_text(allocation->gpus[at].resource, resource)) {
        at++;
    }
    if (resource && at < MAX_GPU_REQUESTS) {
        const struct gpu_request before = allocation->gpus[at];

        allocation->gpus[at] =
            (struct gpu_request){resource, before.units + units, 1, true,
                                 is_exclusive && (!before.resource || before.is_exclusive)};
        allocation->gpu_count = (uint8_t)max64(allocation->gpu_count, (int64_t)at + 1);
    }
}

static void add_pick(struct allocation *allocation, const struct device_use *use, size_t index)
{
    const struct device *device = use->devices->items[use->picks[index].index];
    const int32_t units = pick_units(use, &use->picks[index]);
    int64_t *least = &allocation->least_partition_memory;

    if (use->picks[index].index >= use->devices->count) {
        return;
    }
    add_units(allocation, device->resource, units, device->kind->measure && units == device->units);
    allocation->has_mig_parent |= device->is_mig_parent;
    if (device_is_partition(device)) {
        *least = *least > 0 ? min64(*least, device_memory(device)) : device_memory(device);
        if (!is_partitioned(use, device->counter_set, index)) {
            allocation->opened_cards++;
        }
    }
}

/* A claim that other pods have brought to the node adds no units to its pool. */
static void sum_picks(const struct search *search, size_t first, struct allocation *allocation)
{
    const struct device_use *use = search->use;

    allocation->fallbacks = (uint8_t)min64(search->fallbacks, UINT8_MAX);
    for (size_t i = 0; i < use->pick_count; i++) {
        const struct pick *pick = &use->picks[i];
        const struct device *device = use->devices->items[pick->index];

        if (i >= first) {
            add_pick(allocation, use, i);
        } else if (pick->index < use->devices->count &&
                   find_claim(search->claims, pick->claim->key)) {
            add_units(allocation, device->resource, 0, false);
        }
    }
}

static const struct device_choice *other_choice_at(const struct pod_claims *claims,
                                                   struct place place)
{
    const struct pod_claim *claim = &claims->items[place.claim];

    return claim->other_requests >> place.request & 1 ? claim->spec->requests[place.request].choices
                                                      : NULL;
}

/* NULL if the pod claims GPUs too. */
static const struct device_choice *first_other_choice(const struct pod_claims *claims)
{
    for (size_t i = 0; !claims->has_gpus && i < claims->count; i++) {
        if (claims->items[i].other_requests) {
            return other_choice_at(
                claims, (struct place){i, (size_t)__builtin_ctz(claims->items[i].other_requests)});
        }
    }
    return NULL;
}

static enum allocation_result search_node(const struct pod_claims *claims,
                                          const struct node_info *node, bool is_empty,
                                          struct allocation *allocation)
{
    struct device_use use = device_use_begin(node->object->devices);
    struct search search = {&use, claims, .pod = SIZE_MAX};

    if (!is_empty) {
        take_for_pods(&use, node);
    }
    const size_t first = use.pick_count;
    bool is_served = serve_from(&search, (struct place){0});

    if (is_served) {
        sum_picks(&search, first, allocation);
    } else {
        allocation->lacking = other_choice_at(claims, search.furthest);
        allocation->lacking =
            allocation->lacking ? allocation->lacking : first_other_choice(claims);
    }
    device_use_end(&use);
    if (search.is_unknown) {
        allocation->has_failed_selector = search.has_failed_selector;
        return ALLOCATION_UNKNOWN;
    }
    return is_served ? ALLOCATED : NOT_ALLOCATED;
}

/* The usual claim on the usual node takes no search: the pool's counts answer it. */

static uint32_t find_suitable_choices(const struct device_request *request,
                                      const struct node_info *node)
{
    uint32_t bits = 0;

    for (size_t i = 0; i < request->choice_count; i++) {
        const struct device_choice *choice = &request->choices[i];
        const struct device_class *class =
            device_class_named(node->object->devices->classes, choice->class_name);
        enum cel_result result =
            class ? selectors_match_kind(&class->selectors, node->only_kind) : CEL_UNKNOWN;

        if (result == CEL_TRUE) {
            result = selectors_match_kind(&choice->selectors, node->only_kind);
        }
        if (result == CEL_ERROR || result == CEL_UNKNOWN) {
            return MEMO_NEEDS_SEARCH;
        }
        bits |=
            (uint32_t)(result == CEL_TRUE && has_capacities(node->only_kind, &choice->capacities))
            << i;
    }
    return bits;
}

static uint32_t suitable_choices(const struct pod_claims *claims, const struct node_info *node)
{
    const uint32_t serial = node->only_kind->serial;
    _Atomic uint32_t *slot = (_Atomic uint32_t *)&claims->memo[serial % KIND_MEMO_SLOTS];
    uint32_t known = atomic_load_explicit(slot, memory_order_relaxed);

    if (known >> MEMO_SERIAL_SHIFT != serial) {
        known = serial << MEMO_SERIAL_SHIFT |
                find_suitable_choices(&claims->items[0].spec->requests[0], node);
        atomic_store_explicit(slot, known, memory_order_relaxed);
    }
    return known;
}

static enum allocation_result count_out(const struct device_request *request, uint32_t suitable,
                                        const struct pool *pool, int32_t free_units,
                                        struct allocation *allocation)
{
    for (size_t i = 0; i < request->choice_count; i++) {
        int32_t count = request->choices[i].count ? request->choices[i].count : pool->allocatable;

        if (suitable >> i & 1 && count <= free_units) {
            add_units(allocation, pool->resource, count, false);
            allocation->fallbacks = (uint8_t)i;
            return ALLOCATED;
        }
    }
    return NOT_ALLOCATED;
}

static enum allocation_result allocate_on(const struct pod_claims *claims,
                                          const struct node_info *node, bool is_empty,
                                          struct allocation *allocation)
{
    *allocation = (struct allocation){0};
    if (!node->has_devices && !(claims->has_others && node->object && node->object->devices)) {
        allocation->lacking = first_other_choice(claims);
        return NOT_ALLOCATED;
    }
    uint32_t suitable =
        claims->is_simple && node->only_kind ? suitable_choices(claims, node) : MEMO_NEEDS_SEARCH;
    if (suitable & MEMO_NEEDS_SEARCH) {
        return search_node(claims, node, is_empty, allocation);
    }
    const struct pool *pool = &node->pools[0];
    return count_out(&claims->items[0].spec->requests[0], suitable, pool,
                     is_empty ? pool->allocatable : pool_free(pool), allocation);
}

enum allocation_result allocate(const struct pod_claims *claims, const struct node_info *node,
                                struct allocation *allocation)
{
    return allocate_on(claims, node, false, allocation);
}

enum allocation_result allocate_if_empty(const struct pod_claims *claims,
                                         const struct node_info *node,
                                         struct allocation *allocation)
{
    return allocate_on(claims, node, true, allocation);
}
