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

static struct interned *entry_of(const void *text)
{
    return (struct interned *)((const char *)text - offsetof(struct interned, text));
}

const void *intern_bytes(const void *bytes, size_t length)
{
    struct interned *entry = NULL;

    pthread_mutex_lock(&table_lock);
    HASH_FIND(hh, table, bytes, length, entry);
    if (!entry) {
        entry = xcalloc(1, sizeof *entry + length + 1);
        memcpy(entry->text, bytes, length);
        HASH_ADD_KEYPTR(hh, table, entry->text, length, entry);
    }
    entry->references++;
    pthread_mutex_unlock(&table_lock);
    return entry->text;
}

const char *intern(const char *text)
{
    return intern_bytes(text, strlen(text));
}

const void *intern_retain(const void *text)
{
    if (text) {
        entry_of(text)->references++;
    }
    return text;
}

void intern_release(const void *text)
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
