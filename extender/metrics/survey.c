#include "survey.h"

#include "cache/tour.h"
#include "policy/gpu/device_loads.h"
#include "policy/model/quantity.h"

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

static void add_pool(struct mode_totals *totals, const struct pool *pool,
                     const struct stranded *stranded)
{
    const struct device_loads loads = pool_device_loads(pool);

    stranded_add(&totals->stranded, stranded);
    totals->free += pool_free(pool) * pool->unit_share;
    totals->used += (double)min64(pool->used, pool->capacity) * pool->unit_share;
    for (size_t i = 0; pool_is_shared(pool) && i < loads.count; i++) {
        add_load(totals, &loads.items[i]);
    }
}

static bool add_node(void *context, const struct toured_node *toured)
{
    struct survey *survey = context;
    const struct node_info *node = &toured->node;

    survey->nodes++;
    if (toured->rejections.latest && survey->rejecting_count < MOST_REJECTING_NODES) {
        survey->rejecting[survey->rejecting_count++] = toured->rejections;
        pod_retain(toured->rejections.latest);
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (!pool->phantom) {
            add_pool(&survey->modes[pool->mode], pool, &toured->stranded[i]);
        }
    }
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        survey->breaches[breach_of(node, info)]++;
    }
    return true;
}

bool survey_cluster(struct survey *survey, struct cache *cache)
{
    *survey = (struct survey){0};
    return tour_nodes(cache, add_node, survey);
}

void survey_free(struct survey *survey)
{
    while (survey->rejecting_count > 0) {
        pod_release(survey->rejecting[--survey->rejecting_count].latest);
    }
}
