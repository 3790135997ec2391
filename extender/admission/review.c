/* What the mutations share. */
#include "review.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"

enum {
    /* A cache without a watch is still fresh if it heard from the API server this recently. */
    FRESH_MS = 2000,

    /* A quiet watch is closed for a moment whenever it is renewed. */
    RENEWAL_MS = 250,
    RENEWAL_POLL_NS = 10 * 1000 * 1000,
};

/* The API server drops a warning that has control characters, and a pod's name may: it is validated
 * only after admission. */
void review_warn(struct review *review, const char *format, ...)
{
    struct error warning;
    struct buffer printable = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(warning.text, sizeof warning.text, format, arguments);
    va_end(arguments);

    buffer_put_printable(&printable, warning.text);
    json_put_string(&review->warnings, NULL, buffer_text(&printable));
    buffer_free(&printable);
}

/* A snapshot has no watch, and never grows stale. */
static bool is_fresh(struct cache *cache, enum cache_feed feed)
{
    struct informer_status status = cache_feed_status(cache, feed);

    return !status.synced || status.watching || clock_monotonic_ms() - status.contact_ms < FRESH_MS;
}

bool review_has_fresh_cache(struct review *review)
{
    const int64_t deadline_ms = clock_monotonic_ms() + RENEWAL_MS;

    while (!review->is_stale && cache_is_synced(review->cache)) {
        if (is_fresh(review->cache, FEED_NODES) && is_fresh(review->cache, FEED_PODS)) {
            return true;
        }
        nanosleep(&(struct timespec){.tv_nsec = RENEWAL_POLL_NS}, NULL);
        review->is_stale = clock_monotonic_ms() >= deadline_ms;
    }
    return false;
}

/* The decoder leaves an affinity without terms in their place, which no valid pod has. */
bool review_knows_constraints(const struct review *review)
{
    const struct constraints *constraints = review->pod->constraints;

    return !constraints || !constraints->has_affinity || constraints->affinity_term_count > 0;
}
