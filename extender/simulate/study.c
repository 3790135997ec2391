#include "simulate/study.h"

#include <math.h>

/* By Welford's method. */
static void spread_add(struct spread *spread, double value)
{
    size_t before = spread->count++;

    if (before == 0) {
        *spread = (struct spread){.mean = value, .min = value, .max = value, .count = 1};
        return;
    }
    double squares = spread->stddev * spread->stddev * (double)(before - 1);
    double distance = value - spread->mean;

    spread->mean += distance / (double)(before + 1);
    spread->stddev = sqrt((squares + distance * (value - spread->mean)) / (double)before);
    spread->min = fmin(spread->min, value);
    spread->max = fmax(spread->max, value);
}

static bool draw(const struct study *study, double load, uint64_t seed, struct workload *drawn,
                 struct error *error)
{
    double gpus = testbed_capacity(&study->testbed) * load / 100;

    if (gpus <= 0) {
        return FAIL(error, "no node has room for any of these GPU pods, so no load can be reached");
    }
    return study->churns ? workload_draw_churn(drawn, study->source, gpus, seed, error)
                         : workload_draw_fill(drawn, study->source, gpus, seed, error);
}

static void record(struct comparison *comparison, const struct outcome *outcomes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const double *metrics = outcomes[i].metrics;

        for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
            /* A run that shares no card has no figure for how crowded they are. */
            if (metric == METRIC_SHARERS ? metrics[metric] > 0 : !isnan(metrics[metric])) {
                spread_add(&comparison->metrics[i][metric], metrics[metric]);
            }
        }
        for (size_t other = 0; other < count; other++) {
            spread_add(&comparison->refused_more[i][other],
                       metrics[METRIC_REFUSED] - outcomes[other].metrics[METRIC_REFUSED]);
            double longer = metrics[METRIC_LARGE_WAIT] - outcomes[other].metrics[METRIC_LARGE_WAIT];
            if (!isnan(longer)) {
                spread_add(&comparison->waits_longer[i][other], longer);
            }
        }
    }
}

static void run_policies(const struct study *study, const struct workload *workload, size_t round,
                         struct comparison *comparison)
{
    struct outcome outcomes[STUDY_MAX_POLICIES];
    struct testbed testbed = study->testbed;

    if (comparison->load > 0 && !study->churns) {
        testbed.warm_up = 0; /* a fill takes no time */
    }
    for (size_t i = 0; i < study->policy_count; i++) {
        if (study->progress) {
            study->progress(study, comparison->load, round * study->policy_count + i);
        }
        outcomes[i] = replay(&testbed, workload, &study->policies[i], study->first_seed + round);
    }
    record(comparison, outcomes, study->policy_count);
}

static bool outlasts_warm_up(const struct study *study, struct error *error)
{
    const struct workload *source = study->source;
    double last = source->count > 0 ? source->jobs[source->count - 1].arrival : 0;

    return last >= study->testbed.warm_up ||
           FAIL(error, "no pod arrives after the warm-up: the last comes at %.15g seconds", last);
}

bool study_compare(const struct study *study, double load, struct comparison *comparison,
                   struct error *error)
{
    bool done = load > 0 || outlasts_warm_up(study, error);

    *comparison = (struct comparison){.load = load};
    for (size_t round = 0; done && round < study->seeds; round++) {
        struct workload drawn = {.cluster = study->testbed.cluster};

        done = load == 0 || draw(study, load, study->first_seed + round, &drawn, error);
        if (done) {
            run_policies(study, load > 0 ? &drawn : study->source, round, comparison);
        }
        workload_free(&drawn);
    }
    return done;
}

bool study_is_too_easy(const struct study *study, const struct comparison *comparison)
{
    for (size_t i = 0; i < study->policy_count; i++) {
        const struct spread *difference = &comparison->refused_more[i][0];

        if (difference->min != 0 || difference->max != 0) {
            return false;
        }
    }
    return study->source->gpus < testbed_capacity(&study->testbed);
}
