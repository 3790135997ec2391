/* Jobs, whose pods tell neither how many there will be nor how many may fail. */
#include "tenancy.h"

struct job_entry {
    UT_hash_handle hh;
    struct job_object object;
    uint32_t listing;
};

static struct job_entry *find(const struct store *store, uint64_t workload)
{
    struct job_entry *entry = NULL;

    HASH_FIND(hh, store->jobs, &workload, sizeof workload, entry);
    return entry;
}

const struct job_object *store_find_job(const struct store *store, uint64_t workload)
{
    const struct job_entry *entry = find(store, workload);

    return entry ? &entry->object : NULL;
}

int32_t store_job_size(const struct store *store, uint64_t workload)
{
    const struct job_entry *entry = find(store, workload);

    return entry ? entry->object.pods : 0;
}

bool store_put_job(struct store *store, const struct job_object *object, uint32_t listing)
{
    struct job_entry *entry = find(store, object->workload);

    if (!entry && (entry = calloc(1, sizeof *entry))) {
        entry->object = *object;
        HASH_ADD(hh, store->jobs, object.workload, sizeof object->workload, entry);
    }
    if (!entry || !entry->hh.tbl) {
        free(entry);
        return false;
    }
    entry->object = *object;
    entry->listing = listing;
    return true;
}

void store_remove_job(struct store *store, uint64_t workload)
{
    struct job_entry *entry = find(store, workload);

    if (entry) {
        HASH_DEL(store->jobs, entry);
        free(entry);
    }
}

void store_remove_unlisted_jobs(struct store *store, uint32_t listing)
{
    for (struct job_entry *entry = store->jobs, *next = NULL; entry; entry = next) {
        next = entry->hh.next;
        if (entry->listing != listing) {
            store_remove_job(store, entry->object.workload);
        }
    }
}

void store_free_jobs(struct store *store)
{
    while (store->jobs) {
        store_remove_job(store, store->jobs->object.workload);
    }
}
