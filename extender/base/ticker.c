#include "base/ticker.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/clock.h"
#include "policy/model/memory.h"

struct ticker {
    int64_t rest_ms;
    void (*tick)(void *context);
    void *context;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
    bool is_stopped;
};

/* Returns false, at once, when stopped. */
static bool rest(struct ticker *ticker)
{
    int64_t deadline_ms = clock_monotonic_ms() + ticker->rest_ms;
    const struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};

    pthread_mutex_lock(&ticker->lock);
    while (!ticker->is_stopped &&
           pthread_cond_timedwait(&ticker->stopped, &ticker->lock, &deadline) == 0) {
    }
    bool goes_on = !ticker->is_stopped;
    pthread_mutex_unlock(&ticker->lock);
    return goes_on;
}

static void *run(void *context)
{
    struct ticker *ticker = context;

    while (rest(ticker)) {
        ticker->tick(ticker->context);
    }
    return NULL;
}

static void free_ticker(struct ticker *ticker)
{
    pthread_cond_destroy(&ticker->stopped);
    pthread_mutex_destroy(&ticker->lock);
    free(ticker);
}

struct ticker *ticker_start(int64_t rest_ms, void (*tick)(void *context), void *context)
{
    struct ticker *ticker = NEW(struct ticker, 1);
    pthread_condattr_t monotonic;

    *ticker = (struct ticker){.rest_ms = rest_ms, .tick = tick, .context = context};
    pthread_mutex_init(&ticker->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&ticker->stopped, &monotonic);
    pthread_condattr_destroy(&monotonic);
    if (pthread_create(&ticker->thread, NULL, run, ticker) != 0) {
        free_ticker(ticker);
        return NULL;
    }
    return ticker;
}

void ticker_stop(struct ticker *ticker)
{
    if (!ticker) {
        return;
    }
    pthread_mutex_lock(&ticker->lock);
    ticker->is_stopped = true;
    pthread_cond_signal(&ticker->stopped);
    pthread_mutex_unlock(&ticker->lock);
    pthread_join(ticker->thread, NULL);
    free_ticker(ticker);
}
