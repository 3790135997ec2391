/* An informer's periods, which tests shorten. Those marked "about" get up to a quarter less. */
#ifndef SLICEWISE_KUBE_INFORMER_TIMING_H
#define SLICEWISE_KUBE_INFORMER_TIMING_H

#include "kube/informer.h"

struct informer_timing {
    int64_t watch_ms;  /* about how long the server is asked to keep a watch open */
    int64_t grace_ms;  /* how late the server may be before the connection counts as dead */
    int64_t sound_ms;  /* a watch that lasts this long ends an outage */
    int64_t stable_ms; /* and one that lasts this long resets the back-off */

    int64_t first_retry_ms;
    int64_t short_retry_ms;  /* the longest wait in a short outage */
    int64_t short_outage_ms; /* how long an outage counts as short */
    int64_t long_retry_ms;   /* the longest wait after that */
    int64_t start_up_ms;     /* how long a server that is starting may deny what it will allow */
    int64_t denied_retry_ms; /* about how often an optional collection is asked for in vain */

    int64_t relist_ms;       /* about how often we list with no reason for doubt */
    int64_t doubt_relist_ms; /* about how soon we list with one */
    int64_t catch_up_ms;     /* about how long a watch runs between an outage and its list */
};

extern const struct informer_timing informer_default_timing;

struct informer *informer_start_timed(struct kube_client *client,
                                      const struct kube_collection *collection,
                                      const struct kube_sink *sink,
                                      const struct informer_timing *timing, struct error *error);

#endif
