#include "deadlines.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/ticker.h"
#include "policy/model/memory.h"

enum {
    TICK_MS = 1000,
};

struct deadlines {
    pthread_mutex_t lock;
    struct deadline *list;
    int count;
    struct ticker *ticker;
};

static void cut_the_overdue(void *context)
{
    struct deadlines *deadlines = context;
    int64_t now_ms = clock_monotonic_ms();
    int cut = 0;

    pthread_mutex_lock(&deadlines->lock);
    for (struct deadline *deadline = deadlines->list; deadline; deadline = deadline->next) {
        if (now_ms >= deadline->due_ms) {
            deadline->due_ms = NO_DEADLINE;
            cut += shutdown(deadline->descriptor, SHUT_RDWR) == 0;
        }
    }
    pthread_mutex_unlock(&deadlines->lock);
    if (cut > 0) {
        LOG(LOG_WARN, "closed connections that took longer than timeouts.request",
            LOG_NUMBER("connections", cut));
    }
}

struct deadlines *deadlines_start(void)
{
    struct deadlines *deadlines = NEW(struct deadlines, 1);

    pthread_mutex_init(&deadlines->lock, NULL);
    deadlines->ticker = ticker_start(TICK_MS, cut_the_overdue, deadlines);
    if (!deadlines->ticker) {
        deadlines_stop(deadlines);
        return NULL;
    }
    return deadlines;
}

void deadlines_stop(struct deadlines *deadlines)
{
    if (deadlines) {
        ticker_stop(deadlines->ticker);
        pthread_mutex_destroy(&deadlines->lock);
        free(deadlines);
    }
}

int deadlines_add(struct deadlines *deadlines, struct deadline *deadline)
{
    pthread_mutex_lock(&deadlines->lock);
    DL_APPEND(deadlines->list, deadline);
    int count = ++deadlines->count;
    pthread_mutex_unlock(&deadlines->lock);
    return count;
}

void deadlines_remove(struct deadlines *deadlines, struct deadline *deadline)
{
    pthread_mutex_lock(&deadlines->lock);
    DL_DELETE(deadlines->list, deadline);
    deadlines->count--;
    pthread_mutex_unlock(&deadlines->lock);
}
