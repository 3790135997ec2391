/* The pods of a workload that exists: finding them by kubectl's names, and fitting them together.
 */
#include <strings.h>

#include "policy/model/memory.h"
#include "policy/model/workload.h"
#include "state.h"

enum {
    MOST_PODS_OF_QUEUED_WORK = 10000,
};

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
    {"Workload", "wl", NULL},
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

    if (!same_text(pod->namespace_name, name->namespace_name)) {
        return false;
    }
    if (same_text(name->kind, "Workload")) {
        return same_text(pod->workload_name, name->name);
    }
    if (!pod->owner_kind || !pod->owner_name) {
        return false;
    }
    if (name->label && !pod->is_stand_in) {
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

static void add_with_those_it_stands_for(struct pod_list *pods, const struct pod_info *info)
{
    int32_t more = info->pod ? info->pod->more_pods : 0;

    do {
        pod_list_add(pods, info);
    } while (more-- > 0 && pods->count < MOST_PODS_OF_QUEUED_WORK);
}

/* By name, and without those that are ending. The caller frees the list. */
static struct pod_list select_pods(const struct snapshot *snapshot, pod_test *test,
                                   const void *context)
{
    struct pod_list all = snapshot_pods(snapshot);
    struct pod_list chosen = {0};

    FOR_EACH_POD(info, all) {
        if (!info->request->traits->terminating && test(info, context)) {
            add_with_those_it_stands_for(&chosen, info);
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

/* Adds the waiting pods to the overlay. Returns those that are only nominated to a node, and after
 * them those that found none, for the caller to free. */
static struct pod_list place_waiting(struct overlay *overlay, const struct selector *nodes,
                                     struct pod_list pods, struct pod_counts *counts)
{
    struct pod_list waiting = {0};

    FOR_EACH_POD(info, pods) {
        if (info->state == BINDING_WAITING) {
            pod_list_add(&waiting, info);
        }
    }
    struct pod_list unplaced = place_pods(overlay, nodes, waiting);
    struct pod_list missing = {0};

    *counts = (struct pod_counts){pods.count, .fitting = pods.count - unplaced.count};
    FOR_EACH_POD(info, pods) {
        if (info->state == BINDING_NOMINATED) {
            pod_list_add(&missing, info);
        }
    }
    FOR_EACH_POD(info, unplaced) {
        pod_list_add(&missing, info);
    }
    pod_list_free(&unplaced);
    pod_list_free(&waiting);
    return missing;
}

static bool starts_with_peers(const struct snapshot *snapshot, const struct pod *pod)
{
    return pod_starts_with_peers(pod, snapshot_job_of(snapshot, pod));
}

static bool is_peer(const struct pod_info *info, const void *pod)
{
    return info->request->traits->workload.id == ((const struct pod *)pod)->traits->workload.id;
}

static void explain_job_of(struct explanation *explanation, const struct snapshot *snapshot,
                           const struct pod_info *info, struct pod_list peers,
                           const struct explain_scope *scope)
{
    struct overlay overlay;

    overlay_init(&overlay, snapshot);
    struct pod_list missing = place_waiting(&overlay, scope->nodes, peers, &explanation->counts);

    explanation->counts.start_together = true;
    explanation->workload = arena_printf(&explanation->arena, "The job of %s", info->name);
    foresee(explanation, &overlay.snapshot, scope, missing, 0);
    pod_list_free(&missing);
    overlay_free(&overlay);
}

static void explain_within(struct explanation *explanation, const struct snapshot *snapshot,
                           const struct pod_info *info, const struct explain_scope *scope)
{
    explain_alone(explanation, snapshot, info, scope->nodes);
    if (info->pod->node_name) {
        return;
    }
    struct pod_list peers = starts_with_peers(snapshot, info->pod)
                                ? select_pods(snapshot, is_peer, info->pod)
                                : (struct pod_list){0};

    if (peers.count > 1) {
        explain_job_of(explanation, snapshot, info, peers, scope);
    } else if (explanation->fitting == 0) {
        foresee(explanation, snapshot, scope, (struct pod_list){&info, .count = 1}, 0);
    }
    explanation->summary = summary_words(explanation);
    pod_list_free(&peers);
}

void explain_pod(struct explanation *explanation, const struct snapshot *snapshot,
                 const struct pod_info *info, const struct explain_scope *scope)
{
    struct budgets budgets = snapshot_budgets(snapshot);

    explain_within(explanation, snapshot, info,
                   scope ? scope : &(struct explain_scope){.budgets = &budgets});
    budgets_free(&budgets);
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
                      const char *name, struct pod_list pods, const struct explain_scope *scope)
{
    struct overlay overlay;
    struct pod_counts counts;

    overlay_init(&overlay, snapshot);
    struct pod_list missing = place_waiting(&overlay, scope->nodes, pods, &counts);
    const size_t without_room = counts.pods - counts.fitting;
    const struct pod_info *unplaced =
        missing.count > 0 ? missing.items[(missing.count - without_room) % missing.count] : NULL;
    const struct pod_info *info = unplaced ? unplaced : first_unbound(pods);

    info = info ? info : pods.items[0];
    explain_alone(explanation, unplaced ? &overlay.snapshot : snapshot, info, scope->nodes);

    /* A LeaderWorkerSet or a CronJob may have several jobs, which start apart. */
    counts.start_together = starts_with_peers(snapshot, info->pod);
    FOR_EACH_POD(other, pods) {
        counts.start_together &= is_peer(other, info->pod);
    }
    explanation->counts = counts;
    explanation->workload = arena_strdup(&explanation->arena, name);
    foresee(explanation, &overlay.snapshot, scope, missing, 0);
    explanation->summary = summary_words(explanation);
    pod_list_free(&missing);
    overlay_free(&overlay);
}
