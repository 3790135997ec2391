/* Is slicewise worth installing? The rival is whatever kube-scheduler can do alone. */
#include <math.h>

#include "findings.h"

/* Differences below these are not worth a new component, however sure they are. */
static const double least_refused_gain = 0.5; /* percentage points */
static const double least_sharers_gain = 0.25;
static const double least_pods = 0.5;
static const double least_wait_gain = 0.05; /* of the longer wait, and at least a minute */

static const char more_seeds[] = " Run more --seeds to settle that.";

struct contest {
    const char *name;
    const char *rival_name;
    const struct spread *ours; /* by metric, like the next */
    const struct spread *theirs;
    const struct spread *refused_more; /* than the rival */
    const struct spread *waits_longer;
    size_t seeds;
    bool queues;
    double most_gpus;
};

/* How much lower our mean is; 0 if that is within `least` or within two standard errors. */
static double lead(const struct contest *contest, enum metric metric, double least)
{
    const struct spread *ours = &contest->ours[metric];
    const struct spread *theirs = &contest->theirs[metric];
    double stddev = metric == METRIC_REFUSED ? contest->refused_more->stddev
                                             : hypot(ours->stddev, theirs->stddev);
    double noise = 2 * stddev / sqrt((double)contest->seeds);
    double difference = theirs->mean - ours->mean;

    return fabs(difference) >= fmax(least, noise) ? difference : 0;
}

static void write_headline(const struct contest *contest, bool gains_otherwise,
                           struct buffer *output)
{
    double ours = contest->ours[METRIC_REFUSED].mean;
    double theirs = contest->theirs[METRIC_REFUSED].mean;
    double gain = lead(contest, METRIC_REFUSED, least_refused_gain);
    bool is_unclear = gain == 0 && fabs(theirs - ours) >= least_refused_gain;

    buffer_put_printable(output, contest->name);
    if (gain != 0) {
        buffer_puts(output, gain > 0 ? " would serve more" : " would serve LESS");
        buffer_printf(output, " GPU demand than %s", contest->rival_name);
    } else if (is_unclear) {
        buffer_printf(output, " and %s are too close to tell apart", contest->rival_name);
    } else if (gains_otherwise) {
        buffer_printf(output, " would serve about as much as %s", contest->rival_name);
    } else {
        buffer_printf(output, " would gain little here over %s kube-scheduler",
                      contest->rival_name);
    }
    buffer_printf(output, ": %.2f%% not served against %.2f%%.%s\n", ours, theirs,
                  is_unclear ? more_seeds : "");
}

static void write_waits(const struct contest *contest, struct buffer *output)
{
    const struct spread *longer = contest->waits_longer;
    double ours = contest->ours[METRIC_LARGE_WAIT].mean;
    double theirs = contest->theirs[METRIC_LARGE_WAIT].mean;
    const char *how = longer->mean < 0 ? "less than" : "LONGER than";
    bool is_alike = fabs(longer->mean) < fmax(MINUTE, least_wait_gain * fmax(ours, theirs));

    buffer_puts(output, "Under ");
    buffer_put_printable(output, contest->name);
    buffer_printf(output, ", %.6g-GPU pods would wait ", contest->most_gpus);
    if (!is_alike && fabs(longer->mean) < 2 * longer->stddev / sqrt((double)longer->count)) {
        buffer_printf(output, "%.1f minutes, and under %s %.1f. That gap may be chance.%s\n",
                      ours / MINUTE, contest->rival_name, theirs / MINUTE, more_seeds);
    } else {
        buffer_printf(output, "%s under %s: %.1f minutes against %.1f.\n",
                      is_alike ? "about as long as" : how, contest->rival_name, ours / MINUTE,
                      theirs / MINUTE);
    }
    buffer_printf(output, "All pods would wait %.1f minutes against %.1f.\n",
                  contest->ours[METRIC_WAIT].mean / MINUTE,
                  contest->theirs[METRIC_WAIT].mean / MINUTE);
    if (contest->ours[METRIC_MOVES].max > 0) {
        buffer_printf(output, "That takes %.1f moves, which lose %.2f%% of the work.\n",
                      contest->ours[METRIC_MOVES].mean, contest->ours[METRIC_WORK_LOST].mean);
    }
}

static void write_contest(const struct contest *contest, struct buffer *output)
{
    double unusable = lead(contest, METRIC_UNUSABLE, least_pods);
    double on_parts = lead(contest, METRIC_UNMARKED_ON_PARTS, least_pods);
    double held_back = contest->ours[METRIC_HELD_BACK].mean;
    bool both_share =
        contest->ours[METRIC_SHARERS].mean > 0 && contest->theirs[METRIC_SHARERS].mean > 0;
    double sharers = both_share ? lead(contest, METRIC_SHARERS, least_sharers_gain) : 0;

    bool has_waits = contest->queues && contest->waits_longer->count > 0;

    if (has_waits) {
        write_waits(contest, output);
    }
    /* The waits leave out the pods that never start. */
    if (!has_waits || contest->ours[METRIC_REFUSED].max + contest->theirs[METRIC_REFUSED].max > 0) {
        write_headline(contest, has_waits || unusable > 0 || on_parts > 0 || sharers > 0, output);
    }
    if (unusable > 0) {
        buffer_printf(output,
                      "%s would put %.1f pods on devices that they cannot use. Those count as not "
                      "served.\n",
                      contest->rival_name, contest->theirs[METRIC_UNUSABLE].mean);
    }
    if (on_parts != 0) {
        buffer_printf(output,
                      "%s pods would get part of a card without having accepted one: %.1f against "
                      "%.1f.\n",
                      on_parts > 0 ? "Fewer" : "MORE", contest->ours[METRIC_UNMARKED_ON_PARTS].mean,
                      contest->theirs[METRIC_UNMARKED_ON_PARTS].mean);
    }
    if (sharers != 0) {
        buffer_printf(output, "Shared cards would be %s crowded: %.2f pods each against %.2f.\n",
                      sharers > 0 ? "less" : "MORE", contest->ours[METRIC_SHARERS].mean,
                      contest->theirs[METRIC_SHARERS].mean);
    }
    if (held_back > 0 && lead(contest, METRIC_REFUSED, least_refused_gain) < 0) {
        buffer_printf(output,
                      "%.1f pods would wait beside free GPUs, because of a stated need, a bad "
                      "annotation or a node's fault.\n",
                      held_back);
    }
}

/* The index of whichever of stock and tuned refuses less, then has large pods wait less, and stock
 * if they tie; else policy_count. */
static size_t find_rival(const struct study *study, const struct comparison *comparison)
{
    size_t rival = study->policy_count;
    double least = INFINITY;
    double shortest = INFINITY;

    for (size_t i = 0; i < study->policy_count; i++) {
        enum policy_kind kind = study->policies[i].kind;
        double refused = comparison->metrics[i][METRIC_REFUSED].mean;
        double wait = comparison->metrics[i][METRIC_LARGE_WAIT].mean;
        bool wins_tie = wait < shortest || (wait == shortest && kind == POLICY_STOCK);

        if ((kind == POLICY_STOCK || kind == POLICY_TUNED) &&
            (refused < least || (refused == least && wins_tie))) {
            shortest = wait;
            rival = i;
            least = refused;
        }
    }
    return rival;
}

static void write_sizing_gain(const struct spread *sized, const struct spread *as_asked,
                              struct buffer *output)
{
    double ours = sized[METRIC_PODS_SERVED].mean;
    double theirs = as_asked[METRIC_PODS_SERVED].mean;

    if (sized[METRIC_PODS_RENAMED].max == 0) {
        buffer_puts(output, "Right-sizing would change no request. A pod must ask for one GPU, "
                            "state its " ANNOTATION_GPU_MEMORY " or " ANNOTATION_ACCEPT
                            ", and suit another resource.\n");
        return;
    }
    buffer_printf(output,
                  "Right-sizing would rename %.1f requests and serve %.1f GPU pods against %.1f",
                  sized[METRIC_PODS_RENAMED].mean, ours, theirs);
    if (theirs > 0) {
        buffer_printf(output, ": %+.1f%%", 100 * (ours - theirs) / theirs);
    }
    buffer_puts(output, ".\n");
}

void write_verdict(const struct study *study, const struct comparison *comparison,
                   struct buffer *output)
{
    size_t rival = find_rival(study, comparison);

    for (size_t i = 0; rival < study->policy_count && i < study->policy_count; i++) {
        struct contest contest = {
            .name = study->policies[i].name,
            .rival_name = study->policies[rival].name,
            .ours = comparison->metrics[i],
            .theirs = comparison->metrics[rival],
            .refused_more = &comparison->refused_more[i][rival],
            .waits_longer = &comparison->waits_longer[i][rival],
            .seeds = study->seeds,
            .queues = study->testbed.queues,
            .most_gpus = workload_most_gpus(study->source),
        };

        if (study->policies[i].kind == POLICY_SLICEWISE) {
            write_contest(&contest, output);
        }
    }
    /* The same policy without right-sizing comes just before. */
    for (size_t i = 1; i < study->policy_count; i++) {
        if (study->policies[i].sized_pods == SIZED_ALL) {
            write_sizing_gain(comparison->metrics[i], comparison->metrics[i - 1], output);
        }
    }
}
