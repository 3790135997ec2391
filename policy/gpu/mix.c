/* A pool's free capacity is worth, to the usual pods,
 *
 *     the sum over shapes of price x the cards that pods of that shape could use
 *
 * where a shape's price is its demand over the room that the whole cluster has left for it. This is
 * the fragmentation measure of Weng et al. (USENIX ATC 2023), with prices that follow scarcity. */
#include "policy/gpu/mix.h"

#include <math.h>

#include "policy/model/quantity.h"

enum {
    GROUP_SLOTS = 8, /* valued together: the floats in a vector */
};

/* Cards added to each shape's room, so that the price of the last one stays finite. */
static const double room_floor = 1;

/* Room that a large pod would have once others end counts for this much at most, and for nothing
 * if this many must end. That lets nearly empty nodes drain. */
static const float drain_credit = 0.7F;
static const float drain_horizon = 14;

/* The longer a GPU pod has run, the longer it tends to go on. So a node with one that is a day old
 * is as far from draining as if it had this many more pods. */
static const int64_t long_running_seconds = INT64_C(24) * 60 * 60;
static const int64_t long_running_pods = 4;

static const double millionths = 1e6;

/* Worth is summed in whole numbers of this many to the unit, so that the order of the slots cannot
 * change it. The bound on units keeps the sum within 32 bits. */
static const float worth_scale = 1 << 17;
static const int32_t most_valued_units = 1 << 13;

/* What is left of a pool and its node for the pods to come. */
struct leftover {
    float units;
    float cpu_milli;
    float memory_bytes;

    /* How many pods must end, on average, to free one of each. */
    float pods_per_unit;
    float pods_per_cpu;
    float pods_per_memory;
};

static float ratio(int64_t numerator, int64_t denominator)
{
    const float unbounded = 1e9F;

    return denominator > 0 ? (float)numerator / (float)denominator : unbounded;
}

/* Shapes that only whole GPUs suit fill the slots from one end, and the others from the other. So
 * most groups of slots can be passed over for a shared or partitioned pool. */
unsigned mix_vacant_slot(const struct mix *mix, const struct shape *shape)
{
    bool needs_whole = shape->units > 1 || shape->accept == MODE_BIT(MODE_WHOLE);

    return (unsigned)(needs_whole ? __builtin_ctzll(~mix->occupied)
                                  : MIX_SLOTS - 1 - __builtin_clzll(~mix->occupied));
}

void mix_occupy(struct mix *mix, unsigned slot, const struct shape *shape)
{
    struct mix_columns *columns = &mix->columns;

    mix->occupied |= UINT64_C(1) << slot;
    mix->slots[slot] = (struct mix_slot){.shape = *shape};
    columns->units[slot] = (float)shape->units;
    columns->cpu_milli[slot] = (float)shape->cpu_milli;
    columns->memory_bytes[slot] = (float)shape->memory_bytes;
    columns->pods_per_unit[slot] = ratio(1, shape->units);
    columns->units_per_cpu[slot] = ratio(shape->units, shape->cpu_milli);
    columns->units_per_memory[slot] = ratio(shape->units, shape->memory_bytes);
    columns->drained_units[slot] =
        shape->units > 1 ? (float)min64(shape->units, most_valued_units) * drain_credit : 0;
}

uint64_t mix_slots_served(const struct mix *mix, uint64_t slots, const struct node_info *node,
                          const struct pool *pool)
{
    uint64_t served = 0;

    for (uint64_t left = slots & mix->occupied; left;) {
        unsigned slot = take_slot(&left);
        const struct shape *shape = &mix->slots[slot].shape;

        if (same_text(shape->resource, pool->resource) && shape_suits_node(shape, node)) {
            served |= UINT64_C(1) << slot;
        }
    }
    return served;
}

void mix_match_node(const struct mix *mix, struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        node->pools[i].serves = mix_slots_served(mix, UINT64_MAX, node, &node->pools[i]);
    }
}

static inline int64_t pods_to_drain(const struct node_info *node, int64_t now)
{
    bool is_long_running =
        node->first_gpu_start > 0 && now - node->first_gpu_start >= long_running_seconds;

    return node->non_daemon_pods + (is_long_running ? long_running_pods : 0);
}

/* What would be left with one more pod, or with none if `request` is NULL. `now` does not change
 * what fits. */
static inline struct leftover leftover_of(const struct node_info *node, const struct pool *pool,
                                          const struct pod_request *request, int64_t now)
{
    const struct gpu_request *gpu = request ? gpu_request_for(request, pool->resource) : NULL;
    int64_t pods = pods_to_drain(node, now) + (request != NULL);
    int64_t units = pool->used + (gpu ? gpu->units : 0);
    int64_t cpu = saturating_add(node->cpu_used, request ? request->cpu_milli : 0);
    int64_t memory = saturating_add(node->memory_used, request ? request->memory_bytes : 0);

    /* CPU and memory stay above zero, so that a shape which needs none is not limited by them. */
    return (struct leftover){
        .units = (float)min64(max64(pool->allocatable - units, 0), most_valued_units),
        .cpu_milli = (float)max64(node->cpu_milli - cpu, 1),
        .memory_bytes = (float)max64(node->memory_bytes - memory, 1),
        .pods_per_unit = ratio(max64(pods, 1), units),
        .pods_per_cpu = ratio(max64(pods, 1), cpu - node->daemon_load.cpu_milli),
        .pods_per_memory = ratio(max64(pods, 1), memory - node->daemon_load.memory_bytes),
    };
}

/* Unlike fminf and fmaxf, these are single instructions. */

static inline float lesser(float a, float b)
{
    return a < b ? a : b;
}

static inline float greater(float a, float b)
{
    return a > b ? a : b;
}

/* Compilers turn greater(x, 0) back into a branch. */
static inline float positive_part(float x)
{
    return (x + fabsf(x)) / 2;
}

/* How many pods must end before one of this shape fits; not above zero if it fits now. */
static inline float pods_in_the_way(const struct mix_columns *shapes, size_t slot,
                                    const struct leftover *left)
{
    float for_units = (shapes->units[slot] - left->units) * left->pods_per_unit;
    float for_cpu = (shapes->cpu_milli[slot] - left->cpu_milli) * left->pods_per_cpu;
    float for_memory = (shapes->memory_bytes[slot] - left->memory_bytes) * left->pods_per_memory;

    return greater(for_units, greater(for_cpu, for_memory));
}

/* The units that pods of a shape which fits would take. CPU and memory are not rounded down to
 * whole pods, since pods of other shapes can use the remainder. */
static inline float usable_units(const struct mix_columns *shapes, size_t slot,
                                 const struct leftover *left)
{
    float whole_pods = (float)(int32_t)((left->units + 0.5F) * shapes->pods_per_unit[slot]);
    float by_cpu = left->cpu_milli * shapes->units_per_cpu[slot];
    float by_memory = left->memory_bytes * shapes->units_per_memory[slot];

    return lesser(whole_pods * shapes->units[slot], lesser(by_cpu, by_memory));
}

/* Falls by about 30% with each pod in the way. */
static inline float drain_chance(float pods)
{
    float nearness = positive_part(1 - (1 + positive_part(pods - 1)) * (1 / drain_horizon));

    return nearness * nearness * nearness * nearness;
}

static float usable_now(const struct mix_columns *shapes, size_t slot, const struct leftover *left)
{
    return pods_in_the_way(shapes, slot, left) <= 0 ? usable_units(shapes, slot, left) : 0;
}

void mix_count_node(struct mix *mix, uint64_t slots, const struct node_info *node, int sign)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];
        struct leftover left = leftover_of(node, pool, NULL, 0);

        for (uint64_t served = pool->serves & slots; served;) {
            unsigned slot = take_slot(&served);
            double cards = usable_now(&mix->columns, slot, &left) * pool->unit_share;

            /* Whole numbers, so that taking a node out undoes adding it exactly. */
            mix->slots[slot].room += sign * (int64_t)(cards * millionths);
            mix->slots[slot].homes += sign;
        }
    }
}

/* A shape that no node could ever hold says nothing about which room is worth keeping. */
static double scarcity(const struct mix_slot *slot)
{
    double wanted = slot->homes > 0 ? slot->pods * slot->shape.units : 0;

    return wanted / ((double)slot->room / millionths + room_floor);
}

/* The slots among `slots` whose resource is that of the first. */
static uint64_t rivals_of_first(const struct mix *mix, uint64_t slots)
{
    const char *resource = mix->slots[__builtin_ctzll(slots)].shape.resource;
    uint64_t rivals = 0;

    while (slots) {
        unsigned slot = take_slot(&slots);
        rivals |= (uint64_t)same_text(mix->slots[slot].shape.resource, resource) << slot;
    }
    return rivals;
}

static void reprice_rivals(struct mix *mix, uint64_t rivals)
{
    double total = 0;

    for (uint64_t left = rivals; left;) {
        total += scarcity(&mix->slots[take_slot(&left)]);
    }
    for (uint64_t left = rivals; left;) {
        unsigned slot = take_slot(&left);
        mix->columns.price[slot] = total > 0 ? (float)(scarcity(&mix->slots[slot]) / total) : 0;
    }
}

void mix_reprice(struct mix *mix)
{
    for (uint64_t unpriced = mix->occupied; unpriced;) {
        uint64_t rivals = rivals_of_first(mix, unpriced);

        reprice_rivals(mix, rivals);
        unpriced &= ~rivals;
    }
}

/* Where the processor has wider vectors, the program picks a version that uses them as it starts.
 * The results are the same. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

/* To one shape, whose price is given in worth_scale. */
static inline int32_t worth(const struct mix_columns *shapes, size_t slot, float price,
                            const struct leftover *left)
{
    float in_the_way = pods_in_the_way(shapes, slot, left);
    float now = usable_units(shapes, slot, left);
    float later = shapes->drained_units[slot] * drain_chance(in_the_way);
    int32_t fits = -(in_the_way <= 0); /* all ones or all zeros, for want of a branch */

    return ((int32_t)(price * now) & fits) | ((int32_t)(price * later) & ~fits);
}

/* In units of the pool. */
WIDEST_VECTORS static double worth_lost(const struct mix_columns *shapes, uint64_t served,
                                        const struct leftover *restrict before,
                                        const struct leftover *restrict after)
{
    static const uint32_t lane_bits[GROUP_SLOTS] = {0x1, 0x2, 0x4, 0x8, 0x10, 0x20, 0x40, 0x80};
    int32_t sums[GROUP_SLOTS] = {0};
    int32_t sum = 0;

    for (unsigned first = 0; served; first += GROUP_SLOTS, served >>= GROUP_SLOTS) {
        if (served % (1 << GROUP_SLOTS) == 0) {
            continue;
        }
        for (size_t lane = 0; lane < GROUP_SLOTS; lane++) {
            size_t slot = first + lane;
            float price = shapes->price[slot] * worth_scale;
            int32_t lost = worth(shapes, slot, price, before) - worth(shapes, slot, price, after);

            sums[lane] += lost & -(((uint32_t)served & lane_bits[lane]) != 0);
        }
    }
    for (size_t lane = 0; lane < GROUP_SLOTS; lane++) {
        sum += sums[lane];
    }
    return sum / (double)worth_scale;
}

double mix_fragmentation(const struct mix *mix, const struct node_info *node,
                         const struct pod_request *request, int64_t now)
{
    double cards = 0;

    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];
        struct leftover before = leftover_of(node, pool, NULL, now);
        struct leftover after = leftover_of(node, pool, request, now);
        double lost = worth_lost(&mix->columns, pool->serves & mix->occupied, &before, &after);

        /* What the pod itself takes is not stranded. */
        cards += (lost - (before.units - after.units)) * pool->unit_share;
    }
    return cards;
}
