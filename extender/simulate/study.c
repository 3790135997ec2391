#include "simulate/study.h"

#include <math.h>

/* Adds the value that `before` others precede, by Welford's method. */
static void spread_add(struct spread *spread, size_t before, double value)
{
    if (before == 0) {
        *spread = (struct spread){.mean = value, .min = value, .max = value};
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

static bool run_policies(const struct study *study, const struct workload *workload, size_t round,
                         struct comparison *comparison, struct error *error)
{
    if (workload->count > 0 &&
        workload->jobs[workload->count - 1].arrival < study->testbed.warm_up &&
        comparison->load == 0) {
        return FAIL(error, "no pod arrives after the warm-up: the last comes at %.15g seconds",
                    workload->jobs[workload->count - 1].arrival);
    }
    struct testbed testbed = study->testbed;
    if (comparison->load > 0 && !study->churns) {
        testbed.warm_up = 0; /* a fill takes no time */
    }
    for (size_t i = 0; i < study->policy_count; i++) {
        struct outcome outcome;

        if (study->progress) {
            study->progress(study, comparison->load, round * study->policy_count + i);
        }
        if (!replay(&testbed, workload, &study->policies[i], study->first_seed + round, &outcome)) {
            return FAIL(error, "out of memory");
        }
        for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
            spread_add(&comparison->metrics[i][metric], round, outcome.metrics[metric]);
        }
    }
    return true;
}

bool study_compare(const struct study *study, double load, struct comparison *comparison,
                   struct error *error)
{
    bool done = true;

    *comparison = (struct comparison){.load = load};
    for (size_t round = 0; done && round < study->seeds; round++) {
        struct workload drawn = {.cluster = study->testbed.cluster};

        done = (load == 0 || draw(study, load, study->first_seed + round, &drawn, error)) &&
               run_policies(study, load > 0 ? &drawn : study->source, round, comparison, error);
        workload_free(&drawn);
    }
    return done;
}
