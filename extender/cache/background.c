#include "background.h"

#include "base/hash.h"
#include "decode/decode.h"
#include "tenancy.h"

/* Larger pods are kept in full, so that the sums here cannot overflow. */
static const int64_t most_memory_bytes = INT64_C(1) << 40;

struct background_pod {
    UT_hash_handle hh;
    uint64_t uid_hash; /* the API server picks UIDs at random, so this stands for one */
    struct node_entry *home;
    const struct pod_traits *traits;
    int64_t memory_bytes;
    int32_t cpu_milli;
    uint16_t listing; /* the low bits tell one list from the one before */
};

bool belongs_in_background(const struct store *store, const struct pod *pod)
{
    return store->has_background && pod->node_name && pod->request_count == 0 &&
           pod->cpu_milli <= INT32_MAX && pod->memory_bytes <= most_memory_bytes;
}

static struct background_pod *find(const struct store *store, uint64_t uid_hash)
{
    struct background_pod *record = NULL;

    HASH_FIND(hh, store->background, &uid_hash, sizeof uid_hash, record);
    return record;
}

static bool describes(const struct background_pod *record, const struct pod *pod)
{
    return record && record->home->name == pod->node_name && record->cpu_milli == pod->cpu_milli &&
           record->memory_bytes == pod->memory_bytes && record->traits == pod->traits;
}

static struct load load_of(const struct background_pod *record)
{
    return (struct load){record->cpu_milli, record->memory_bytes};
}

static void free_record(struct background_pod *record)
{
    traits_release(record->traits);
    free(record);
}

static void remove_record(struct store *store, uint64_t uid_hash)
{
    struct background_pod *record = find(store, uid_hash);

    if (!record) {
        return;
    }
    if (record->home) {
        tenancy_remove_background(store, record->home, load_of(record), record->traits);
    }
    HASH_DEL(store->background, record);
    free_record(record);
}

void background_remove(struct store *store, const char *uid)
{
    remove_record(store, hash_text(uid));
}

bool background_put(struct store *store, const struct pod *pod)
{
    if (describes(find(store, hash_text(pod->uid)), pod)) {
        return true;
    }
    background_remove(store, pod->uid);

    struct background_pod *record = malloc(sizeof *record);
    if (!record) {
        return false;
    }
    *record = (struct background_pod){
        .uid_hash = hash_text(pod->uid),
        .memory_bytes = pod->memory_bytes,
        .cpu_milli = (int32_t)pod->cpu_milli,
        .traits = traits_retain(pod->traits),
    };
    HASH_ADD(hh, store->background, uid_hash, sizeof record->uid_hash, record);
    if (!record->hh.tbl) {
        free_record(record);
        return false;
    }
    record->home = tenancy_add_background(store, pod->node_name, load_of(record), record->traits);
    if (!record->home) {
        remove_record(store, record->uid_hash);
        return false;
    }
    return true;
}

bool background_confirm(struct store *store, const struct pod *pod, uint32_t listing)
{
    struct background_pod *record = find(store, hash_text(pod->uid));
    bool is_same = describes(record, pod);

    if (is_same) {
        record->listing = (uint16_t)listing;
    }
    return is_same;
}

void background_remove_unlisted(struct store *store, uint32_t listing)
{
    for (struct background_pod *record = store->background, *next = NULL; record; record = next) {
        next = record->hh.next;
        if (record->listing != (uint16_t)listing) {
            remove_record(store, record->uid_hash);
        }
    }
}

size_t background_count(const struct store *store)
{
    return HASH_COUNT(store->background);
}

void background_free(struct store *store)
{
    struct background_pod *record = store->background;

    HASH_CLEAR(hh, store->background);
    while (record) {
        struct background_pod *next = record->hh.next;
        free_record(record);
        record = next;
    }
}
