/* A pod's effective requests, by kube-scheduler's rule. For each resource:
 *
 *     max(containers + sidecars, each init container + the sidecars before it) + overhead
 */
#include "decoder.h"
#include "policy/quantity.h"

enum {
    TALLY_CPU,
    TALLY_MEMORY,
    FIRST_EXTENDED_TALLY,

    /* No node offers more extended resources to one pod, and the bound keeps the work linear. */
    MAX_TALLIES = FIRST_EXTENDED_TALLY + 32,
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
};

static bool is_tallied(const char *resource)
{
    return same_text(resource, "cpu") || same_text(resource, "memory") ||
           is_extended_resource(resource);
}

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

static void add_list(struct decoder *decoder, struct tallies *tallies, const cJSON *container,
                     enum role role, const char *list_name)
{
    const cJSON *list = json_object(json_object(container, "resources"), list_name);
    const cJSON *member = NULL;

    cJSON_ArrayForEach(member, list) {
        if (!is_tallied(member->string)) {
            continue;
        }
        int64_t amount = decoder_quantity(decoder, member, list_name);
        struct tally *tally = tally_of(tallies, member->string, amount);
        if (tally && tally->last_container != container) {
            tally->last_container = container;
            add_amount(tally, role, amount);
        }
    }
}

/* The API server fills missing requests from limits; a manifest has not been through it. */
static void add_container(struct decoder *decoder, struct tallies *tallies, const cJSON *container,
                          enum role role)
{
    add_list(decoder, tallies, container, role, "requests");
    add_list(decoder, tallies, container, role, "limits");
}

/* Pod-level resources replace the containers' total, and exist only for CPU and memory. */
static void apply_pod_level(struct decoder *decoder, const cJSON *spec, struct tally *tally)
{
    const cJSON *resources = json_object(spec, "resources");
    const cJSON *stated = json_get(json_object(resources, "requests"), tally->resource);

    if (!stated && !tally->last_container) {
        stated = json_get(json_object(resources, "limits"), tally->resource);
    }
    if (stated) {
        tally->running = decoder_quantity(decoder, stated, "spec.resources");
        tally->init_peak = 0;
    }
}

static int64_t total_of(struct decoder *decoder, const cJSON *spec, const struct tally *tally)
{
    const cJSON *overhead = json_get(json_object(spec, "overhead"), tally->resource);
    int64_t total = max64(tally->running, tally->init_peak);

    return overhead ? saturating_add(total, decoder_quantity(decoder, overhead, "spec.overhead"))
                    : total;
}

void decode_requests(struct decoder *decoder, const cJSON *spec, struct pod *pod)
{
    struct tallies tallies = {
        .items = {[TALLY_CPU] = {.resource = "cpu"}, [TALLY_MEMORY] = {.resource = "memory"}},
        .count = FIRST_EXTENDED_TALLY,
    };
    const cJSON *init_containers = json_array(spec, "initContainers");
    const cJSON *containers = json_array(spec, "containers");
    const cJSON *container = NULL;

    cJSON_ArrayForEach(container, init_containers) {
        bool is_sidecar = json_string_is(container, "restartPolicy", "Always");
        add_container(decoder, &tallies, container, is_sidecar ? ROLE_SIDECAR : ROLE_INIT);
    }
    cJSON_ArrayForEach(container, containers) {
        add_container(decoder, &tallies, container, ROLE_CONTAINER);
    }
    apply_pod_level(decoder, spec, &tallies.items[TALLY_CPU]);
    apply_pod_level(decoder, spec, &tallies.items[TALLY_MEMORY]);
    pod->cpu_milli = total_of(decoder, spec, &tallies.items[TALLY_CPU]);
    pod->memory_bytes = total_of(decoder, spec, &tallies.items[TALLY_MEMORY]);

    size_t extended = tallies.count - FIRST_EXTENDED_TALLY;
    pod->requests = decoder_allocate(decoder, extended, sizeof *pod->requests);
    for (size_t i = FIRST_EXTENDED_TALLY; pod->requests && i < tallies.count; i++) {
        const struct tally *tally = &tallies.items[i];

        pod->requests[pod->request_count++] = (struct resource_request){
            .resource = decoder_keep(decoder, tally->resource),
            .units = total_of(decoder, spec, tally),
            .container_units = tally->container_peak,
        };
    }
}
