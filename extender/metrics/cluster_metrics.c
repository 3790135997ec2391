#include "cluster_metrics.h"

#include "base/clock.h"
#include "exposition.h"
#include "policy/model/kueue.h"
#include "survey.h"

struct feed {
    const char *resource;
    struct informer_status status;
};

static void write_feed_counters(struct buffer *text, const struct feed *feeds)
{
    struct family family =
        begin_counter(text, "cache_lists_total", "Completed lists. All but the first are relists.");
    for (const struct feed *feed = feeds; feed->resource; feed++) {
        put_labelled(family, "resource", feed->resource, (double)feed->status.lists);
    }
    family = begin_counter(text, "cache_events_total", "Watch events received.");
    for (const struct feed *feed = feeds; feed->resource; feed++) {
        put_labelled(family, "resource", feed->resource, (double)feed->status.events);
    }
    family = begin_counter(text, "cache_failures_total", "Lists and watches that failed.");
    for (const struct feed *feed = feeds; feed->resource; feed++) {
        put_labelled(family, "resource", feed->resource, (double)feed->status.failures);
    }
    family = begin_counter(text, "cache_skipped_objects_total",
                           "Objects left out as too large or unreadable.");
    for (const struct feed *feed = feeds; feed->resource; feed++) {
        put_labelled(family, "resource", feed->resource, (double)feed->status.skipped);
    }
}

static void write_feeds(struct buffer *text, struct cache *cache)
{
    struct feed feeds[FEED_COUNT + 1] = {{0}};
    size_t count = 0;

    for (enum cache_feed feed = 0; feed < FEED_COUNT; feed++) {
        if (cache_has_feed(cache, feed)) {
            feeds[count++] =
                (struct feed){cache_feed_resource(feed), cache_feed_status(cache, feed)};
        }
    }
    int64_t now_ms = clock_monotonic_ms();
    struct family family =
        begin_gauge(text, "cache_age_seconds", "Time since the API server was last heard from.");
    for (const struct feed *feed = feeds; feed->resource; feed++) {
        if (feed->status.synced) {
            put_labelled(family, "resource", feed->resource,
                         (double)(now_ms - feed->status.contact_ms) / 1000);
        }
    }
    family = begin_gauge(text, "cache_watching", "1 while a watch is open.");
    for (const struct feed *feed = feeds; feed->resource; feed++) {
        if (feed->status.tried) {
            put_labelled(family, "resource", feed->resource, feed->status.watching);
        }
    }
    write_feed_counters(text, feeds);
}

static void write_reservations(struct buffer *text, const struct cycle_counts *totals)
{
    const struct reservation_counts *counts = &totals->reservations;
    struct family family = begin_counter(text, "reservations_total", "Reservations that ended.");

    put_labelled(family, "outcome", "right", (double)counts->right);
    put_labelled(family, "outcome", "wrong", (double)counts->wrong);
    put_labelled(family, "outcome", "dropped", (double)counts->dropped);
    put_labelled(family, "outcome", "expired", (double)counts->expired);
    put_value(begin_gauge(text, "pods_in_flight", "Pods lately offered, and not yet seen bound."),
              (double)totals->in_flight);
}

static void write_wakes(struct buffer *text, const struct cycle_counts *totals)
{
    const struct wake_counts counts = totals->wakes;
    struct family family = begin_counter(text, "wakes_total", "Refused pods to be tried again.");

    put_labelled(family, "outcome", "woken", (double)counts.woken);
    put_labelled(family, "outcome", "forbidden", (double)counts.forbidden);
    put_labelled(family, "outcome", "failed", (double)counts.failed);
    put_labelled(family, "outcome", "forgotten", (double)counts.forgotten);
    put_value(begin_gauge(text, "pods_parked", "Waiting pods whose every node was refused."),
              (double)totals->parked);
}

static void write_observations(struct buffer *text, struct cache *cache,
                               const struct cycle_counts *totals)
{
    const struct config *config = cache_config(cache);
    const struct observation_counts *counts = &totals->observations;

    put_value(begin_gauge(text, "observe_only", "1 in observe-only mode."), config->observe_only);
    config_release(config);
    struct family family = begin_counter(text, "observed_placements_total",
                                         "Pods bound in observe-only mode, by what we make of it.");
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        put_labelled(family, "verdict", verdict_code(verdict), (double)counts->verdicts[verdict]);
    }
    family = begin_counter(text, "observed_refusals_total",
                           "Pods bound in observe-only mode to a node that we would have refused.");
    for (enum refusal refusal = REFUSAL_NONE + 1; refusal < REFUSAL_COUNT; refusal++) {
        put_labelled(family, "reason", refusal_code(refusal), (double)counts->refusals[refusal]);
    }
}

static void write_capacity(struct buffer *text, const struct mode_totals *modes)
{
    struct family family = begin_gauge(text, "gpus_free", "Free capacity, in physical cards.");
    for (enum gpu_mode mode = 0; mode < MODE_COUNT; mode++) {
        put_labelled(family, "mode", mode_name(mode), modes[mode].free);
    }
    family = begin_gauge(text, "gpus_used", "Capacity that pods hold, in physical cards.");
    for (enum gpu_mode mode = 0; mode < MODE_COUNT; mode++) {
        put_labelled(family, "mode", mode_name(mode), modes[mode].used);
    }
    family =
        begin_gauge(text, "gpus_stranded",
                    "Idle capacity that the waiting or usual pods cannot use, in physical cards.");
    for (enum gpu_mode mode = 0; mode < MODE_COUNT; mode++) {
        for (enum stranding cause = 0; cause < STRANDING_COUNT; cause++) {
            put_sample(family, modes[mode].stranded.by_cause[cause], "{mode=\"%s\",cause=\"%s\"}",
                       mode_name(mode), stranding_code(cause));
        }
    }
}

static void write_unavailable(struct buffer *text, const struct card_counts *cards)
{
    struct family family = begin_gauge(
        text, "gpus_unavailable", "Capacity that is neither used nor free, in physical cards.");

    for (enum unavailability cause = 0; cause < UNAVAILABILITY_COUNT; cause++) {
        put_labelled(family, "cause", unavailability_code(cause), cards->by_cause[cause]);
    }
}

static void write_waiting(struct buffer *text, const struct survey *survey)
{
    put_value(begin_gauge(text, "gpu_pods_waiting", "GPU pods that are bound to no node."),
              (double)survey->waiting_pods);
    struct family family =
        begin_gauge(text, "gpu_pods_queued", "Waiting GPU pods that Kueue holds back.");

    for (enum queue_state state = QUEUED_FOR_QUOTA; state <= QUEUED_OTHERWISE; state++) {
        put_labelled(family, "lacks", queue_state_code(state), (double)survey->queued_pods[state]);
    }
}

static void put_model(struct family family, const struct model_totals *model)
{
    put_escaped(family, (struct label[]){{"model", model->name}, {"state", "used"}}, 2,
                model->used);
    put_escaped(family, (struct label[]){{"model", model->name}, {"state", "free"}}, 2,
                model->free);
}

static void write_models(struct buffer *text, const struct survey *survey)
{
    struct family family =
        begin_gauge(text, "model_gpus", "Capacity by GPU model, in physical cards.");

    for (size_t i = 0; i < survey->model_count; i++) {
        put_model(family, &survey->models[i]);
    }
    if (survey->other_models.name) {
        put_model(family, &survey->other_models);
    }
}

static void put_if_known(struct family family, bool is_known, double value)
{
    if (is_known) {
        put_value(family, value);
    }
}

/* Without a Prometheus these have no samples, so that no alert fires and nothing reads as 0. */
static void write_measurements(struct buffer *text, const struct measurements *measurements,
                               const struct survey *survey)
{
    const bool is_tried = measurements != NULL;
    const struct measurements last = is_tried ? *measurements : (struct measurements){0};

    put_if_known(begin_gauge(text, "prometheus_up", "1 if the last reading of Prometheus worked."),
                 is_tried, !last.has_failed);
    put_if_known(begin_gauge(text, "nodes_measured", "GPU nodes whose use is known."), is_tried,
                 (double)last.measured_nodes);
    put_if_known(begin_gauge(text, "nodes_unmeasured", "GPU nodes that lack fresh measurements."),
                 is_tried, (double)last.unmeasured_nodes);
    put_if_known(begin_gauge(text, "devices_idle", "Devices that are held, and idle for an hour."),
                 last.measured_nodes > 0, (double)survey->idle_devices);
    put_if_known(begin_gauge(text, "devices_overloaded", "Shared devices short of memory or time."),
                 last.measured_nodes > 0, (double)survey->overloaded_devices);
}

static void write_sharing(struct buffer *text, const struct mode_totals *modes)
{
    static const enum gpu_mode shared[] = {MODE_TIME_SLICED, MODE_MPS};
    const size_t count = sizeof shared / sizeof *shared;

    struct family family =
        begin_gauge(text, "shared_devices", "Shared devices, by their estimated number of pods.");
    for (size_t i = 0; i < count; i++) {
        for (size_t load = 0; load < LOAD_RANGES; load++) {
            put_sample(family, (double)modes[shared[i]].devices_by_load[load],
                       "{mode=\"%s\",pods=\"%s\"}", mode_name(shared[i]), load_ranges[load].label);
        }
    }
    family = begin_gauge(text, "shared_device_pods_mean", "Pods on the average shared device.");
    for (size_t i = 0; i < count; i++) {
        const struct mode_totals *totals = &modes[shared[i]];
        double mean = totals->devices ? (double)totals->device_pods / (double)totals->devices : 0;

        put_labelled(family, "mode", mode_name(shared[i]), mean);
    }
    family = begin_gauge(text, "shared_device_pods_max", "Pods on the most crowded shared device.");
    for (size_t i = 0; i < count; i++) {
        put_labelled(family, "mode", mode_name(shared[i]),
                     (double)modes[shared[i]].most_device_pods);
    }
}

static void write_breaches(struct buffer *text, const int64_t *breaches)
{
    struct family family =
        begin_gauge(text, "pods_in_breach", "Bound pods whose stated needs are surely not met.");

    for (enum breach breach = BREACH_NONE + 1; breach < BREACH_COUNT; breach++) {
        put_labelled(family, "reason", breach_code(breach), (double)breaches[breach]);
    }
}

static void write_rejections(struct buffer *text, const struct survey *survey)
{
    struct family family =
        begin_gauge(text, "node_rejected_pods",
                    "Pods in a row that a kubelet has rejected, while its node comes last.");

    for (size_t i = 0; i < survey->rejecting_count; i++) {
        const struct pod *latest = survey->rejecting[i].latest;
        const struct label labels[] = {
            {"node", latest->node_name},
            {"reason", latest->rejection_reason},
            {"message", latest->rejection_message ? latest->rejection_message : ""},
        };

        put_escaped(family, labels, sizeof labels / sizeof *labels, survey->rejecting[i].count);
    }
}

void write_cluster_metrics(struct buffer *text, struct cycle *cycle)
{
    struct cache *cache = cycle_cache(cycle);
    bool synced = cache_is_synced(cache);
    const struct cycle_counts totals = cycle_counts(cycle);
    struct survey survey;

    write_reservations(text, &totals);
    write_wakes(text, &totals);
    write_observations(text, cache, &totals);
    put_value(begin_gauge(text, "cache_synced", "1 once the whole cluster has been read."), synced);
    write_feeds(text, cache);

    /* With the nodes read and the pods not yet, every GPU would look free. */
    if (!synced) {
        return;
    }
    const struct snapshot *snapshot = cache_snapshot(cache);

    survey_cluster(&survey, snapshot);
    struct family family = begin_gauge(text, "cache_objects", "Objects in the cache.");
    put_labelled(family, "resource", cache_feed_resource(FEED_NODES), (double)survey.nodes);
    put_labelled(family, "resource", cache_feed_resource(FEED_PODS),
                 (double)cache_pod_count(cache));
    write_capacity(text, survey.modes);
    write_unavailable(text, &survey.cards);
    write_models(text, &survey);
    write_sharing(text, survey.modes);
    write_measurements(text, snapshot->measurements, &survey);
    write_waiting(text, &survey);
    write_breaches(text, survey.breaches);
    put_value(begin_gauge(text, "pods_on_unhealthy_devices",
                          "GPU pods whose kubelet reports a device of theirs as unhealthy."),
              (double)survey.pods_on_unhealthy_devices);
    write_rejections(text, &survey);
    snapshot_release(snapshot);
}
