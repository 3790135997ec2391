/* SplitMix64: the same numbers for a seed on every platform. */
#ifndef SLICEWISE_SIMULATE_RANDOM_H
#define SLICEWISE_SIMULATE_RANDOM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

/* One seed gives each purpose numbers of its own. */
enum random_stream {
    STREAM_WORKLOAD,
    STREAM_TIES,
    STREAM_COUNT,
};

static inline uint64_t random_next(struct random *random)
{
    uint64_t bits = random->state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline struct random random_from(uint64_t seed, enum random_stream stream)
{
    struct random mixer = {seed * STREAM_COUNT + stream};

    return (struct random){random_next(&mixer)};
}

static inline size_t random_below(struct random *random, size_t bound)
{
    return (size_t)(random_next(random) % bound);
}

static inline double random_exponential(struct random *random, double mean)
{
    double uniform = (double)(random_next(random) >> 11) * 0x1p-53;

    return -mean * log1p(-uniform);
}

#endif
