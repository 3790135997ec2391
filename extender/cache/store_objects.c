/* The store's tables of objects. Like a node, a table that a snapshot shares is
 * copied before it changes. */
#include "base/counted.h"
#include "store_state.h"

static void destroy(void *object)
{
    struct object_table *table = object;

    for (size_t i = 0; i < table->count; i++) {
        counted_release(table->slots[i].object);
    }
    free(table->slots);
}

const struct object_table *object_table_new(void)
{
    return counted_new(sizeof(struct object_table), destroy);
}

static struct object_table *edit(struct snapshot *snapshot, enum object_kind kind)
{
    const struct object_table *table = snapshot->objects[kind];

    if (counted_is_alone(table)) {
        return (struct object_table *)table;
    }
    struct object_table *copy = counted_new(sizeof *copy, destroy);

    copy->slots = NEW(struct object_slot, table->count);
    for (; copy->count < table->count; copy->count++) {
        copy->slots[copy->count] = table->slots[copy->count];
        counted_retain(table->slots[copy->count].object);
    }
    counted_release(table);
    snapshot->objects[kind] = copy;
    return copy;
}

void table_put(struct snapshot *snapshot, enum object_kind kind, const struct object_meta *object,
               uint32_t listing)
{
    struct object_table *table = edit(snapshot, kind);
    const struct object_meta *known = object_table_find(table, *object);
    size_t index = object_table_index(table, *object);

    if (!known) {
        table->slots = xreallocarray(table->slots, table->count + 1, sizeof *table->slots);
        memmove(&table->slots[index + 1], &table->slots[index],
                (table->count++ - index) * sizeof *table->slots);
    }
    table->slots[index] = (struct object_slot){counted_retain(object), listing};
    counted_release(known);
}

bool table_remove(struct snapshot *snapshot, enum object_kind kind, struct object_meta meta)
{
    if (!object_table_find(snapshot->objects[kind], meta)) {
        return false;
    }
    struct object_table *table = edit(snapshot, kind);
    size_t index = object_table_index(table, meta);

    counted_release(table->slots[index].object);
    memmove(&table->slots[index], &table->slots[index + 1],
            (--table->count - index) * sizeof *table->slots);
    return true;
}

/* Only the store reads `listing`, so a shared table need not be copied for it. */
bool store_confirm_object(struct store *store, enum object_kind kind,
                          const struct object_meta *object, uint32_t listing)
{
    const struct object_table *table = store->view.objects[kind];
    const struct object_meta *known = object_table_find(table, *object);
    bool is_same = known && known->version != 0 && known->version == object->version;

    if (is_same) {
        table->slots[object_table_index(table, *object)].listing = listing;
    }
    return is_same;
}

bool table_remove_unlisted(struct snapshot *snapshot, enum object_kind kind, uint32_t listing)
{
    struct object_table *table = edit(snapshot, kind);
    const size_t before = table->count;

    table->count = 0;
    for (size_t i = 0; i < before; i++) {
        if (table->slots[i].listing == listing) {
            table->slots[table->count++] = table->slots[i];
        } else {
            counted_release(table->slots[i].object);
        }
    }
    return table->count < before;
}
