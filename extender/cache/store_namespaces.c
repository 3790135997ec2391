/* The store's namespaces, whose labels pod affinity can select by. */
#include "decode/decode.h"
#include "tenancy.h"

static void remove_at(struct store *store, size_t index)
{
    struct namespace_entry *entries = store->cluster.namespaces;

    namespace_release(entries[index].object);
    store->cluster.namespace_count--;
    memmove(&entries[index], &entries[index + 1],
            (store->cluster.namespace_count - index) * sizeof *entries);
}

void store_remove_namespace(struct store *store, const char *name)
{
    if (snapshot_namespace(&store->cluster, name)) {
        remove_at(store, snapshot_namespace_index(&store->cluster, name));
    }
}

bool store_put_namespace(struct store *store, const struct namespace_object *object,
                         uint32_t listing)
{
    struct snapshot *cluster = &store->cluster;
    struct namespace_entry *entries =
        reallocarray(cluster->namespaces, cluster->namespace_count + 1, sizeof *entries);

    if (!entries) {
        return false;
    }
    cluster->namespaces = entries;
    store_remove_namespace(store, object->name);

    size_t index = snapshot_namespace_index(cluster, object->name);
    memmove(&entries[index + 1], &entries[index],
            (cluster->namespace_count++ - index) * sizeof *entries);
    entries[index] = (struct namespace_entry){namespace_retain(object), listing};
    return true;
}

void store_remove_unlisted_namespaces(struct store *store, uint32_t listing)
{
    for (size_t i = store->cluster.namespace_count; i > 0; i--) {
        if (store->cluster.namespaces[i - 1].listing != listing) {
            remove_at(store, i - 1);
        }
    }
}

void store_free_namespaces(struct store *store)
{
    while (store->cluster.namespace_count > 0) {
        remove_at(store, store->cluster.namespace_count - 1);
    }
    free(store->cluster.namespaces);
}
