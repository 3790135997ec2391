#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/table.h"
#include "decode/dump.h"
#include "kube/namespace_limits.h"
#include "simulate/report.h"
#include "simulate/sample.h"
#include "simulate_flags.h"

#define ERASE_LINE "\r\033[K"

static const double curve_loads[CURVE_POINTS] = {50, 60, 70, 80, 90, 95, 100, 105, 110};

static void show_progress(const struct study *study, double load, size_t finished)
{
    fputs(ERASE_LINE "simulating", stderr);
    if (load > 0) {
        fprintf(stderr, " %g%% load", load);
    }
    fprintf(stderr, ": seed %zu of %zu, %s", finished / study->policy_count + 1, study->seeds,
            policy_kind_name(study->policies[finished % study->policy_count].kind));
}

static bool read_workload(struct simulate_request *request, struct workload *workload,
                          struct error *error)
{
    const struct names *paths = &request->workload_paths;

    if (paths->count == 0) {
        return workload_adopt(workload, error) &&
               (workload->gpus > 0 ||
                FAIL(error, "no pod in the cluster asks for a GPU; give some with --workload"));
    }
    if (request->source.client) {
        namespace_limits_list(&request->limits, request->source.client, error);
    }
    namespace_limits_set_cluster(&request->limits, workload->cluster);
    return workload_read(workload, paths, &request->limits, note_passed_over, error) &&
           (workload->gpus > 0 ||
            FAIL(error, "%s: no Pod, Deployment or other workload in it asks for a GPU",
                 paths->count == 1 ? dump_name(paths->items[0]) : "--workload"));
}

static bool fill_report(const struct simulate_request *request, struct report *report,
                        struct error *error)
{
    const struct study *study = &request->study;

    report->study = study;
    report->replays_own_pods = request->workload_paths.count == 0;
    if (!study_compare(study, request->load, &report->asked, error)) {
        return false;
    }
    if (report->replays_own_pods && request->load == 0 &&
        study_is_too_easy(study, &report->asked) &&
        !study_compare(study, 100, &report->at_full_load, error)) {
        return false;
    }
    for (size_t i = 0; request->plot_path && i < CURVE_POINTS; i++) {
        if (!study_compare(study, curve_loads[i], &report->curve[i], error)) {
            return false;
        }
    }
    return true;
}

static enum exit_code save_plot(const struct report *report, const char *path)
{
    struct buffer svg = {0};

    report_write_svg(report, &svg);
    FILE *file = svg.failed ? NULL : fopen(path, "we");
    bool saved = file && fputs(buffer_text(&svg), file) != EOF;
    if (file) {
        saved &= fclose(file) == 0;
    }
    enum exit_code status =
        saved ? EXIT_OK : report_failure("cannot write %s: %s", path, strerror(errno));
    buffer_free(&svg);
    return status;
}

/* The results are printed first, so that a bad path for the plot does not lose them. */
static enum exit_code publish(const struct simulate_request *request, const struct report *report)
{
    struct buffer output = {0};

    if (request->prints_json) {
        report_write_json(report, &output);
    } else {
        report_write_text(report, stream_takes_colour(stdout), &output);
    }
    enum exit_code status = print_output(&output);
    return status == EXIT_OK && request->plot_path ? save_plot(report, request->plot_path) : status;
}

/* Load is counted on the pools that right-sizing opens, under the first config. */
static void list_shapes(struct study *study)
{
    struct testbed *testbed = &study->testbed;
    const struct config *sizer = snapshot_config(testbed->cluster);

    for (size_t i = 0; i < study->policy_count; i++) {
        sizer = study->policies[i].sized_pods == SIZED_ALL ? study->policies[i].config : sizer;
    }
    testbed->shapes = workload_shapes(study->source);
    testbed->sizable = workload_sizable_shapes(study->source, sizer);
}

/* A few pods that are only replayed take little time on any cluster, and each of them counts. */
static bool needs_sample(const struct simulate_request *request, const struct workload *workload)
{
    const size_t most_whole = SAMPLE_NODES + SAMPLE_NODES / 4;
    bool draws = request->load > 0 || request->plot_path || request->workload_paths.count == 0;

    return !request->takes_all_nodes && snapshot_node_count(workload->cluster) > most_whole &&
           (draws || workload->count > snapshot_node_count(workload->cluster));
}

/* Puts a sample in the place of the workload and of its cluster. Pods that are drawn at random
 * suit a cluster of any size as they are. */
static bool take_sample(const struct simulate_request *request, struct workload *workload,
                        struct error *error)
{
    struct workload whole = *workload;
    bool is_taken = false;

    *workload = (struct workload){.cluster = sample_cluster(&whole),
                                  .skipped_objects = whole.skipped_objects,
                                  .skipped_pods = whole.skipped_pods};
    double share =
        (double)snapshot_node_count(workload->cluster) / (double)snapshot_node_count(whole.cluster);

    if (request->load == 0 && request->workload_paths.count == 0) {
        is_taken = workload_adopt(workload, error);
    } else {
        is_taken = sample_workload(workload, &whole, request->load > 0 ? 1 : share, error);
    }
    workload_free(&whole);
    return is_taken && (workload->gpus > 0 || FAIL(error, "no pod in a sample of the cluster asks "
                                                          "for a GPU; run with --all-nodes"));
}

static enum exit_code simulate(struct simulate_request *request, const struct snapshot *cluster,
                               struct report *report)
{
    struct study *study = &request->study;
    struct workload workload = {.cluster = cluster};
    struct error error;

    study->source = &workload;
    study->progress = isatty(STDERR_FILENO) ? show_progress : NULL;

    bool done = read_workload(request, &workload, &error);
    if (done && needs_sample(request, &workload)) {
        report->sampled_from = snapshot_node_count(cluster);
        done = take_sample(request, &workload, &error);
    }
    study->testbed.cluster = workload.cluster;
    if (done) {
        list_shapes(study);
        done = fill_report(request, report, &error);
    }
    if (study->progress) {
        fputs(ERASE_LINE, stderr);
    }
    enum exit_code status = done ? publish(request, report) : report_failure("%s", error.text);
    free(study->testbed.shapes.items);
    free(study->testbed.sizable.items);
    workload_free(&workload);
    snapshot_release(workload.cluster == cluster ? NULL : workload.cluster);
    study->source = NULL;
    return status;
}

static enum exit_code simulate_resized(struct simulate_request *request, struct report *report)
{
    struct error error;
    const struct snapshot *cluster = resize_cluster(request->source.snapshot, request->resizings,
                                                    request->resizing_count, &error);
    const enum exit_code status =
        cluster ? simulate(request, cluster, report) : report_failure("%s", error.text);

    snapshot_release(cluster);
    return status;
}

/* The first config also says how nodes and pods are read for the baselines. */
static bool load_configs(struct simulate_request *request, const struct config **configs)
{
    const struct names *paths = &request->config_paths;
    bool loaded = true;
    size_t next = 0;

    for (size_t i = 0; i == 0 || i < paths->count; i++) {
        configs[i] = load_config_or_report(paths->count > 0 ? paths->items[i] : NULL);
        loaded &= configs[i] != NULL;
    }
    if (loaded && request->right_sizes) {
        configs[1] = config_right_sizing_all(configs[0]);
    }
    for (size_t i = 0; i < request->study.policy_count; i++) {
        if (request->study.policies[i].kind == POLICY_SLICEWISE) {
            request->study.policies[i].config = configs[next++];
        }
    }
    return loaded;
}

static enum exit_code run(struct invocation *invocation)
{
    struct simulate_request request = {0};
    const struct config *configs[STUDY_MAX_POLICIES] = {NULL};
    struct report *report = ARENA_NEW(invocation->arena, struct report, 1);
    enum exit_code status = EXIT_FAILED;

    if (!parse_simulate_flags(invocation, &request)) {
        return invocation->status;
    }
    request.source.other_kinds = namespace_limits_hook(&request.limits);
    if (load_configs(&request, configs)) {
        status = source_open(&request.source, invocation, configs[0], SOURCE_READ_ONCE);
    }
    if (status == EXIT_OK) {
        request.study.nodes_left_out = count_nodes_left_out(request.source.snapshot);
        status = request.resizing_count + request.study.nodes_left_out > 0
                     ? simulate_resized(&request, report)
                     : simulate(&request, request.source.snapshot, report);
    }
    source_close(&request.source);
    arena_free(&request.limits.arena);
    for (size_t i = 0; i < STUDY_MAX_POLICIES; i++) {
        config_release(configs[i]);
    }
    return status;
}

const struct command simulate_command = {
    .name = "simulate",
    .summary = "Show what slicewise would gain on a cluster, without changing it",
    .details = "Replays the cluster's own pods onto its empty nodes, under slicewise and under:\n"
               "  stock     kube-scheduler's defaults\n"
               "  tuned     kube-scheduler with MostAllocated, weighted for GPUs\n"
               "--policy can add these:\n"
               "  best-fit  the node with the least CPU and GPUs left\n"
               "  fgd       fragmentation gradient descent, told the mix of pods in advance\n"
               "  pooled    all nodes merged into one, to show the best that is possible\n\n"
               "Examples:\n"
               "  slicewise simulate\n"
               "  kubectl get nodes,pods -A -o json | slicewise simulate --snapshot - --churn\n"
               "  slicewise simulate --workload jobs.yaml --load 100 --plot refused.svg\n"
               "  slicewise simulate --add-nodes gpu-7=2 --remove-nodes t4-1=4\n"
               "  slicewise simulate --queue --churn\n"
               "  slicewise simulate --right-size --churn\n"
               "  slicewise simulate --config a.yaml --config b.yaml --seeds 20 -o json\n",
    .run = run,
};
