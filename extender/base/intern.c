#include "base/intern.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

#include "base/keyed_hash.h"

struct interned {
    UT_hash_handle hh;
    atomic_size_t references; /* falls only under the lock, so a holder may raise it without */
    char text[];
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct interned *table;

static struct interned *entry_of(const char *text)
{
    return (struct interned *)(text - offsetof(struct interned, text));
}

static struct interned *add_entry(const char *text, size_t length)
{
    struct interned *entry = calloc(1, sizeof *entry + length + 1);

    if (!entry) {
        return NULL;
    }
    memcpy(entry->text, text, length);
    HASH_ADD_KEYPTR(hh, table, entry->text, length, entry);
    if (!entry->hh.tbl) {
        free(entry);
        return NULL;
    }
    return entry;
}

const char *intern(const char *text)
{
    size_t length = strlen(text);
    struct interned *entry = NULL;

    pthread_mutex_lock(&table_lock);
    HASH_FIND(hh, table, text, length, entry);
    if (!entry) {
        entry = add_entry(text, length);
    }
    const char *shared = entry ? intern_retain(entry->text) : NULL;
    pthread_mutex_unlock(&table_lock);
    return shared;
}

const char *intern_retain(const char *text)
{
    if (text) {
        entry_of(text)->references++;
    }
    return text;
}

void intern_release(const char *text)
{
    if (!text) {
        return;
    }
    struct interned *entry = entry_of(text);
    pthread_mutex_lock(&table_lock);
    if (--entry->references == 0) {
        HASH_DEL(table, entry);
        free(entry);
    }
    pthread_mutex_unlock(&table_lock);
}
