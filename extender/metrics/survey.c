#include "survey.h"

#include "cluster/tour.h"
#include "policy/crowds.h"
#include "policy/quantity.h"

const struct crowd_range crowd_ranges[CROWDS] = {
    {0, "0"}, {1, "1"}, {2, "2"}, {3, "3"}, {4, "4"}, {8, "5-8"}, {16, "9-16"}, {INT64_MAX, "17+"},
};

static void add_crowd(struct mode_totals *totals, const struct crowd *crowd)
{
    size_t range = 0;

    while (crowd->pods > crowd_ranges[range].most_pods) {
        range++;
    }
    totals->devices_by_crowd[range] += crowd->devices;
    totals->devices += crowd->devices;
    totals->device_pods += (int64_t)crowd->devices * crowd->pods;
    totals->most_device_pods = max64(totals->most_device_pods, crowd->pods);
}

static void add_pool(struct mode_totals *totals, const struct pool *pool,
                     const struct stranded *stranded)
{
    const struct crowds crowds = pool_crowds(pool);

    stranded_add(&totals->stranded, stranded);
    totals->free += pool_free(pool) * pool->unit_share;
    totals->used += (double)min64(pool->used, pool->capacity) * pool->unit_share;
    for (size_t i = 0; pool_is_shared(pool) && i < crowds.count; i++) {
        add_crowd(totals, &crowds.items[i]);
    }
}

static bool add_node(void *context, const struct toured_node *toured)
{
    struct survey *survey = context;
    const struct node *node = &toured->node;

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
    for (const struct tenant *tenant = node->tenants; tenant; tenant = tenant->next) {
        survey->breaches[breach_of(node, tenant)]++;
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
