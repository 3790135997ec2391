/* One watch request: its stream of lines, as calls to the feed's sink. */
#ifndef SLICEWISE_KUBE_WATCH_H
#define SLICEWISE_KUBE_WATCH_H

#include "feed.h"

/* Begins as {.feed = feed}. */
struct watch {
    struct feed *feed;
    struct buffer unread;
    size_t searched; /* bytes of `unread` known to hold no newline */
    bool discarding; /* the rest of a line that passed the limit */
    bool failed;
    struct failure failure;
};

/* Watches from feed->version. The server ends it after `seconds`, and we do after `timeout_ms`. */
void watch_begin(struct watch *watch, int64_t seconds, int64_t timeout_ms);

/* Waits briefly and delivers what came. Returns whether the watch goes on. */
bool watch_step(struct watch *watch);

/* Delivers the whole lines in watch->unread, and drops them. False once the watch has failed. */
bool watch_deliver(struct watch *watch);

/* Frees the watch after its last step. True if the server ended it in good order. */
bool watch_end(struct watch *watch, struct failure *failure);

#endif
