#include "base/keyed_hash.h"

#include <pthread.h>
#include <sys/random.h>
#include <xxhash.h>

#include "base/clock.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static uint64_t seed;

static void draw_seed(void)
{
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) != sizeof seed) {
        seed = (uint64_t)clock_monotonic_us();
    }
}

unsigned keyed_hash(const void *key, size_t length)
{
    pthread_once(&once, draw_seed);
    return (unsigned)XXH3_64bits_withSeed(key, length, seed);
}
