#include "cache/other_resources.h"
#include "findings.h"

static const struct {
    enum pod_feature feature;
    const char *what;
} features[] = {
    {FEATURE_REQUIRED_POD_AFFINITY, "required pod affinity or anti-affinity"},
    {FEATURE_REQUIRED_SPREAD, "DoNotSchedule topology spread"},
    {FEATURE_PREFERENCES, "preferences, in the baselines"},
    {FEATURE_VOLUME_CLAIMS, "volume claims"},
    {FEATURE_HOST_PORTS, "host ports"},
    {FEATURE_RESOURCE_CLAIMS, "DRA claims"},
    {FEATURE_SCHEDULING_GATES, "scheduling gates"},
    {FEATURE_HUGE_PAGES, "huge pages"},
};

struct findings {
    struct ignored *items;
    size_t count;
};

/* Adds to the entry with that very `what`, or starts one. */
static void note(struct findings *findings, const char *what, const char *unit, size_t count)
{
    size_t at = 0;

    while (at < findings->count && findings->items[at].what != what) {
        at++;
    }
    if (at < findings->count) {
        findings->items[at].count += count;
    } else if (count > 0 && at < MAX_IGNORED) {
        findings->items[findings->count++] = (struct ignored){what, unit, count};
    }
}

static void note_job(struct findings *findings, const struct job *job)
{
    const struct pod *pod = job->pod;

    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        note(findings, features[i].what, "pod", (pod->features & features[i].feature) != 0);
    }
    note(findings, "priority and preemption", "pod", pod->priority != 0 || pod->priority_class);
    note(findings, "extended resources other than GPUs", "pod",
         asks_for_other_resources(pod, &job->request));
    note(findings, "another scheduler's name", "pod", pod_has_foreign_scheduler(pod));
}

size_t find_ignored(const struct study *study, struct ignored found[MAX_IGNORED])
{
    const struct workload *source = study->source;
    struct findings findings = {.items = found};

    for (size_t i = 0; i < source->count; i++) {
        note_job(&findings, &source->jobs[i]);
    }
    STORE_FOR_EACH_NODE(entry, study->testbed.cluster) {
        note(&findings, "PreferNoSchedule taints, in the baselines", "node",
             entry->node.has_soft_taints);
    }
    note(&findings, "DaemonSet and static pods in the workload", "pod", source->skipped_pods);
    note(&findings, "kinds other than Pod, Deployment, StatefulSet and Job", "object",
         source->skipped_objects);
    return findings.count;
}
