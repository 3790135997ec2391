#include "background.h"

#include "base/hash.h"
#include "tenancy.h"

/* Larger pods are kept in full, so that the sums here cannot overflow. */
static const int64_t most_memory_bytes = INT64_C(1) << 40;

struct background_pod {
    UT_hash_handle hh;
    uint64_t uid_hash; /* the API server picks UIDs at random, so this stands for one */
    struct node_entry *home;
    int64_t memory_bytes;
    int32_t cpu_milli;
    uint16_t listing; /* the low bits tell one list from the one before */
    bool is_daemon;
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
           record->memory_bytes == pod->memory_bytes && record->is_daemon == pod_is_daemon(pod);
}

static struct load load_of(const struct background_pod *record, int sign)
{
    return (struct load){
        .cpu_milli = sign * (int64_t)record->cpu_milli,
        .memory_bytes = sign * record->memory_bytes,
        .pods = sign,
        .passing_pods = record->is_daemon ? 0 : sign,
    };
}

static void remove_record(struct store *store, uint64_t uid_hash)
{
    struct background_pod *record = find(store, uid_hash);

    if (!record) {
        return;
    }
    if (record->home) {
        tenancy_add_background(store, record->home->name, load_of(record, -1));
    }
    HASH_DEL(store->background, record);
    free(record);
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
        .is_daemon = pod_is_daemon(pod),
    };
    HASH_ADD(hh, store->background, uid_hash, sizeof record->uid_hash, record);
    if (!record->hh.tbl) {
        free(record);
        return false;
    }
    record->home = tenancy_add_background(store, pod->node_name, load_of(record, +1));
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
        free(record);
        record = next;
    }
}
