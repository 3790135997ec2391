#include "simulate_flags.h"

#include <math.h>
#include <stdlib.h>

#define USUAL_POLICIES "stock,tuned,slicewise"
#define ALL_POLICIES "stock,tuned,best-fit,fgd,pooled,slicewise"

enum {
    DEFAULT_SEEDS = 5,
    MOST_RESIZED_NODES = 10000,
    DEFAULT_CHURN_LOAD = 95,
    MAX_CONFIGS = STUDY_MAX_POLICIES - POLICY_SLICEWISE,
};

struct number_flag {
    const char *name;
    double least;
    double most;
    bool is_whole;
    double value; /* starts as the default */
    const char *text;
};

struct arguments {
    struct number_flag load, seeds, seed, warm_up, sample, weight;
    struct names additions, removals;
    const char *policies;
    const char *output;
    bool pins_modes;
    bool rebalances;
};

static bool refuse(struct invocation *invocation, const char *message)
{
    invocation->status = report_usage(invocation, "%s", message);
    return false;
}

static bool read_number(struct invocation *invocation, struct number_flag *flag)
{
    char *rest = NULL;

    if (!flag->text) {
        return true;
    }
    flag->value = strtod(flag->text, &rest);
    bool takes_percent = same_text(flag->name, "load") || same_text(flag->name, "sample");
    bool is_number = rest != flag->text && (!*rest || (takes_percent && same_text(rest, "%")));
    if (is_number && flag->value >= flag->least && flag->value <= flag->most &&
        (!flag->is_whole || flag->value == floor(flag->value))) {
        return true;
    }
    invocation->status = report_usage(
        invocation, "--%s: expected a %s from %.15g to %.15g, not \"%s\"", flag->name,
        flag->is_whole ? "whole number" : "number", flag->least, flag->most, flag->text);
    return false;
}

static void add_policies(struct invocation *invocation, const struct arguments *arguments,
                         enum policy_kind kind, struct simulate_request *request)
{
    const struct names *paths = &request->config_paths;
    size_t count = kind == POLICY_SLICEWISE && paths->count > 1 ? paths->count : 1;

    for (size_t i = 0; i < count; i++) {
        const char *name = count > 1
                               ? arena_printf(invocation->arena, "slicewise:%s", paths->items[i])
                               : policy_kind_name(kind);
        request->study.policies[request->study.policy_count++] = (struct policy){
            .kind = kind,
            .name = name,
            .pins_modes = arguments->pins_modes,
            .sample_percent = (int32_t)arguments->sample.value,
            .extender_weight = (int32_t)arguments->weight.value,
            .rebalances = arguments->rebalances && kind == POLICY_SLICEWISE,
        };
    }
}

/* Turns the last policy into two: one that keeps every request, and one that right-sizes all. */
static void split_by_sizing(struct study *study)
{
    struct policy *as_asked = &study->policies[study->policy_count - 1];
    struct policy *sized = &study->policies[study->policy_count++];

    *sized = *as_asked;
    as_asked->sized_pods = SIZED_NONE;
    as_asked->name = "slicewise:as-asked";
    sized->sized_pods = SIZED_ALL;
    sized->name = "slicewise:right-sized";
}

static bool read_policies(struct invocation *invocation, const struct arguments *arguments,
                          struct simulate_request *request)
{
    bool seen[POLICY_COUNT] = {false};
    const char *list = same_text(arguments->policies, "all") ? ALL_POLICIES : arguments->policies;

    for (const char *at = list;; at++) {
        at += strspn(at, " ");
        struct span name = {at, strcspn(at, ",")};
        enum policy_kind kind = 0;

        while (kind < POLICY_COUNT && !span_equals(name, policy_kind_name(kind))) {
            kind++;
        }
        if (kind == POLICY_COUNT) {
            invocation->status = report_usage(
                invocation, "--policy: expected all, or some of " ALL_POLICIES ", not \"%.*s\"",
                (int)name.length, name.start);
            return false;
        }
        if (!seen[kind]) {
            add_policies(invocation, arguments, kind, request);
        }
        if (!seen[kind] && kind == POLICY_SLICEWISE && request->right_sizes) {
            split_by_sizing(&request->study);
        }
        seen[kind] = true;
        at += name.length;
        if (!*at) {
            return seen[POLICY_SLICEWISE] || !(request->right_sizes || arguments->rebalances) ||
                   refuse(invocation, request->right_sizes
                                          ? "--right-size needs slicewise in --policy"
                                          : "--rebalance needs slicewise in --policy");
        }
    }
}

/* Each is NODE or NODE=COUNT. */
static bool read_resizings(struct invocation *invocation, const struct names *texts, bool adds,
                           struct simulate_request *request)
{
    for (size_t i = 0; i < texts->count; i++) {
        const char *text = texts->items[i];
        const size_t length = strcspn(text, "=");
        int32_t count = 1;

        if (length == 0 || (text[length] && !count_parse(text + length + 1, &count)) || count < 1 ||
            count > MOST_RESIZED_NODES) {
            invocation->status = report_usage(
                invocation, "--%s-nodes: expected NODE=COUNT with a count from 1 to %d, not \"%s\"",
                adds ? "add" : "remove", MOST_RESIZED_NODES, text);
            return false;
        }
        request->resizings[request->resizing_count++] =
            (struct resizing){arena_strndup(invocation->arena, text, length), (size_t)count, adds};
    }
    return true;
}

static bool check_combinations(struct invocation *invocation, const struct arguments *arguments,
                               const struct simulate_request *request)
{
    bool churns = request->study.churns;

    if (request->config_paths.count > MAX_CONFIGS) {
        invocation->status = report_usage(invocation, "at most %d --config files", MAX_CONFIGS);
        return false;
    }
    if (request->right_sizes && request->config_paths.count > 1) {
        return refuse(invocation, "--right-size takes at most one --config");
    }
    if (request->study.testbed.keeps_pods && request->workload_paths.count == 0 &&
        !arguments->load.text && !churns) {
        return refuse(invocation, "--keep-pods needs new pods: add --workload, --load or --churn");
    }
    if (arguments->warm_up.text && arguments->load.text && !churns) {
        return refuse(invocation, "--warm-up with --load needs --churn: else no time passes");
    }
    if (churns && arguments->warm_up.value >= 2 * CHURN_WARM_UP_SECONDS) {
        invocation->status = report_usage(invocation, "--warm-up: churn ends after %d seconds",
                                          2 * CHURN_WARM_UP_SECONDS);
        return false;
    }
    if (request->study.testbed.queues && !churns &&
        (request->workload_paths.count == 0 || arguments->load.text)) {
        return refuse(invocation,
                      "waiting needs pods that end: add --churn, or --workload without --load");
    }
    if (arguments->rebalances && request->study.testbed.keeps_pods) {
        return refuse(invocation, "--rebalance cannot be used with --keep-pods");
    }
    if (request->study.testbed.queues && request->plot_path) {
        return refuse(invocation, "--plot draws refusals, so pods cannot wait");
    }
    if (names_contain(&request->workload_paths, "-") &&
        names_contain(&request->source.snapshots, "-")) {
        return refuse(invocation, "only one of --snapshot and --workload can be standard input");
    }
    return true;
}

static bool read_arguments(struct invocation *invocation, struct arguments *arguments,
                           struct simulate_request *request)
{
    struct study *study = &request->study;

    study->testbed.queues |= arguments->rebalances;
    if (study->churns) {
        arguments->load.value = DEFAULT_CHURN_LOAD;
        arguments->warm_up.value = CHURN_WARM_UP_SECONDS;
    }
    request->resizings = ARENA_NEW(invocation->arena, struct resizing,
                                   arguments->additions.count + arguments->removals.count + 1);
    if (!read_resizings(invocation, &arguments->additions, true, request) ||
        !read_resizings(invocation, &arguments->removals, false, request) ||
        !read_number(invocation, &arguments->load) || !read_number(invocation, &arguments->seeds) ||
        !read_number(invocation, &arguments->seed) ||
        !read_number(invocation, &arguments->warm_up) ||
        !read_number(invocation, &arguments->sample) ||
        !read_number(invocation, &arguments->weight) ||
        !check_combinations(invocation, arguments, request)) {
        return false;
    }
    request->load = arguments->load.value;
    if (!read_output_format(invocation, arguments->output, &request->prints_json)) {
        invocation->status = EXIT_USAGE;
        return false;
    }
    study->seeds = (size_t)arguments->seeds.value;
    study->first_seed = (uint64_t)arguments->seed.value;
    study->testbed.warm_up = arguments->warm_up.value;
    return read_policies(invocation, arguments, request);
}

bool parse_simulate_flags(struct invocation *invocation, struct simulate_request *request)
{
    struct arguments arguments = {
        .load = {"load", .least = 1, .most = 1000},
        .seeds = {"seeds", .least = 1, .most = 10000, .is_whole = true, .value = DEFAULT_SEEDS},
        .seed = {"seed", .most = UINT32_MAX, .is_whole = true, .value = 1},
        .warm_up = {"warm-up", .most = 1e12},
        .sample = {"sample", .most = 100, .is_whole = true, .value = 100},
        .weight = {"weight", .least = 1, .most = 1000, .is_whole = true,
                   .value = SHIPPED_EXTENDER_WEIGHT},
        .policies = USUAL_POLICIES,
    };
    const struct flag flags[] = {
        SOURCE_FLAGS(request->source),
        {"workload", "FILE", "manifests to place, in place of the cluster's own pods; repeatable",
         .list = &request->workload_paths},
        {"load", "PERCENT", "draw pods at random until they ask for this share of the GPUs",
         .text = &arguments.load.text},
        {"churn", NULL, "random pods arrive and end, at --load (default 95)",
         .enabled = &request->study.churns},
        {"queue", NULL, "a pod that finds no node waits; compare the waits",
         .enabled = &request->study.testbed.queues},
        {"rebalance", NULL, "like --queue, but slicewise also moves pods to make room",
         .enabled = &arguments.rebalances},
        {"warm-up", "SECONDS", "count only pods that arrive from then on",
         .text = &arguments.warm_up.text},
        {"keep-pods", NULL, "start from the nodes as they are loaded now",
         .enabled = &request->study.testbed.keeps_pods},
        {"add-nodes", "NODE=N", "with N more nodes like that one; repeatable",
         .list = &arguments.additions},
        {"remove-nodes", "NODE=N", "without N nodes like that one; repeatable",
         .list = &arguments.removals},
        {"all-nodes", NULL, "study all of a large cluster, not a sample of about 500 nodes",
         .enabled = &request->takes_all_nodes},
        {"seeds", "N", "how many runs of each policy (default 5)", .text = &arguments.seeds.text},
        {"seed", "FIRST", "the first run's seed (default 1)", .text = &arguments.seed.text},
        {"config", "FILE", "a slicewise config; repeat it to compare several",
         .list = &request->config_paths},
        {"policy", "LIST", "\"all\", or some of them (default " USUAL_POLICIES ")",
         .text = &arguments.policies},
        {"pin-modes", NULL, "give the other policies node affinity for slicewise/accept",
         .enabled = &arguments.pins_modes},
        {"right-size", NULL, "compare right-sizing every pod with right-sizing none",
         .enabled = &request->right_sizes},
        {"sample", "PERCENT", "percentageOfNodesToScore beside slicewise (default 100)",
         .text = &arguments.sample.text},
        {"weight", "N", "slicewise's weight in kube-scheduler (default 10)",
         .text = &arguments.weight.text},
        {"plot", "FILE", "also draw the demand not served against the load, as SVG",
         .text = &request->plot_path},
        {"output", "FORMAT", "text (default) or json", 'o', .text = &arguments.output},
        {0},
    };

    return parse_flags(invocation, flags) && read_arguments(invocation, &arguments, request);
}
