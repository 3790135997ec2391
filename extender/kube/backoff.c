#include "backoff.h"

#include <sys/random.h>

int64_t jitter(int64_t low, int64_t high)
{
    uint64_t random = 0;

    if (getrandom(&random, sizeof random, GRND_NONBLOCK) != sizeof random) {
        return high;
    }
    return low + (int64_t)(random % (uint64_t)(high - low + 1));
}

int64_t backoff_next_ms(struct backoff *backoff, int64_t first_ms, int64_t ceiling_ms)
{
    int64_t step_ms = backoff->step_ms ? 2 * backoff->step_ms : first_ms;

    backoff->step_ms = step_ms < ceiling_ms ? step_ms : ceiling_ms;
    return jitter(backoff->step_ms / 2, backoff->step_ms);
}
