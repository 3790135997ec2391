/* Is slicewise itself well set up, well, and being called? */
#include <math.h>
#include <stdlib.h>

#include "setup.h"

#define NAME_A_SERVER                                                                              \
    "pass --server URL; with the chart, kubectl port-forward the leading pod's port 10288"

/* The text after a line's start, "slicewise_" and `prefix`. NULL if no line starts so. */
static const char *find_sample(const struct facts *facts, const char *prefix)
{
    const char family[] = "slicewise_";

    for (const char *line = facts->request->metrics; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (text_starts_with(line, family) && text_starts_with(line + strlen(family), prefix)) {
            return line + strlen(family) + strlen(prefix);
        }
    }
    return NULL;
}

/* `sample` has its labels and the space after them. NAN if it is absent. */
static double metric(const struct facts *facts, const char *sample)
{
    const char *value = find_sample(facts, sample);

    return value ? strtod(value, NULL) : NAN;
}

static double sum_over_verbs(struct check *check, const struct facts *facts, const char *name)
{
    return metric(facts, say(check, "%s{verb=\"filter\"} ", name)) +
           metric(facts, say(check, "%s{verb=\"prioritize\"} ", name)) +
           metric(facts, say(check, "%s{verb=\"preempt\"} ", name));
}

static void examine_installed_config(struct check *check, const struct sighting *installed)
{
    struct buffer problems = {0};
    const struct config *config =
        config_parse("slicewise.yaml", span_of(installed->what), &problems);

    if (config) {
        config_release(config);
    } else {
        const char *text = buffer_text(&problems);
        add_error(
            check, "bad_config", installed->where,
            say(check, "new pods of slicewise cannot start: %.*s", (int)strcspn(text, "\n"), text),
            "correct it (the chart's config value) until slicewise check-config accepts it");
    }
    buffer_free(&problems);
}

static void examine_movable(struct check *check, const struct facts *facts)
{
    FOR_EACH_POD(info, facts->pods) {
        const struct pod *pod = info->pod;

        if (movable_of(&facts->config->settings, pod) == MOVABLE_INVALID) {
            add_warning(check, "bad_movable", say(check, "%s/%s", pod->namespace_name, pod->name),
                        MOVABLE_FAULT, "correct it: until then it counts as \"false\"");
        }
    }
}

void check_config(struct check *check, const struct facts *facts)
{
    const struct sighting *first = facts->installed_configs;

    for (const struct sighting *installed = first; installed; installed = installed->next) {
        examine_installed_config(check, installed);
    }
    if (facts->config->observe_only) {
        add_warning(check, "observe_only", NULL,
                    "observeOnly is set, so slicewise changes no placement",
                    "remove it once you trust what slicewise would do");
    }
    examine_movable(check, facts);
    if (facts->request->config_is_given) {
        pass(check, "the --config file is valid, and the other checks use it");
    } else if (first) {
        pass(check, say(check, "%s is valid, and the other checks use it", first->where));
    } else {
        const char *reason = facts->gaps[TOPIC_INSTALLED_CONFIGS].reason;
        skip(check,
             say(check, "the checks use the default settings: %s",
                 reason ? reason : "no ConfigMap with slicewise's label was seen"),
             "pass --config FILE if slicewise runs with one");
    }
}

/* GPU pods that this server should have been asked about. */
static size_t count_placed_since(const struct facts *facts, double started)
{
    size_t count = 0;

    FOR_EACH_POD(info, facts->pods) {
        const struct pod *pod = info->pod;

        count += info->request->gpu_count > 0 && pod->node_name && (double)pod->created > started &&
                 (!our_scheduler(facts) || scheduler_is_ours(facts, pod->scheduler_name));
    }
    return count;
}

static void report_silence(struct check *check, const struct facts *facts)
{
    const char *server = facts->request->server;
    size_t placed = count_placed_since(facts, metric(facts, "start_time_seconds "));

    if (facts->admission_accounts && metric(facts, "requests_total{verb=\"mutate\"} ") > 0) {
        skip(check, "that server is the admission webhook, which kube-scheduler does not call",
             NAME_A_SERVER);
    } else if (placed > 0) {
        add_error(check, "not_called", server,
                  say(check, "it was never called, though %zu GPU pod%s placed since it started",
                      placed, placed == 1 ? " was" : "s were"),
                  "if this server runs beside the leading kube-scheduler (kubectl get lease -A), "
                  "check the pods' schedulerName and the entry's urlPrefix, and restart "
                  "kube-scheduler, which reads its config only once");
    } else {
        add_warning(check, "not_called_yet", server, "it has not been called since it started",
                    "only the server beside the leading kube-scheduler is called (kubectl get "
                    "lease -A); create a pod with its schedulerName, and run doctor again");
    }
}

static void examine_health(struct check *check, const struct facts *facts)
{
    const char *server = facts->request->server;

    if (metric(facts, "cache_synced ") == 0) {
        add_error(check, "not_synced", server,
                  "it has not read the cluster, and answers every call with an error",
                  "its log says why; its account needs list and watch on nodes and pods");
    }
    if (metric(facts, "config_last_reload_successful ") == 0) {
        add_warning(check, "reload_failed", server,
                    "it rejected its config file, and runs on an older one",
                    "correct the file until slicewise check-config accepts it");
    }
    double errors = sum_over_verbs(check, facts, "request_errors_total");
    if (errors > 0) {
        add_warning(
            check, "calls_failed", server,
            say(check, "it answered %.0f call%s with an error", errors, errors == 1 ? "" : "s"),
            "its log says why; calls before its first list of the cluster fail, and need no fix");
    }
}

void check_extender(struct check *check, const struct facts *facts)
{
    const struct doctor_request *request = facts->request;
    double calls = sum_over_verbs(check, facts, "requests_total");

    if (!request->server) {
        skip(check, "only its metrics show whether it is called", NAME_A_SERVER);
        return;
    }
    if (isnan(calls)) {
        add_error(check, "no_metrics", request->server,
                  request->metrics ? "its /metrics are not slicewise's" : request->metrics_failure,
                  "see that slicewise runs, and that --server is its --metrics-listen or plain "
                  "--listen address");
        return;
    }
    examine_health(check, facts);
    if (calls == 0) {
        report_silence(check, facts);
    } else {
        pass(check,
             say(check, "called %.0f time%s since it started", calls, calls == 1 ? "" : "s"));
    }
}

void check_slicewise_version(struct check *check, const struct facts *facts)
{
    const char *found = find_sample(facts, "build_info{version=\"");

    if (!found) {
        skip(check, "only its metrics show the server's version", NAME_A_SERVER);
        return;
    }
    const char *version = say(check, "%.*s", (int)strcspn(found, "\"\n"), found);
    if (!same_text(version, SLICEWISE_VERSION)) {
        add_warning(check, "slicewise_skew", facts->request->server,
                    say(check,
                        "the server is %s and this program " SLICEWISE_VERSION
                        ", so they may judge differently",
                        version),
                    "upgrade the older of the two");
    }
    pass(check, "the server is " SLICEWISE_VERSION ", like this program");
}
