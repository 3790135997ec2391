/* The pods of a workload that exists: finding them by kubectl's names, and fitting them together.
 */
#include <strings.h>

#include "policy/model/memory.h"
#include "policy/model/workload.h"
#include "state.h"

/* Any other kind is found by its pods' owner. */
static const struct {
    const char *kind;
    const char *short_name;
    const char *label; /* has its name, on pods that it owns only through other objects */
} kinds[] = {
    {"Deployment", "deploy", NULL},
    {"StatefulSet", "sts", NULL},
    {"ReplicaSet", "rs", NULL},
    {"DaemonSet", "ds", NULL},
    {"Job", "job", NULL},
    {"CronJob", "cj", NULL},
    {"JobSet", "js", "jobset.sigs.k8s.io/jobset-name"},
    {"TrainJob", "trainjob", "jobset.sigs.k8s.io/jobset-name"},
    {"LeaderWorkerSet", "lws", "leaderworkerset.sigs.k8s.io/name"},
    {"MPIJob", "mpijob", "training.kubeflow.org/job-name"},
    {"InferenceService", "isvc", "serving.kserve.io/inferenceservice"},
    {"Notebook", "notebook", "notebook-name"},
};

static bool names_kind(const char *word, const char *kind)
{
    size_t length = strlen(kind);

    return strncasecmp(word, kind, length) == 0 &&
           (word[length] == '\0' || same_text(word + length, "s"));
}

struct workload_name workload_name_of(struct arena *arena, const char *namespace_name,
                                      const char *text)
{
    struct workload_name name = {namespace_name, arena_strndup(arena, text, strcspn(text, "./")),
                                 strchr(text, '/') + 1, NULL};

    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (names_kind(name.kind, kinds[i].kind) || same_text(name.kind, kinds[i].short_name)) {
            name.kind = kinds[i].kind;
            name.label = kinds[i].label;
        }
    }
    return name;
}

/* What follows "PREFIX-" in the text, or NULL. */
static const char *suffix_after(const char *text, const char *prefix)
{
    return text_starts_with(text, prefix) && text[strlen(prefix)] == '-' ? text + strlen(prefix) + 1
                                                                         : NULL;
}

static bool belongs_to(const struct pod *pod, const struct workload_name *name)
{
    const struct labels *labels = &pod->traits->labels;

    if (!same_text(pod->namespace_name, name->namespace_name) || !pod->owner_kind ||
        !pod->owner_name) {
        return false;
    }
    if (name->label) {
        return same_text(labels_get(labels, name->label), name->name);
    }
    if (same_text(name->kind, "CronJob") && same_text(pod->owner_kind, "Job")) {
        const char *minute = suffix_after(pod->owner_name, name->name);
        return minute && minute[strspn(minute, "0123456789")] == '\0';
    }
    if (same_text(name->kind, "ReplicaSet") && same_text(pod->owner_kind, "Deployment")) {
        const char *hash = suffix_after(name->name, pod->owner_name);
        return hash && same_text(hash, labels_get(labels, "pod-template-hash"));
    }
    return names_kind(name->kind, pod->owner_kind) && same_text(pod->owner_name, name->name);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(const struct pod_info *const *)left)->name,
                  (*(const struct pod_info *const *)right)->name);
}

/* By name, and without those that are ending. The caller frees the list. */
static struct pod_list select_pods(const struct snapshot *snapshot, pod_test *test,
                                   const void *context)
{
    struct pod_list all = snapshot_pods(snapshot);
    struct pod_list chosen = {0};

    FOR_EACH_POD(info, all) {
        if (!info->request->traits->terminating && test(info, context)) {
            pod_list_add(&chosen, info);
        }
    }
    if (chosen.count > 1) {
        qsort((void *)chosen.items, chosen.count, sizeof(void *), compare_names);
    }
    pod_list_free(&all);
    return chosen;
}

static bool is_of_named_workload(const struct pod_info *info, const void *name)
{
    return info->pod && belongs_to(info->pod, name);
}

struct pod_list find_workload_pods(const struct snapshot *snapshot,
                                   const struct workload_name *name)
{
    return select_pods(snapshot, is_of_named_workload, name);
}

static bool are_alike(const struct pod *a, const struct pod *b)
{
    return a->constraints == b->constraints && a->traits->affinity == b->traits->affinity &&
           a->traits->host_ports == b->traits->host_ports && pod_requests_equal(a, b) &&
           pod_claims_equal(a, b);
}

/* Adds the waiting pods to the overlay, and returns the first that found no node, or NULL. */
static const struct pod_info *place_waiting(struct overlay *overlay, const struct selector *nodes,
                                            struct pod_list pods, struct pod_counts *counts)
{
    struct scheduler scheduler = scheduler_among(overlay, nodes);
    struct pod_list waiting = {0};
    const struct pod_info *unplaced = NULL;

    FOR_EACH_POD(info, pods) {
        if (info->state == BINDING_WAITING) {
            pod_list_add(&waiting, info);
        }
    }
    *counts = (struct pod_counts){pods.count, .fitting = pods.count - waiting.count};
    for (size_t first = 0, end = 1; first < waiting.count; first = end++) {
        while (end < waiting.count &&
               are_alike(waiting.items[first]->pod, waiting.items[end]->pod)) {
            end++;
        }
        size_t placed = scheduler_place(&scheduler, &waiting.items[first], end - first);

        counts->fitting += placed;
        unplaced = !unplaced && first + placed < end ? waiting.items[first + placed] : unplaced;
    }
    pod_list_free(&waiting);
    free((void *)scheduler.positions);
    return unplaced;
}

static bool starts_with_peers(const struct snapshot *snapshot, const struct pod *pod)
{
    return pod_starts_with_peers(pod, snapshot_job_of(snapshot, pod));
}

static bool is_peer(const struct pod_info *info, const void *pod)
{
    return info->request->traits->workload.id == ((const struct pod *)pod)->traits->workload.id;
}

void explain_pod(struct explanation *explanation, const struct snapshot *snapshot,
                 const struct pod_info *info, const struct selector *nodes)
{
    explain_alone(explanation, snapshot, info, nodes);
    if (info->pod->node_name || !starts_with_peers(snapshot, info->pod)) {
        return;
    }
    struct pod_list peers = select_pods(snapshot, is_peer, info->pod);
    struct overlay overlay;

    overlay_init(&overlay, snapshot);
    if (peers.count > 1) {
        place_waiting(&overlay, nodes, peers, &explanation->counts);
        explanation->counts.start_together = true;
        explanation->workload = arena_printf(&explanation->arena, "The job of %s", info->name);
        explanation->summary = summary_words(explanation);
    }
    overlay_free(&overlay);
    pod_list_free(&peers);
}

const struct pod_info *first_unbound(struct pod_list pods)
{
    FOR_EACH_POD(info, pods) {
        if (!info->pod->node_name) {
            return info;
        }
    }
    return NULL;
}

void explain_workload(struct explanation *explanation, const struct snapshot *snapshot,
                      const char *name, struct pod_list pods, const struct selector *nodes)
{
    struct overlay overlay;
    struct pod_counts counts;

    overlay_init(&overlay, snapshot);
    const struct pod_info *unplaced = place_waiting(&overlay, nodes, pods, &counts);
    const struct pod_info *info = unplaced ? unplaced : first_unbound(pods);

    info = info ? info : pods.items[0];
    explain_alone(explanation, unplaced ? &overlay.snapshot : snapshot, info, nodes);

    /* A LeaderWorkerSet or a CronJob may have several jobs, which start apart. */
    counts.start_together = starts_with_peers(snapshot, info->pod);
    FOR_EACH_POD(other, pods) {
        counts.start_together &= is_peer(other, info->pod);
    }
    explanation->counts = counts;
    explanation->workload = arena_strdup(&explanation->arena, name);
    explanation->summary = summary_words(explanation);
    overlay_free(&overlay);
}
