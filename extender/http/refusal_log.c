#include "refusal_log.h"

#include <math.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"

enum {
    PERIOD_MS = 60 * 1000,
    WARNINGS_PER_PERIOD = 10,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t period_end_ms;
static int warnings;
static uint64_t unreported;

/* If it may, also takes the count of those that might not. */
static bool may_warn(uint64_t *left_out)
{
    int64_t now_ms = clock_monotonic_ms();

    pthread_mutex_lock(&lock);
    if (now_ms >= period_end_ms) {
        period_end_ms = now_ms + PERIOD_MS;
        warnings = 0;
    }
    bool may = warnings < WARNINGS_PER_PERIOD;
    if (may) {
        warnings++;
        *left_out = unreported;
        unreported = 0;
    } else {
        unreported++;
    }
    pthread_mutex_unlock(&lock);
    return may;
}

void log_refusal(enum http_status status, const char *path, const char *reply, bool is_warning)
{
    uint64_t left_out = 0;
    enum log_level level = is_warning && may_warn(&left_out) ? LOG_WARN : LOG_DEBUG;

    LOG(level, "request refused", LOG_TEXT("path", path), LOG_NUMBER("status", status),
        LOG_TEXT("reply", reply), LOG_NUMBER("left_out", left_out ? (double)left_out : NAN));
}
