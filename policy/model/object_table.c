#include "policy/model/object_table.h"

static int compare_objects(const struct object_meta *a, const struct object_meta *b)
{
    int order = strcmp(a->namespace_name, b->namespace_name);

    return order != 0 ? order : strcmp(a->name, b->name);
}

size_t object_table_index(const struct object_table *table, struct object_meta wanted)
{
    size_t low = 0;
    size_t high = table->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare_objects(table->slots[middle].object, &wanted) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

const struct object_meta *object_table_find(const struct object_table *table,
                                            struct object_meta wanted)
{
    size_t index = object_table_index(table, wanted);
    const struct object_meta *found = index < table->count ? table->slots[index].object : NULL;

    return found && compare_objects(found, &wanted) == 0 ? found : NULL;
}
