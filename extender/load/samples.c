/* Finds the node, the device and the pod that a sample is about, and records it there. */
#include <ctype.h>
#include <math.h>

#include "policy/gpu/mig.h"
#include "policy/model/memory.h"
#include "reading.h"

/* Less is what a card shows with no process on it. */
static const int64_t least_memory_in_use = 64 * MEBIBYTE;

static int compare_entries(const void *left, const void *right)
{
    const uint64_t a = ((const struct name_entry *)left)->hash;
    const uint64_t b = ((const struct name_entry *)right)->hash;

    return (a > b) - (a < b);
}

static const struct name_entry *find_name(const struct name_index *index, uint64_t hash)
{
    return bsearch(&(struct name_entry){.hash = hash}, index->entries, index->count,
                   sizeof *index->entries, compare_entries);
}

static uint64_t pod_hash(const char *namespace_name, const char *name)
{
    return fold_text(fold_text(FOLD_SEED, namespace_name ? namespace_name : ""), name ? name : "");
}

/* A kubelet names its node after its host, but in small letters. */
static uint64_t host_hash(const char *name)
{
    char lowered[256] = "";

    for (size_t i = 0; name[i] && i + 1 < sizeof lowered; i++) {
        lowered[i] = (char)tolower((unsigned char)name[i]);
    }
    return fold_text(FOLD_SEED, lowered);
}

/* Without NODE_NAME, an exporter takes the name of its own pod for its host's. */
static const char *exporter_on(const struct node_info *node)
{
    FOR_EACH_POD(info, node->pods) {
        if (info->request->is_daemon && strstr(info->name, "dcgm-exporter")) {
            return info->name;
        }
    }
    return NULL;
}

static void index_node(struct reading *reading, const struct node_info *node)
{
    const char *names[] = {node->object->name, node->hostname, exporter_on(node)};
    struct name_index *nodes = &reading->node_names;
    struct name_index *pods = &reading->pod_names;

    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (names[i]) {
            nodes->entries[nodes->count++] =
                (struct name_entry){host_hash(names[i]), node->position};
        }
    }
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        if (info->state == BINDING_BOUND) {
            reading->pods[pods->count] = (struct named_pod){
                info, node, .memory = NOT_MEASURED, .use = UNKNOWN_USE, .since_busy = NOT_MEASURED};
            pods->entries[pods->count] =
                (struct name_entry){pod_hash(info->pod->namespace_name, info->name), pods->count};
            pods->count++;
        }
    }
}

void index_names(struct reading *reading)
{
    const struct snapshot *snapshot = reading->snapshot;
    struct name_index *nodes = &reading->node_names;
    struct name_index *pods = &reading->pod_names;
    const size_t most_pods = snapshot_gpu_pod_count(snapshot);

    reading->pods = NEW(struct named_pod, most_pods);
    reading->first_pods = NEW(size_t, snapshot->positions + 1);
    nodes->entries = NEW(struct name_entry, 3 * snapshot->positions);
    pods->entries = NEW(struct name_entry, most_pods);
    for (size_t i = 0; i < snapshot->positions; i++) {
        if (snapshot->nodes[i]->object) {
            index_node(reading, snapshot->nodes[i]);
        }
        reading->first_pods[i + 1] = pods->count;
    }
    qsort(nodes->entries, nodes->count, sizeof *nodes->entries, compare_entries);
    qsort(pods->entries, pods->count, sizeof *pods->entries, compare_entries);
}

static bool has_profile(const struct pool *pool, const char *text)
{
    struct mig_profile named;
    struct mig_profile wanted;

    if (!mig_resource_parse(pool->resource, &named)) {
        return pool->partitioned; /* under the single strategy */
    }
    return text && mig_profile_parse(text, &wanted) && wanted.slices == named.slices &&
           wanted.gigabytes == named.gigabytes;
}

/* An empty pool may be what a renamed resource has left behind. */
static uint8_t pool_index_for(const struct node_info *node, const struct sample *sample)
{
    for (uint8_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (is_nvidia_resource(pool->resource) && pool->capacity > 0 && !pool->phantom &&
            (sample->instance < 0 ? !pool->partitioned : has_profile(pool, sample->profile))) {
            return i;
        }
    }
    return NO_POOL;
}

/* Where a sample belongs. The device is NULL if there is none such now. */
struct place {
    const struct node_info *node;
    struct measured_device *device;
    struct device_notes *notes;
    size_t index;
};

/* The arrays get room for all the pools' devices at once, as growing them would fragment the heap.
 */
static void add_device(struct reading *reading, const struct node_info *node,
                       const struct sample *sample)
{
    struct measured_node *measured = &reading->result->nodes[node->position];
    struct device_notes **notes = &reading->notes[node->position];
    const size_t index = measured->device_count++;
    int64_t expected = 0;

    for (size_t i = 0; i < node->pool_count; i++) {
        expected += node->pools[i].devices;
    }
    const size_t room =
        (size_t)max64(measured->device_count, min64(expected, MAX_MEASURED_DEVICES));

    measured->devices = xreallocarray(measured->devices, room, sizeof *measured->devices);
    measured->devices[index] = (struct measured_device){
        UNKNOWN_USE,
        .memory = NOT_MEASURED,
        .recent_peak = NOT_MEASURED,
        .capacity = NOT_MEASURED,
        .card = (int16_t)sample->card,
        .instance = (int16_t)sample->instance,
        .pool = pool_index_for(node, sample),
    };
    *notes = xreallocarray(*notes, room, sizeof **notes);
    (*notes)[index] = (struct device_notes){.since_busy = NOT_MEASURED};
}

/* Only the latest samples add a device: the period may have had another MIG layout. */
static struct place place_of(struct reading *reading, const struct node_info *node,
                             const struct sample *sample)
{
    const struct measured_node *measured = &reading->result->nodes[node->position];
    const bool is_latest = sample->figure == FIGURE_MEMORY || sample->figure == FIGURE_BUSY ||
                           sample->figure == FIGURE_FAULT;
    size_t at = 0;

    while (at < measured->device_count && (measured->devices[at].card != sample->card ||
                                           measured->devices[at].instance != sample->instance)) {
        at++;
    }
    if (at == measured->device_count) {
        if (!is_latest || at == MAX_MEASURED_DEVICES) {
            return (struct place){.node = node};
        }
        add_device(reading, node, sample);
    }
    return (struct place){node, &measured->devices[at], &reading->notes[node->position][at], at};
}

/* The other Xids are an application's doing, or are contained. */
static bool is_hardware_fault(double code)
{
    static const double codes[] = {FAULT_ROW_REMAP, 48, 74, 79, 95, 119, 120, 140};

    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        if (code == codes[i]) {
            return true;
        }
    }
    return false;
}

/* Written so that NaN fails. */
static bool is_plausible(const struct sample *sample)
{
    const double most_bytes = 4096.0 * (double)GIBIBYTE;

    switch (sample->figure) {
    case FIGURE_FAULT:
        return is_hardware_fault(sample->value);
    case FIGURE_MEMORY:
    case FIGURE_PEAK_MEMORY:
    case FIGURE_CAPACITY:
        return sample->value >= 0 && sample->value <= most_bytes;
    case FIGURE_BUSY:
    case FIGURE_PEAK_BUSY:
    case FIGURE_POD_BUSY:
    case FIGURE_POD_PEAK_BUSY:
        return sample->value >= 0 && (float)fmin(sample->value, 2) <= 1;
    default:
        return sample->value >= 0 && sample->value <= INT32_MAX;
    }
}

/* The kubelet's report names a shared card by its UUID. */
static void note_reported_holders(struct reading *reading, struct place place, const char *uuid)
{
    FOR_EACH_NAMED_POD(pod, reading, place.node)
    {
        for (size_t i = 0; i < pod->info->pod->device_count; i++) {
            if (same_text(pod->info->pod->devices[i].id, uuid)) {
                pod->devices |= device_bit(place.index);
            }
        }
    }
}

static void add_memory(struct reading *reading, struct place place, struct named_pod *holder,
                       const struct sample *sample)
{
    place.device->memory = max64(place.device->memory, (int64_t)sample->value);
    place.notes->has_replica_series |= sample->is_replica;
    if (!sample->is_replica) {
        place.notes->has_own_series = true;
        place.notes->label = pod_hash(sample->namespace_name, sample->pod);
    }
    if (holder) {
        holder->devices |= device_bit(place.index);
        holder->memory = max64(holder->memory, (int64_t)sample->value);
    }
    if (sample->uuid && sample->instance < 0) {
        note_reported_holders(reading, place, sample->uuid);
    }
}

static void add_peak_memory(struct place place, bool names_holder, const struct sample *sample)
{
    const int64_t bytes = (int64_t)sample->value;
    struct device_notes *notes = place.notes;

    place.device->use.peak_memory = max64(place.device->use.peak_memory, bytes);
    if (names_holder || notes->label == pod_hash(sample->namespace_name, sample->pod)) {
        notes->present_peak = max64(notes->present_peak, bytes);
    } else {
        notes->had_other_pods |= bytes >= least_memory_in_use;
    }
}

static int32_t sooner(int32_t seconds, double other)
{
    return seconds < 0 || other < seconds ? (int32_t)other : seconds;
}

static void add_to_device(struct reading *reading, struct place place, struct named_pod *holder,
                          const struct sample *sample)
{
    struct measured_device *device = place.device;
    const double value = sample->value;

    if (sample->figure == FIGURE_MEMORY) {
        add_memory(reading, place, holder, sample);
    } else if (sample->figure == FIGURE_PEAK_MEMORY) {
        add_peak_memory(place, holder != NULL, sample);
    } else if (sample->figure == FIGURE_CAPACITY) {
        device->capacity = max64(device->capacity, (int64_t)value);
    } else if (sample->figure == FIGURE_BUSY) {
        device->use.busy = fmaxf(device->use.busy, (float)value);
    } else if (sample->figure == FIGURE_PEAK_BUSY) {
        device->use.peak_busy = fmaxf(device->use.peak_busy, (float)value);
    } else if (sample->figure == FIGURE_SAMPLED_SECONDS) {
        device->use.sampled_seconds = (int32_t)fmax(device->use.sampled_seconds, value);
    } else if (sample->figure == FIGURE_IDLE && !sample->is_replica) {
        device->use.is_idle = true;
    } else if (sample->figure == FIGURE_SECONDS_SINCE_BUSY) {
        place.notes->since_busy = sooner(place.notes->since_busy, value);
    }
}

static void add_to_pod(struct named_pod *pod, struct place place, const struct sample *sample)
{
    struct gpu_use *use = &pod->use;
    const double value = sample->value;

    if (sample->figure == FIGURE_PEAK_MEMORY) {
        use->peak_memory = max64(use->peak_memory, (int64_t)value);
    } else if (sample->figure == FIGURE_POD_BUSY) {
        use->busy = fmaxf(use->busy, 0) + (float)value;
        pod->busy_series++;

        /* A MIG instance may have no series for its memory. */
        const bool is_only_sign =
            place.node == pod->node && place.device && place.device->memory < 0;
        pod->devices |= is_only_sign ? device_bit(place.index) : 0;
    } else if (sample->figure == FIGURE_POD_PEAK_BUSY) {
        use->peak_busy = fmaxf(use->peak_busy, (float)value);
    } else if (sample->figure == FIGURE_POD_SAMPLED_SECONDS) {
        use->sampled_seconds = (int32_t)fmax(use->sampled_seconds, value);
    } else if (sample->figure == FIGURE_IDLE) {
        use->is_idle |= place.node == pod->node;
    } else if (sample->figure == FIGURE_SECONDS_SINCE_BUSY) {
        pod->since_busy = sooner(pod->since_busy, value);
    }
}

/* The fault is the card's, whichever of its instances shows it. */
static void add_fault(struct reading *reading, const struct node_info *node,
                      const struct sample *sample)
{
    struct measured_node *measured = &reading->result->nodes[node->position];
    bool has_card = false;

    for (size_t i = 0; i < measured->device_count; i++) {
        if (measured->devices[i].card == sample->card) {
            measured->devices[i].fault = (int16_t)sample->value;
            has_card = true;
        }
    }
    struct measured_device *device = has_card ? NULL : place_of(reading, node, sample).device;

    if (device) {
        device->fault = (int16_t)sample->value;
    }
}

static void add_former_pod(struct reading *reading, const struct sample *sample)
{
    struct former_pod *pod = ARENA_NEW(reading->arena, struct former_pod, 1);

    *pod = (struct former_pod){arena_strdup(reading->arena, sample->namespace_name),
                               arena_strdup(reading->arena, sample->pod), (int64_t)sample->value,
                               (struct former_pod *)reading->result->former_pods};
    reading->result->former_pods = pod;
}

static bool is_on_shared_device(struct place place)
{
    return place.device && place.device->pool != NO_POOL &&
           pool_is_shared(&place.node->pools[place.device->pool]);
}

/* A StatefulSet's pod keeps its name from node to node, and so its history of whole devices. */
static bool describes_pod(struct place place, const struct named_pod *pod)
{
    const struct pool *pool = pool_of_named(pod);

    return is_on_shared_device(place) ? place.node == pod->node : !pool || !pool_is_shared(pool);
}

static bool is_impossible_peak(struct place place, const struct sample *sample)
{
    return sample->figure == FIGURE_PEAK_MEMORY && place.device && place.device->capacity > 0 &&
           sample->value > 2 * (double)place.device->capacity;
}

static const struct node_info *find_node(struct reading *reading, const char *name)
{
    const struct name_entry *entry = find_name(&reading->node_names, host_hash(name));

    if (!entry && !reading->unknown_node) {
        reading->unknown_node = arena_strdup(reading->arena, name);
    }
    return entry ? reading->snapshot->nodes[entry->index] : NULL;
}

void reading_add(struct reading *reading, const struct sample *sample)
{
    if (sample->card < 0 || !is_plausible(sample)) {
        return;
    }
    const struct node_info *node = find_node(reading, sample->node ? sample->node : "");
    const struct name_entry *name =
        find_name(&reading->pod_names, pod_hash(sample->namespace_name, sample->pod));
    struct named_pod *pod = name ? &reading->pods[name->index] : NULL;

    if (node && sample->figure == FIGURE_FAULT) {
        add_fault(reading, node, sample);
        return;
    }
    const struct place place = node ? place_of(reading, node, sample) : (struct place){0};

    if (is_impossible_peak(place, sample)) {
        return;
    }
    if (place.device) {
        add_to_device(reading, place, pod && pod->node == node ? pod : NULL, sample);
    }
    if (pod && describes_pod(place, pod)) {
        add_to_pod(pod, place, sample);
    }
    if (!pod && reading->is_history && sample->figure == FIGURE_PEAK_MEMORY && sample->pod &&
        sample->namespace_name && !is_on_shared_device(place)) {
        add_former_pod(reading, sample);
    }
}
