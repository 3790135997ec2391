/* A pod's effective requests, by kube-scheduler's rule. For each resource:
 *
 *     max(containers + sidecars, each init container + the sidecars before it) + overhead
 *
 * While a container is resized in place, it counts with the larger of its old and new sizes.
 */
#include "decoder.h"
#include "policy/gpu/mig.h"
#include "policy/model/quantity.h"

enum {
    TALLY_CPU,
    TALLY_MEMORY,
    TALLY_EPHEMERAL_STORAGE,
    FIRST_EXTENDED_TALLY,

    /* No node offers more extended resources to one pod, and the bound keeps the work linear. */
    MAX_TALLIES = FIRST_EXTENDED_TALLY + 32,

    /* Keeps the search by name linear too. Further containers count as their spec says. */
    MAX_STATUSES = 128,
};

enum role {
    ROLE_CONTAINER,
    ROLE_SIDECAR,
    ROLE_INIT,
};

struct tally {
    const char *resource;
    int64_t running;
    int64_t init_peak;
    int64_t container_peak;
    const cJSON *last_container; /* the last to have named it */
};

struct tallies {
    struct tally items[MAX_TALLIES];
    size_t count;
    const char *zero_request;
};

struct container {
    const cJSON *spec;
    enum role role;
    const cJSON *status; /* NULL unless it reports the container's resources */
    bool resize_is_infeasible;
};

/* NULL if there is none, and `amount` is not worth a new one. */
static struct tally *tally_of(struct tallies *tallies, const char *resource, int64_t amount)
{
    for (size_t i = 0; i < tallies->count; i++) {
        if (same_text(tallies->items[i].resource, resource)) {
            return &tallies->items[i];
        }
    }
    if (amount == 0 || tallies->count == MAX_TALLIES) {
        return NULL;
    }
    tallies->items[tallies->count] = (struct tally){.resource = resource};
    return &tallies->items[tallies->count++];
}

static void add_amount(struct tally *tally, enum role role, int64_t amount)
{
    tally->container_peak = max64(tally->container_peak, amount);
    if (role == ROLE_INIT) {
        tally->init_peak = max64(tally->init_peak, saturating_add(tally->running, amount));
    } else {
        tally->running = saturating_add(tally->running, amount);
    }
}

/* Before 1.33, a field said this. */
static bool is_resize_infeasible(const cJSON *pod_status)
{
    const cJSON *pending =
        json_find_by(json_array(pod_status, "conditions"), "type", "PodResizePending");

    return pending ? json_string_is(pending, "reason", "Infeasible")
                   : json_string_is(pod_status, "resize", "Infeasible");
}

static const cJSON *find_status(const cJSON *statuses, const cJSON *container)
{
    const char *name = json_string(container, "name");
    const cJSON *status = name && statuses ? statuses->child : NULL;

    for (int count = 0; status && count < MAX_STATUSES; status = status->next, count++) {
        if (json_string_is(status, "name", name)) {
            return json_object(status, "resources") ? status : NULL;
        }
    }
    return NULL;
}

static int64_t reported_amount(struct decoder *decoder, const cJSON *list, const char *resource)
{
    const cJSON *member = json_get(list, resource);

    return member ? decoder_quantity(decoder, member, "status") : 0;
}

/* Only CPU and memory can be resized. A size that the node can never give does not count. */
static int64_t held_amount(struct decoder *decoder, const struct container *container,
                           const char *resource, int64_t asked)
{
    if (!container->status || !(same_text(resource, "cpu") || same_text(resource, "memory"))) {
        return asked;
    }
    const cJSON *in_force = json_object(json_object(container->status, "resources"), "requests");
    const cJSON *allocated = json_object(container->status, "allocatedResources");
    int64_t held = max64(reported_amount(decoder, in_force, resource),
                         reported_amount(decoder, allocated, resource));

    return container->resize_is_infeasible ? held : max64(held, asked);
}

static void note_zero_request(struct tallies *tallies, const char *resource)
{
    if (same_text(resource, NVIDIA_GPU)) {
        tallies->zero_request = NVIDIA_GPU;
    } else if (same_text(resource, MANAGED_RESOURCE) && !tallies->zero_request) {
        tallies->zero_request = MANAGED_RESOURCE;
    }
}

static void add_list(struct decoder *decoder, struct tallies *tallies,
                     const struct container *container, const char *list_name)
{
    const cJSON *list = json_object(json_object(container->spec, "resources"), list_name);
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, list) {
        if (!is_container_resource(member->string)) {
            continue;
        }
        int64_t amount = decoder_quantity(decoder, member, list_name);
        if (amount == 0) {
            note_zero_request(tallies, member->string);
        }
        struct tally *tally = tally_of(tallies, member->string, amount);
        if (tally && tally->last_container != container->spec) {
            tally->last_container = container->spec;
            add_amount(tally, container->role,
                       held_amount(decoder, container, member->string, amount));
        }
    }
}

/* The API server fills missing requests from limits; a manifest has not been through it. */
static void add_container(struct decoder *decoder, struct tallies *tallies,
                          const struct container *container)
{
    add_list(decoder, tallies, container, "requests");
    add_list(decoder, tallies, container, "limits");
}

static void add_containers(struct decoder *decoder, struct tallies *tallies, const cJSON *spec,
                           const cJSON *status)
{
    const cJSON *init_containers = json_array(spec, "initContainers");
    const cJSON *init_statuses = json_array(status, "initContainerStatuses");
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *statuses = json_array(status, "containerStatuses");
    struct container container = {.resize_is_infeasible = is_resize_infeasible(status)};

    cJSON_ArrayForEach(container.spec, init_containers) {
        bool is_sidecar = json_string_is(container.spec, "restartPolicy", "Always");

        container.role = is_sidecar ? ROLE_SIDECAR : ROLE_INIT;
        container.status = is_sidecar ? find_status(init_statuses, container.spec) : NULL;
        add_container(decoder, tallies, &container);
    }
    cJSON_ArrayForEach(container.spec, containers) {
        container.role = ROLE_CONTAINER;
        container.status = find_status(statuses, container.spec);
        add_container(decoder, tallies, &container);
    }
}

/* Pod-level resources replace the containers' total, and can be resized in place too. Huge pages
 * cannot be overcommitted, so their limit stands in for a request even beside the containers'. */
static void apply_pod_level(struct decoder *decoder, struct tallies *tallies, const cJSON *spec,
                            const cJSON *status, const char *list_name)
{
    const cJSON *resources = json_object(spec, "resources");
    const cJSON *list = json_object(resources, list_name);
    const struct container pod = {.status = json_object(status, "resources") ? status : NULL,
                                  .resize_is_infeasible = is_resize_infeasible(status)};
    const cJSON *stated = NULL;

    cJSON_ArrayForEach(stated, list) {
        const char *name = stated->string;
        const bool is_pages = text_starts_with(name, "hugepages-");

        if (!is_pages && !same_text(name, "cpu") && !same_text(name, "memory")) {
            continue;
        }
        const int64_t amount = decoder_quantity(decoder, stated, "spec.resources");
        struct tally *tally = tally_of(tallies, name, amount);

        if (tally && (is_pages || !tally->last_container || same_text(list_name, "requests"))) {
            tally->running = held_amount(decoder, &pod, name, amount);
            tally->init_peak = 0;
        }
    }
}

static int64_t total_of(struct decoder *decoder, const cJSON *spec, const struct tally *tally)
{
    const cJSON *overhead = json_get(json_object(spec, "overhead"), tally->resource);
    int64_t total = max64(tally->running, tally->init_peak);

    return overhead ? saturating_add(total, decoder_quantity(decoder, overhead, "spec.overhead"))
                    : total;
}

void decode_requests(struct decoder *decoder, const cJSON *spec, const cJSON *status,
                     struct pod *pod)
{
    struct tallies tallies = {
        .items = {[TALLY_CPU] = {.resource = "cpu"},
                  [TALLY_MEMORY] = {.resource = "memory"},
                  [TALLY_EPHEMERAL_STORAGE] = {.resource = "ephemeral-storage"}},
        .count = FIRST_EXTENDED_TALLY,
    };

    add_containers(decoder, &tallies, spec, status);
    apply_pod_level(decoder, &tallies, spec, status, "limits");
    apply_pod_level(decoder, &tallies, spec, status, "requests");
    pod->zero_request = tallies.zero_request;
    pod->cpu_milli = total_of(decoder, spec, &tallies.items[TALLY_CPU]);
    pod->memory_bytes = total_of(decoder, spec, &tallies.items[TALLY_MEMORY]);
    pod->ephemeral_bytes = total_of(decoder, spec, &tallies.items[TALLY_EPHEMERAL_STORAGE]);

    size_t extended = tallies.count - FIRST_EXTENDED_TALLY;
    pod->requests = new_items(extended, sizeof *pod->requests);
    for (size_t i = FIRST_EXTENDED_TALLY; pod->requests && i < tallies.count; i++) {
        const struct tally *tally = &tallies.items[i];

        pod->requests[pod->request_count++] = (struct resource_request){
            .resource = keep_text(tally->resource),
            .units = total_of(decoder, spec, tally),
            .container_units = tally->container_peak,
        };
    }
}
