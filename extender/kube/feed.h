/* One collection on its way from the API server to a sink: what listing and watching share. */
#ifndef SLICEWISE_KUBE_FEED_H
#define SLICEWISE_KUBE_FEED_H

#include <stdatomic.h>

#include "kube/informer.h"
#include "transport.h"

/* Opaque to us but for feed_check_version. Empty when we have none. */
struct resource_version {
    char text[128];
};

/* Other threads may read the atomic members. The rest belongs to one thread. */
struct feed {
    struct kube_collection collection;
    struct kube_sink sink;
    struct cancel cancel;
    struct transport *transport;
    struct arena arena;              /* for one object at a time */
    struct resource_version version; /* what the sink has reached */
    size_t api_version;              /* an index into the collection's, if it has any */
    bool lost_event;                 /* the sink may be wrong until the next list */

    _Atomic int64_t contact_ms;
    _Atomic uint64_t events;
    _Atomic uint64_t failures;
    _Atomic uint64_t skipped;
};

/* Sets up a zeroed feed. */
void feed_open(struct feed *feed, struct kube_client *client,
               const struct kube_collection *collection, const struct kube_sink *sink,
               struct cancel cancel);
void feed_close(struct feed *feed);

/* Appends the collection's path and selector, ready for one more parameter. */
void feed_put_path(const struct feed *feed, struct buffer *path);

/* What the sink does not read of the object in this text. */
const struct json_unread *feed_unread(const struct feed *feed, struct span text);

/* Parses an object or an event, ending the life of the last. One that is too large or not a JSON
 * object is logged and counted, and gives NULL. */
const cJSON *feed_parse(struct feed *feed, struct span text, const struct json_unread *unread);

/* Counts and logs a text that cannot be used. */
void feed_skip(struct feed *feed, struct span text, const char *cause);

/* Recovers an object that holds only the name, namespace, UID and resource version, from the start
 * of a text that feed_parse skipped. NULL if not even the name is there. */
const cJSON *feed_salvage(struct feed *feed, struct span text);

/* False, leaving `version` alone, if `text` is NULL, empty or absurdly long. */
bool resource_version_set(struct resource_version *version, const char *text);

/* Hands the sink a whole list, and sets feed->version. `patient` waits out a server that asks for
 * time before the first page; later pages are always waited for, as they hold work done. */
bool feed_list(struct feed *feed, bool patient, struct failure *failure);

/* Fails as FAILURE_STALE if the server is behind feed->version, as after a restore of etcd. A
 * watch from there would be accepted, and stay silent. */
bool feed_check_version(struct feed *feed, int64_t timeout_ms, struct failure *failure);

#endif
