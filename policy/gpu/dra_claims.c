/* A pod's claims, from the objects that it names. */
#include "policy/gpu/dra.h"
#include "policy/model/memory.h"

static bool allows_driver(const struct device_class *class, const struct device_choice *choice,
                          const char *driver)
{
    return selectors_allow_driver(&class->selectors, driver) &&
           selectors_allow_driver(&choice->selectors, driver);
}

/* False for a class that is not known, too. */
static bool may_get_gpus(const struct snapshot *snapshot, const struct device_choice *choice)
{
    const struct names *others = &snapshot->settings->dra_drivers;
    const struct device_class *class =
        device_class_named(snapshot->objects[KIND_DEVICE_CLASS], choice->class_name);
    bool may = class && allows_driver(class, choice, NVIDIA_DRIVER);

    for (size_t i = 0; class && !may && i < others->count; i++) {
        may = allows_driver(class, choice, others->items[i]);
    }
    return may;
}

/* For a choice that may get GPUs, so its class is known. */
static bool asks_for_part(const struct snapshot *snapshot, const struct device_choice *choice)
{
    const struct device_class *class =
        device_class_named(snapshot->objects[KIND_DEVICE_CLASS], choice->class_name);

    return choice->capacities.count > 0 || !selectors_allow_whole_card(&class->selectors) ||
           !selectors_allow_whole_card(&choice->selectors);
}

/* Slices that belong to no node are not read, so nothing is known of devices that may be in them.
 */
static bool is_for_node_devices(const struct snapshot *snapshot, const struct device_choice *choice)
{
    const struct object_table unattached = node_slices(snapshot, "");
    const struct device_class *class =
        device_class_named(snapshot->objects[KIND_DEVICE_CLASS], choice->class_name);

    for (size_t i = 0; class && i < unattached.count; i++) {
        const struct resource_slice *slice =
            (const struct resource_slice *)unattached.slots[i].object;

        if (allows_driver(class, choice, slice->driver)) {
            return false;
        }
    }
    return class && snapshot_has_read(snapshot, KIND_RESOURCE_SLICE);
}

static void sort_request(struct pod_claims *claims, struct pod_claim *claim,
                         const struct snapshot *snapshot, size_t index)
{
    const struct device_request *request = &claim->spec->requests[index];
    bool is_for_gpus = true;
    bool is_for_others = true;

    for (size_t i = 0; i < request->choice_count; i++) {
        const bool may = may_get_gpus(snapshot, &request->choices[i]);

        is_for_gpus &= may;
        is_for_others &= !may && is_for_node_devices(snapshot, &request->choices[i]);
    }
    for (size_t i = 0; is_for_gpus && i < request->choice_count; i++) {
        claims->asks_for_part |=
            claim->spec->is_shared || asks_for_part(snapshot, &request->choices[i]);
    }
    claim->gpu_requests |= is_for_gpus ? 1U << index : 0;
    claim->other_requests |= is_for_others && !is_for_gpus ? 1U << index : 0;
    claims->is_in_doubt |= !is_for_gpus && !is_for_others;
    claims->has_choices |= is_for_gpus && request->choice_count > 1;
}

static bool has_other_users(const struct resource_claim *claim, const struct pod *pod)
{
    return claim->is_for_group || !pod->node_name ||
           claim->pods.count > (size_t)names_contain(&claim->pods, pod->uid);
}

static bool holds_gpus_of(const struct resource_claim *claim, const struct node_info *node)
{
    const struct node_devices *devices = node && node->has_devices ? node->object->devices : NULL;

    for (size_t i = 0; devices && i < devices->count; i++) {
        for (size_t held = 0; held < claim->device_count; held++) {
            if (claim->devices[held].key == devices->items[i]->key) {
                return claim->spec->request_count > 0;
            }
        }
    }
    return false;
}

/* Until its own claim is in the watch, a pod's template says what that will be. */
static void add_claim(struct pod_claims *claims, const struct snapshot *snapshot,
                      const struct pod *pod, const struct node_info *node,
                      const struct claim_reference *named)
{
    const struct resource_claim *own =
        snapshot_claim(snapshot, KIND_RESOURCE_CLAIM, pod, named->claim);
    const struct resource_claim *source =
        own              ? own
        : named->implied ? named->implied
                         : snapshot_claim(snapshot, KIND_CLAIM_TEMPLATE, pod, named->template);
    const bool is_named =
        (!named->template && !named->is_for_request) || (own && own->is_for_group);
    const bool is_allocated = own && own->is_allocated && (is_named || !pod->is_copy);

    if (!source || source->spec->is_unread) {
        claims->is_in_doubt |= !named->is_for_request;
        return;
    }
    struct pod_claim claim = {
        .key = is_named ? fold_text(fold_text(FOLD_SEED, pod->namespace_name), named->claim) : 0,
        .source = source,
        .spec = source->spec,
        .is_allocated = is_allocated,
        .is_named = is_named,
        .is_pinned = is_allocated && (is_named ? has_other_users(own, pod) : !pod->node_name),
        .is_for_request = named->is_for_request,
    };

    /* A request with adminAccess takes nothing, and is left out without a doubt. */
    for (size_t i = 0; i < claim.spec->request_count; i++) {
        if (!claim.spec->requests[i].has_admin_access) {
            sort_request(claims, &claim, snapshot, i);
        }
    }
    /* Its class may be gone, or a GPU may have been one choice among other devices. */
    if (claim.gpu_requests == 0 && is_allocated && holds_gpus_of(own, node)) {
        claim.gpu_requests = UINT32_MAX;
    }
    if (claim.gpu_requests != 0 || claim.other_requests != 0) {
        claims->items[claims->count++] = claim;
        claims->has_gpus |= claim.gpu_requests != 0 && !claim.is_for_request;
        claims->has_others |= claim.other_requests != 0 && !claim.is_for_request;
    }
}

static bool is_simple(const struct pod_claims *claims)
{
    const struct pod_claim *only = claims->items;

    return claims->count == 1 && !only->is_named && !only->is_allocated &&
           only->spec->request_count == 1 && only->spec->constraint_count == 0;
}

/* Its first choice, if any node could give that. */
static enum allocation_result allocate_anywhere(const struct snapshot *snapshot,
                                                const struct pod_claims *claims,
                                                struct allocation *best)
{
    enum allocation_result found = NOT_ALLOCATED;

    FOR_EACH_NODE(node, snapshot) {
        struct allocation here;
        enum allocation_result result = allocate_if_empty(claims, node, &here);

        if (result == ALLOCATED && (found != ALLOCATED || here.fallbacks < best->fallbacks)) {
            *best = here;
            found = ALLOCATED;
        }
        if (result == ALLOCATION_UNKNOWN || (found == ALLOCATED && best->fallbacks == 0)) {
            return found == ALLOCATED ? found : result;
        }
    }
    return found;
}

/* A pod that no node could serve still waits for GPUs, under the name of its class. */
static void sum_up(struct pod_claims *claims, const struct snapshot *snapshot,
                   const struct pod *pod, const struct node_info *node)
{
    struct allocation allocation = {0};
    enum allocation_result result =
        node ? allocate_if_empty(claims, node, &allocation) : NOT_ALLOCATED;

    if (result == NOT_ALLOCATED && !pod->node_name) {
        result = allocate_anywhere(snapshot, claims, &allocation);
    }
    claims->is_in_doubt |= result == ALLOCATION_UNKNOWN;
    if (result == NOT_ALLOCATED) {
        const struct pod_claim *first = claims->items;

        while (first->gpu_requests == 0) {
            first++;
        }
        const struct device_choice *choice =
            first->spec->requests[__builtin_ctz(first->gpu_requests)].choices;

        claims->gpus[claims->gpu_count++] = (struct gpu_request){
            choice->class_name, (int32_t)max64(choice->count, 1), 1, .is_claimed = true};
    }
    for (size_t i = 0; result == ALLOCATED && i < allocation.gpu_count; i++) {
        claims->gpus[claims->gpu_count++] = allocation.gpus[i];
    }
}

struct pod_claims *pod_claims_new(const struct snapshot *snapshot, const struct pod *pod,
                                  const struct node_info *node)
{
    if (pod->resource_claim_count == 0) {
        return NULL;
    }
    struct pod_claims *claims =
        xcalloc(1, sizeof *claims + pod->resource_claim_count * sizeof *claims->items);

    for (size_t i = 0; i < pod->resource_claim_count; i++) {
        add_claim(claims, snapshot, pod, node, &pod->resource_claims[i]);
    }
    if (claims->has_gpus) {
        claims->is_simple = is_simple(claims);
        sum_up(claims, snapshot, pod, node);
    }
    return claims;
}

struct pod_list claim_sharers(const struct node_info *node, const struct pod_request *request,
                              enum gpu_mode *mode)
{
    const struct pod_claims *claims = request->claims;
    struct pod_list sharers = {0};

    for (size_t i = 0; claims && i < claims->count && sharers.count == 0; i++) {
        const struct pod_claim *claim = &claims->items[i];

        if (!claim->is_named || claim->gpu_requests == 0) {
            continue;
        }
        FOR_EACH_POD(info, node_gpu_pods(node)) {
            if (info->request->claims != claims && find_claim(info->request->claims, claim->key)) {
                pod_list_add(&sharers, info);
            }
        }
        if (sharers.count > 0 || claim->spec->is_shared) {
            *mode = claim->spec->sharing;
        }
    }
    return sharers;
}
