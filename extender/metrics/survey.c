#include "survey.h"

#include "cache/waiting_work.h"
#include "policy/gpu/device_loads.h"
#include "policy/gpu/notable_devices.h"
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

static void add_cards(struct model_totals *sum, const char *name, const struct model_totals *added)
{
    *sum = (struct model_totals){name, sum->free + added->free, sum->used + added->used};
}

static void add_to_model(struct survey *survey, const struct model_totals *added)
{
    struct model_totals *models = survey->models;
    size_t at = 0;

    while (at < survey->model_count && strcmp(models[at].name, added->name) < 0) {
        at++;
    }
    if (at == MOST_MODELS) {
        add_cards(&survey->other_models, "other", added);
    } else if (at < survey->model_count && same_text(models[at].name, added->name)) {
        add_cards(&models[at], added->name, added);
    } else {
        if (survey->model_count == MOST_MODELS) {
            add_cards(&survey->other_models, "other", &models[--survey->model_count]);
        }
        memmove(&models[at + 1], &models[at], (survey->model_count++ - at) * sizeof *models);
        models[at] = *added;
    }
}

static void add_waiting(void *context, const struct pod_info *info, int64_t pods)
{
    struct survey *survey = context;

    survey->waiting_pods += pods;
    survey->queued_pods[info->pod->queued] += pods;
}

static void add_pool(struct survey *survey, const struct node_info *node, const struct pool *pool,
                     const struct pool_counts *counts)
{
    struct mode_totals *totals = &survey->modes[pool->mode];
    const struct device_loads loads = device_loads_of(node, pool);
    const bool is_named = *node->model && !same_text(node->model, "other");
    const struct model_totals cards = {is_named ? node->model : "unknown", counts->free_cards,
                                       counts->used_cards};

    add_to_model(survey, &cards);
    totals->free += cards.free;
    totals->used += cards.used;
    for (size_t i = 0; pool_is_shared(pool) && i < loads.count; i++) {
        add_load(totals, &loads.items[i]);
    }
}

static void add_node(struct survey *survey, const struct snapshot *snapshot,
                     const struct node_info *node, const struct gpu_demand *demand)
{
    const struct rejection_streak streak = rejections_of_any_pods(node, snapshot->now);
    const struct notable_devices notable = notable_devices_of(snapshot->measurements, node);
    const struct node_counts counts = node_counts_of(node);

    survey->nodes++;
    card_counts_add(&survey->cards, &counts.cards);
    survey->idle_devices += __builtin_popcountll(notable.idle);
    survey->overloaded_devices += __builtin_popcountll(notable.overloaded);
    if (streak.latest && survey->rejecting_count < MOST_REJECTING_NODES) {
        survey->rejecting[survey->rejecting_count++] = streak;
    }
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct pool *pool = &node->pools[i];

        if (!pool->phantom && !pool->is_foreign) {
            add_pool(survey, node, pool, &counts.pools[i]);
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
    visit_waiting_work(snapshot, add_waiting, survey);
    FOR_EACH_NODE(node, snapshot) {
        add_node(survey, snapshot, node, &demand);
    }
}
