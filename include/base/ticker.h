/* A thread that calls a function again and again, with a rest before each call. */
#ifndef SLICEWISE_BASE_TICKER_H
#define SLICEWISE_BASE_TICKER_H

#include <stdint.h>

struct ticker;

/* NULL if the thread cannot be started. */
struct ticker *ticker_start(int64_t rest_ms, void (*tick)(void *context), void *context);

/* Waits for a call in progress, but not for a rest. Takes NULL. */
void ticker_stop(struct ticker *ticker);

#endif
