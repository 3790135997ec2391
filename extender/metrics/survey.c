#include "survey.h"

#include "policy/gpu/device_loads.h"
#include "policy/model/quantity.h"
#include "policy/schedule/demand.h"

const struct load_range load_ranges[LOAD_RANGES] = {
    {0, "0"}, {1, "1"}, {2, "2"}, {3, "3"}, {4, "4"}, {8, "5-8"}, {16, "9-16"}, {INT64_MAX, "17+"},
};

static void add_load(struct mode_totals *totals, const struct device_load *load)
{
    size_t range = 0;

    while (load->pods > load_ranges[range].most_pods) {
        range++;
    }
    totals->devices_by_load[range] += load->devices;
    totals->devices += load->devices;
    totals->device_pods += (int64_t)load->devices * load->pods;
    totals->most_device_pods = max64(totals->most_device_pods, load->pods);
}

static void add_pool(struct mode_totals *totals, const struct node_info *node,
                     const struct pool *pool)
{
    const struct device_loads loads = device_loads_of(node, pool);

    totals->free += pool_free(pool) * pool->unit_share;
    totals->used += (double)min64(pool->used, pool->capacity) * pool->unit_share;
    for (size_t i = 0; pool_is_shared(pool) && i < loads.count; i++) {
        add_load(totals, &loads.items[i]);
    }
}

static void add_node(struct survey *survey, const struct snapshot *snapshot,
                     const struct node_info *node, const struct gpu_demand *demand)
{
    const struct rejection_streak streak = rejections_of_any_pods(node, snapshot->now);

    survey->nodes++;
    if (streak.latest && survey->rejecting_count < MOST_REJECTING_NODES) {
        survey->rejecting[survey->rejecting_count++] = streak;
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (!pool->phantom) {
            add_pool(&survey->modes[pool->mode], node, pool);
            stranded_add_pool(&survey->modes[pool->mode].stranded, node, pool, demand);
        }
    }
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        survey->breaches[breach_of(node, info)]++;
        survey->pods_on_unhealthy_devices += info->pod->has_unhealthy_device;
    }
}

void survey_cluster(struct survey *survey, const struct snapshot *snapshot)
{
    struct gpu_demand demand;

    gpu_demand_read(&demand, snapshot);
    *survey = (struct survey){0};
    FOR_EACH_NODE(node, snapshot) {
        add_node(survey, snapshot, node, &demand);
    }
}
