/* Pods' traits, kept once for all the pods that have the same: usually a ReplicaSet's or a Job's.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "base/intern.h"
#include "base/keyed_hash.h"
#include "policy/model/workload.h"
#include "shared.h"

/* All that it points to is interned or shared, so its bytes are its key: those from
 * traits.namespace_name to the end of the labels. */
struct shared_traits {
    UT_hash_handle hh;
    atomic_size_t references; /* falls only under the lock, so a holder may raise it without */
    struct pod_traits traits;
    struct label labels[];
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared_traits *table;

static struct shared_traits *entry_of(const struct pod_traits *traits)
{
    return (struct shared_traits *)((const char *)traits - offsetof(struct shared_traits, traits));
}

/* Field by field, so that the padding stays zero. */
static void fill_in(struct shared_traits *entry, const struct pod *pod,
                    const struct pod_traits *stated)
{
    const struct labels *labels = &stated->labels;
    struct pod_traits *traits = &entry->traits;

    traits->labels = (struct labels){entry->labels, labels->count};
    traits->namespace_name = pod->namespace_name;
    traits->affinity = stated->affinity;
    traits->host_ports = stated->host_ports;
    traits->deletion_cost = stated->deletion_cost;
    traits->owns_deletion_cost = stated->owns_deletion_cost;
    traits->own_deletion_cost = stated->own_deletion_cost;
    traits->pod_group = stated->pod_group;
    traits->workload = workload_of(pod, stated);
    traits->has_release_note = stated->has_release_note;
    traits->terminating = pod->terminating;
    traits->packs_replicas = stated->packs_replicas && traits->workload.kind == WORKLOAD_DAEMON;
    for (size_t i = 0; i < labels->count; i++) {
        entry->labels[i] = labels->items[i];
    }
}

static void retain_parts(const struct pod_traits *traits)
{
    intern_retain(traits->namespace_name);
    shared_retain(traits->affinity);
    intern_retain(traits->host_ports);
    for (size_t i = 0; i < traits->labels.count; i++) {
        intern_retain(traits->labels.items[i].key);
        intern_retain(traits->labels.items[i].value);
    }
}

static void release_parts(const struct pod_traits *traits)
{
    intern_release(traits->namespace_name);
    shared_release(traits->affinity);
    intern_release(traits->host_ports);
    for (size_t i = 0; i < traits->labels.count; i++) {
        intern_release(traits->labels.items[i].key);
        intern_release(traits->labels.items[i].value);
    }
}

/* Returns the equal entry, or the draft once it is in the table. */
static struct shared_traits *find_or_add(struct shared_traits *draft)
{
    const char *key = (const char *)&draft->traits.namespace_name;
    size_t length = (size_t)((const char *)&draft->labels[draft->traits.labels.count] - key);
    struct shared_traits *entry = NULL;

    pthread_mutex_lock(&table_lock);
    HASH_FIND(hh, table, key, length, entry);
    if (!entry) {
        HASH_ADD_KEYPTR(hh, table, key, length, draft);
        entry = draft;
    }
    if (entry->references++ == 0) {
        retain_parts(&entry->traits);
    }
    pthread_mutex_unlock(&table_lock);
    return entry;
}

const struct pod_traits *traits_of(const struct pod *pod, const struct pod_traits *stated)
{
    size_t size = sizeof(struct shared_traits) + stated->labels.count * sizeof(struct label);
    struct shared_traits *draft = xcalloc(1, size);

    fill_in(draft, pod, stated);
    struct shared_traits *entry = find_or_add(draft);
    if (entry != draft) {
        free(draft);
    }
    return &entry->traits;
}

const struct pod_traits *traits_retain(const struct pod_traits *traits)
{
    entry_of(traits)->references++;
    return traits;
}

void traits_release(const struct pod_traits *traits)
{
    if (!traits) {
        return;
    }
    struct shared_traits *entry = entry_of(traits);
    pthread_mutex_lock(&table_lock);
    bool is_last = --entry->references == 0;
    if (is_last) {
        HASH_DEL(table, entry);
    }
    pthread_mutex_unlock(&table_lock);
    if (is_last) {
        release_parts(traits);
        free(entry);
    }
}
