/* Keeps a sink in step with one collection of the API, by list and watch. */
#ifndef SLICEWISE_KUBE_INFORMER_H
#define SLICEWISE_KUBE_INFORMER_H

#include <stdint.h>

#include "base/json.h"
#include "kube/client.h"

/* Called on one thread at a time. Objects may lack `kind`, and last only for the call. */
struct kube_sink {
    void *context;

    /* A list is any number of list_item calls and then list_end. The sink replaces its contents
     * if the list is complete, and otherwise forgets the items. For kube_list, a sink that keeps
     * whatever it got needs no list_end. */
    void (*list_item)(void *context, const cJSON *object);
    void (*list_end)(void *context, bool complete);

    /* Watch events. Not used by kube_list. An object that becomes unreadable is removed, by a stub
     * whose metadata holds only its name, namespace, uid and resourceVersion. */
    void (*put)(void *context, const cJSON *object);
    void (*remove)(void *context, const cJSON *object);

    /* May be NULL. Called before each list is asked for: the list holds all that exists by now. */
    void (*list_begin)(void *context);
};

struct kube_collection {
    const char *name;           /* for logs: "pods" */
    const char *path;           /* "/api/v1/pods" */
    const char *field_selector; /* not escaped; may be NULL */
    size_t object_limit;        /* bytes in one object or watch line; 0 for 16 MiB */

    /* NULL, or static and ending with NULL. Then the path is the API group's and the name is the
     * resource's, and the first version that is served is read. It is no fault if none is. */
    const char *const *versions;

    /* Old objects are worse than none, so the sink is emptied once the kind cannot be read. */
    bool is_perishable;

    /* slicewise works without it: a 403 or 404 gets one warning and only occasional retries. */
    bool optional;

    const struct json_unread *unread; /* by the sink, in each object; static, or NULL */

    /* Stands in for `unread` in the few objects whose text has the marker, which may be NULL. */
    const char *marker;
    const struct json_unread *unread_if_marked;
};

/* One paged, consistent list. Returns the HTTP status as kube_send does: 200 if it completed. */
int kube_list(struct kube_client *client, const struct kube_collection *collection,
              const struct kube_sink *sink, struct error *error);

struct informer;

struct informer_status {
    bool synced;        /* a list has completed */
    bool tried;         /* the first list has completed or failed */
    bool watching;      /* a watch is open now */
    int64_t contact_ms; /* monotonic time of the last list, event, bookmark or new watch */
    uint64_t lists;     /* completed */
    uint64_t events;
    uint64_t failures; /* of requests */
    uint64_t skipped;  /* objects that were not JSON or passed the limit */
};

/* Runs on a thread of its own. Copies the collection and the sink; the client must outlive it. */
struct informer *informer_start(struct kube_client *client,
                                const struct kube_collection *collection,
                                const struct kube_sink *sink, struct error *error);

/* Thread-safe, and never waits for the sink. */
struct informer_status informer_status(struct informer *informer);

/* Returns promptly, whatever the informer was waiting for, and frees it. Takes NULL. */
void informer_stop(struct informer *informer);

#endif
