#include "shared.h"

#include <pthread.h>
#include <stdalign.h>

#include "base/keyed_hash.h"

struct shared {
    UT_hash_handle hh;
    size_t references;
    struct arena arena;
    alignas(max_align_t) unsigned char object[];
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct shared *table;

static struct shared *entry_of(const void *object)
{
    return (struct shared *)((const char *)object - offsetof(struct shared, object));
}

static struct shared *add_entry(const struct shared_type *type, const cJSON *const *sources,
                                struct span text)
{
    struct shared *entry = xcalloc(1, sizeof *entry + type->size);
    const char *key = arena_strndup(&entry->arena, text.start, text.length);

    type->build(entry->object, &entry->arena, sources, key);
    HASH_ADD_KEYPTR(hh, table, key, text.length, entry);
    return entry;
}

static const void *find_or_add(const struct shared_type *type, const cJSON *const *sources,
                               struct span text)
{
    struct shared *entry = NULL;

    pthread_mutex_lock(&table_lock);
    HASH_FIND(hh, table, text.start, text.length, entry);
    entry = entry ? entry : add_entry(type, sources, text);
    entry->references++;
    pthread_mutex_unlock(&table_lock);
    return entry->object;
}

/* One line for each. */
static void put_sources(struct buffer *text, const cJSON *const *sources, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *printed =
            sources && sources[i] ? allocated(cJSON_PrintUnformatted(sources[i])) : NULL;

        buffer_puts(text, printed ? printed : "");
        buffer_putc(text, '\n');
        cJSON_free(printed);
    }
}

const void *shared_decode(const struct shared_type *type, const cJSON *const *sources,
                          enum pod_detail detail)
{
    struct buffer text = {0};
    size_t absent = 0;

    while (absent < type->source_count && !sources[absent]) {
        absent++;
    }
    if (absent == type->source_count) {
        return NULL;
    }
    put_sources(&text, sources, type->source_count);
    if (detail == DETAIL_PLACEMENT && text.length > type->most_bytes) {
        sources = NULL;
        buffer_clear(&text);
        put_sources(&text, NULL, type->source_count);
    }
    const void *object = find_or_add(type, sources, buffer_span(&text));
    buffer_free(&text);
    return object;
}

const void *shared_retain(const void *object)
{
    if (object) {
        pthread_mutex_lock(&table_lock);
        entry_of(object)->references++;
        pthread_mutex_unlock(&table_lock);
    }
    return object;
}

void shared_release(const void *object)
{
    if (!object) {
        return;
    }
    struct shared *entry = entry_of(object);
    pthread_mutex_lock(&table_lock);
    if (--entry->references == 0) {
        HASH_DEL(table, entry);
        arena_free(&entry->arena);
        free(entry);
    }
    pthread_mutex_unlock(&table_lock);
}
