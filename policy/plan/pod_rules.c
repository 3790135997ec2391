/* Finds the labels that pick only small pods. A rule also covers pods to come, so one large pod
 * with the label, now or in the history, rules out its namespace. */
#include "pod_rules.h"

#include <math.h>

#include "policy/gpu/foreign.h"
#include "policy/model/memory.h"
#include "policy/model/workload.h"

#define KUBEFLOW_NOTEBOOK "notebook-name"

/* A part would slow a busier pod too much. */
static const float most_busy = 0.25F;

enum size {
    SIZE_EXEMPT,   /* no rule is for it: it says what it takes, or does not exist yet */
    SIZE_UNPROVEN, /* nothing speaks against a part, but too little for one */
    SIZE_SMALL,
    SIZE_LARGE,
};

struct judged_pod {
    struct located_pod place;
    struct gpu_use use;
    enum size size;
    bool is_advised;
};

/* One label of one pod. */
struct entry {
    struct label label;
    struct judged_pod *pod;
};

struct search {
    const struct measurements *history;
    struct usage_advice *advice;
    struct rule_advice **last_rule;
    struct judged_pod *pods;
    size_t pod_count;
    struct entry *entries; /* by label and namespace */
    size_t entry_count;
};

static const struct label notebook_labels[] = {
    {"component", "singleuser-server"}, /* JupyterHub */
    {KUBEFLOW_NOTEBOOK, NULL},
};

int64_t with_headroom(int64_t bytes)
{
    return ((bytes + bytes / 4) / GIBIBYTE + 1) * GIBIBYTE;
}

static const struct pool *whole_pool_of(struct located_pod pod)
{
    const struct gpu_request *gpu = pod.info->request->gpus;
    const struct pool *pool = pod.node ? node_pool(pod.node, gpu->resource) : NULL;

    return pool && pool_mode_for(pool, gpu) == MODE_WHOLE ? pool : NULL;
}

static bool is_too_large(int64_t peak_memory, const struct pool *whole)
{
    return whole && whole->device_memory > 0 &&
           with_headroom(peak_memory) > whole->device_memory / 2;
}

static enum size size_of(const struct judged_pod *pod)
{
    const struct pod_request *request = pod->place.info->request;
    const struct pool *whole = whole_pool_of(pod->place);

    if (request->accept != MODES_ALL || request->wants_part) {
        return SIZE_EXEMPT;
    }
    if (request->gpu_count > 1 || request->gpus->units > 1 || pod->use.busy > most_busy ||
        pod_is_in_gang(pod->place.info->pod) ||
        is_too_large(max64(pod->use.peak_memory, request->gpu_memory), whole)) {
        return SIZE_LARGE;
    }
    if (pod->place.info->pod->is_stand_in) {
        return SIZE_EXEMPT;
    }
    return pod->use.peak_memory >= 0 && pod->use.sampled_seconds >= LEAST_HISTORY_SECONDS
               ? SIZE_SMALL
               : SIZE_UNPROVEN;
}

static void judge_pods(struct search *search, struct pod_list pods, const struct node_info *node,
                       const char *namespace_name)
{
    FOR_EACH_POD(info, pods) {
        if (info->request->gpu_count == 0 || info->request->is_daemon || info->pod->terminating ||
            is_kai_reservation(info->request) ||
            (namespace_name && !same_text(info->pod->namespace_name, namespace_name))) {
            continue;
        }
        const struct measured_pod *measured =
            node ? measured_pod_of(search->history, node, info->pod) : NULL;
        struct judged_pod *pod = &search->pods[search->pod_count++];

        *pod = (struct judged_pod){{info, node}, .use = measured ? measured->use : UNKNOWN_USE};
        pod->size = size_of(pod);
        search->entry_count += info->pod->traits->labels.count;
    }
}

/* These tell one pod, run or revision from the next, or name a tool, a queue or a place. */
static bool says_what_a_pod_is(const char *key)
{
    static const char *const parts[] = {
        "hash",     "uid",   "index",  "pod-name",  "revision",  "version", "managed-by",
        "heritage", "chart", "kueue.", "topology.", "istio.io/", "job-name"};

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (strstr(key, parts[i])) {
            return false;
        }
    }
    return true;
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_labels(const struct label *a, const struct label *b)
{
    const int order = compare_texts(a->key, b->key);

    return order ? order : compare_texts(a->value, b->value);
}

static const struct pod *pod_of(const struct entry *entry)
{
    return entry->pod->place.info->pod;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    int order = compare_labels(&a->label, &b->label);

    order = order ? order : strcmp(pod_of(a)->namespace_name, pod_of(b)->namespace_name);
    return order ? order : strcmp(pod_of(a)->name, pod_of(b)->name);
}

/* The label, as a rule for notebooks would have it; else NULL. */
static const struct label *as_notebook_label(const struct label *label)
{
    for (size_t i = 0; i < sizeof notebook_labels / sizeof *notebook_labels; i++) {
        const struct label *known = &notebook_labels[i];

        if (same_text(known->key, label->key) &&
            (!known->value || same_text(known->value, label->value))) {
            return known;
        }
    }
    return NULL;
}

/* An exempt pod that states no memory would get a rule's too, so that must be enough for it. */
static bool bears_on_rules(const struct judged_pod *pod)
{
    return pod->size != SIZE_EXEMPT ||
           (pod->place.info->request->gpu_memory == 0 && pod->use.peak_memory > 0);
}

static void list_labels(struct search *search)
{
    search->entries = NEW(struct entry, search->entry_count);
    search->entry_count = 0;
    for (struct judged_pod *pod = search->pods; pod < search->pods + search->pod_count; pod++) {
        const struct labels *labels = &pod->place.info->pod->traits->labels;

        for (size_t i = 0; bears_on_rules(pod) && i < labels->count; i++) {
            const struct label *label = &labels->items[i];
            const struct label *known = as_notebook_label(label);

            if (known || (*label->value && says_what_a_pod_is(label->key))) {
                search->entries[search->entry_count++] =
                    (struct entry){known ? *known : *label, pod};
            }
        }
    }
    qsort(search->entries, search->entry_count, sizeof *search->entries, compare_entries);
}

static const char *stem_of(const struct pod *pod)
{
    return pod->owner_name ? pod->owner_name : pod->name;
}

/* The labels of a pod that is gone are not known. It is taken to have been like these, which are of
 * one namespace, if its name begins as theirs do. A label may be on other workloads too, so then
 * the first word is enough, and Kubeflow's notebooks have any names at all. */
static int64_t peak_of_former_pods(const struct search *search, const struct entry *first,
                                   const struct entry *end)
{
    const char *stem = stem_of(pod_of(first));
    size_t length = first->label.key ? strcspn(stem, "-") : strlen(stem);
    int64_t peak = 0;

    for (const struct entry *entry = first; entry < end; entry++) {
        while (strncmp(stem, stem_of(pod_of(entry)), length) != 0) {
            length--;
        }
    }
    if (first->label.key && labels_get(&pod_of(first)->traits->labels, KUBEFLOW_NOTEBOOK)) {
        length = 0;
    }
    for (const struct former_pod *pod = search->history ? search->history->former_pods : NULL; pod;
         pod = pod->next) {
        if (same_text(pod->namespace_name, pod_of(first)->namespace_name) &&
            strncmp(pod->name, stem, length) == 0) {
            peak = max64(peak, pod->peak_memory);
        }
    }
    return peak;
}

static size_t count_covered(const struct entry *first, const struct entry *end)
{
    size_t count = 0;

    for (const struct entry *entry = first; entry < end; entry++) {
        count += entry->pod->size != SIZE_EXEMPT;
    }
    return count;
}

/* The entries are of one namespace. Returns their peak of memory, or a negative number if a rule
 * for them could do harm or would do nothing. */
static int64_t peak_if_suitable(const struct search *search, const struct entry *first,
                                const struct entry *end, bool is_guess)
{
    const struct pool *whole = NULL;
    size_t small = 0;
    int64_t peak = 0;

    for (const struct entry *entry = first; entry < end; entry++) {
        const struct judged_pod *pod = entry->pod;

        if (pod->size == SIZE_LARGE || pod->is_advised) {
            return NOT_MEASURED;
        }
        whole = whole || pod->size == SIZE_EXEMPT ? whole : whole_pool_of(pod->place);
        small += pod->size == SIZE_SMALL;
        peak = max64(peak, pod->use.peak_memory);
    }
    if (!whole || (!is_guess && 2 * small < count_covered(first, end))) {
        return NOT_MEASURED;
    }
    peak = max64(peak, peak_of_former_pods(search, first, end));

    /* Pods that have never used their GPUs say nothing of what they would need. */
    return is_too_large(peak, whole) || (peak == 0 && !is_guess) ? NOT_MEASURED : peak;
}

static void add_pods(struct rule_advice *rule, const struct entry *first, const struct entry *end)
{
    rule->namespaces.items[rule->namespaces.count++] = pod_of(first)->namespace_name;
    for (const struct entry *entry = first; entry < end; entry++) {
        struct judged_pod *pod = entry->pod;

        if (pod->size == SIZE_EXEMPT) {
            continue;
        }
        pod->is_advised = true;
        rule->pods.items[rule->pods.count++] = pod->place;
        rule->busy = fmaxf(rule->busy, pod->use.busy);
        if (pod->size == SIZE_SMALL) {
            rule->measured_pods++;
            rule->history_seconds = min64(rule->history_seconds, pod->use.sampled_seconds);
        }
    }
}

/* For entries with one label. With an arena, it lists the pods and marks them as advised. Else it
 * only counts them. */
static struct rule_advice rule_for(const struct search *search, const struct entry *first,
                                   const struct entry *end, bool is_guess, struct arena *arena)
{
    struct rule_advice rule = {
        .label = first->label, .is_guess = is_guess, .history_seconds = INT64_MAX};

    if (arena) {
        rule.pods.items = ARENA_NEW(arena, struct located_pod, (size_t)(end - first));
        rule.namespaces.items = ARENA_NEW(arena, const char *, (size_t)(end - first));
    }
    for (const struct entry *next = first; first < end; first = next) {
        while (next < end &&
               same_text(pod_of(next)->namespace_name, pod_of(first)->namespace_name)) {
            next++;
        }
        const int64_t peak = peak_if_suitable(search, first, next, is_guess);

        if (peak >= 0 && !arena) {
            rule.pods.count += count_covered(first, next);
        } else if (peak >= 0) {
            add_pods(&rule, first, next);
            rule.peak_memory = max64(rule.peak_memory, peak);
        }
    }
    rule.gpu_memory = is_guess ? 0 : with_headroom(rule.peak_memory);
    return rule;
}

static void keep_rule(struct search *search, const struct entry *first, const struct entry *end,
                      bool is_guess)
{
    struct arena *arena = &search->advice->arena;
    const struct rule_advice rule = rule_for(search, first, end, is_guess, arena);

    if (rule.pods.count > 0) {
        *search->last_rule = ARENA_NEW(arena, struct rule_advice, 1);
        **search->last_rule = rule;
        search->last_rule = &(*search->last_rule)->next;
    }
}

/* The entries with one label. */
struct group {
    const struct entry *first;
    const struct entry *end;
    size_t merit;
};

static int compare_groups(const void *left, const void *right)
{
    const struct group *a = left;
    const struct group *b = right;

    if (a->merit != b->merit) {
        return a->merit > b->merit ? -1 : 1;
    }
    return (a->first > b->first) - (a->first < b->first);
}

/* The label that covers most pods comes first, and among equals one that names an application. */
static void advise_by_labels(struct search *search, bool is_guess)
{
    const struct entry *const end = search->entries + search->entry_count;
    struct group *groups = NEW(struct group, search->entry_count);
    size_t count = 0;

    for (const struct entry *first = search->entries, *next = first; first < end; first = next) {
        while (next < end && compare_labels(&first->label, &next->label) == 0) {
            next++;
        }
        const char *key = first->label.key;
        const bool is_notebook = as_notebook_label(&first->label) != NULL;
        const bool names_app = same_text(key, "app") || same_text(key, "app.kubernetes.io/name");
        const size_t pods =
            is_notebook || !is_guess ? rule_for(search, first, next, is_guess, NULL).pods.count : 0;

        if (pods > 0) {
            groups[count++] = (struct group){first, next, 4 * pods + (is_notebook ? 2 : names_app)};
        }
    }
    qsort(groups, count, sizeof *groups, compare_groups);
    for (size_t i = 0; i < count; i++) {
        keep_rule(search, groups[i].first, groups[i].end, is_guess);
    }
    free(groups);
}

static int compare_workloads(const void *left, const void *right)
{
    const struct pod *a = pod_of(left);
    const struct pod *b = pod_of(right);
    int order = strcmp(a->namespace_name, b->namespace_name);

    order = order ? order : compare_texts(a->owner_kind, b->owner_kind);
    return order ? order : strcmp(stem_of(a), stem_of(b));
}

/* For the pods that no label picks out. */
static void advise_by_workloads(struct search *search)
{
    struct entry *entries = NEW(struct entry, search->pod_count);
    struct entry *end = entries;

    for (struct judged_pod *pod = search->pods; pod < search->pods + search->pod_count; pod++) {
        if (pod->size != SIZE_EXEMPT) {
            *end++ = (struct entry){.pod = pod};
        }
    }
    qsort(entries, (size_t)(end - entries), sizeof *entries, compare_workloads);
    for (const struct entry *first = entries, *next = first; first < end; first = next) {
        while (next < end && compare_workloads(first, next) == 0) {
            next++;
        }
        keep_rule(search, first, next, false);
    }
    free(entries);
}

static size_t count_unproven(const struct search *search)
{
    size_t count = 0;

    for (const struct judged_pod *pod = search->pods; pod < search->pods + search->pod_count;
         pod++) {
        count += pod->size == SIZE_UNPROVEN && !pod->is_advised && pod->use.peak_memory >= 0 &&
                 whole_pool_of(pod->place);
    }
    return count;
}

void find_pod_rules(const struct snapshot *snapshot, const struct measurements *history,
                    const char *namespace_name, struct usage_advice *advice)
{
    const bool is_guess = !history || history->measured_nodes == 0;
    struct search search = {history, advice, .last_rule = &advice->rules};
    const size_t most_pods = snapshot->waiting.count + snapshot_gpu_pod_count(snapshot);

    search.pods = NEW(struct judged_pod, most_pods);
    judge_pods(&search, snapshot->waiting, NULL, namespace_name);
    FOR_EACH_NODE(node, snapshot) {
        judge_pods(&search, node_gpu_pods(node), node, namespace_name);
    }
    list_labels(&search);
    advise_by_labels(&search, is_guess);
    if (!is_guess) {
        advise_by_workloads(&search);
    }
    advice->unproven_pods = count_unproven(&search);
    free(search.entries);
    free(search.pods);
}
