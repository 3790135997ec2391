/* The steps of an explanation, in order. */
#include "cache/right_size.h"
#include "decode/decode.h"
#include "inquiry.h"

static void note_unevaluated(struct explanation *result, const char *what)
{
    result->unevaluated[result->unevaluated_count++] = what;
}

static void list_unevaluated(const struct inquiry *inquiry)
{
    static const struct {
        enum pod_feature feature;
        const char *what;
    } features[] = {
        {FEATURE_REQUIRED_POD_AFFINITY, "its required pod affinity or anti-affinity"},
        {FEATURE_REQUIRED_SPREAD, "its DoNotSchedule topology spread"},
        {FEATURE_VOLUME_CLAIMS, "its volume claims"},
        {FEATURE_HOST_PORTS, "its host ports"},
        {FEATURE_RESOURCE_CLAIMS, "its DRA claims"},
        {FEATURE_HUGE_PAGES, "its huge pages"},
    };
    struct explanation *result = inquiry->result;
    const struct pod *pod = inquiry->pod;

    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        if (pod->features & features[i].feature) {
            note_unevaluated(result, features[i].what);
        }
    }
    if (result->has_unread_preferences) {
        note_unevaluated(
            result,
            "preferences that are too long, or need labels of namespaces that were not read");
    }
    if (pod->priority > 0 || pod->priority_class) {
        note_unevaluated(result, "preemption");
    }
    if (inquiry->nodes && inquiry->nodes->count > 0) {
        note_unevaluated(result, "the nodes that --selector leaves out");
    }
    if (pod_has_foreign_scheduler(pod)) {
        note_unevaluated(
            result, words(&result->arena, "the rules of its scheduler %s", pod->scheduler_name));
    }
    note_unevaluated(result, "other pods' required anti-affinity");
    note_unevaluated(result, "ephemeral storage");
}

/* A pod's resource name cannot change, but a new pod gets a new choice. */
static bool consider_recreating(struct inquiry *inquiry)
{
    struct explanation *result = inquiry->result;
    struct sizing sizing;

    if (!labels_get(&inquiry->pod->annotations, ANNOTATION_ADMISSION_ID)) {
        return true;
    }
    if (!right_size(inquiry->store, &inquiry->scratch, inquiry->pod, &sizing)) {
        return false;
    }
    if (sizing.reason == SIZING_CHEAPEST) {
        result->recreate_as = words(&result->arena, "%s", sizing.resource);
    }
    return true;
}

/* The part that reads the store. */
static bool inquire(struct inquiry *inquiry)
{
    struct explanation *result = inquiry->result;
    const struct pod *pod = inquiry->pod;

    inquiry->request = pod_request_of(&inquiry->store->config->settings, pod);
    result->has_decision = journal_find(inquiry->store, pod->uid, &result->decision);
    bool done = survey_nodes(inquiry);
    if (done && result->fitting == 0 && !pod->node_name) {
        done = find_remedies(inquiry) && consider_recreating(inquiry);
    }
    arena_free(&inquiry->scratch);
    return done;
}

static bool is_same_verdict(const struct node_verdict *a, const struct node_verdict *b)
{
    return a->obstacles == b->obstacles && a->refusal == b->refusal;
}

static int compare_gaps(const struct node_verdict *a, const struct node_verdict *b)
{
    if (a->gap != b->gap) {
        return a->gap < b->gap ? -1 : 1;
    }
    return strcmp(a->node, b->node);
}

static int compare_verdicts(const void *left, const void *right)
{
    const struct node_verdict *a = left;
    const struct node_verdict *b = right;

    if (a->obstacles != b->obstacles) {
        return a->obstacles < b->obstacles ? -1 : 1;
    }
    return a->refusal != b->refusal ? (int)a->refusal - (int)b->refusal : compare_gaps(a, b);
}

static int compare_groups(const void *left, const void *right)
{
    return compare_gaps(((const struct verdict_group *)left)->nodes,
                        ((const struct verdict_group *)right)->nodes);
}

static bool group_verdicts(struct explanation *result, struct node_verdict *verdicts)
{
    result->groups = ARENA_NEW(&result->arena, struct verdict_group, result->node_count + 1);
    if (!result->groups) {
        return false;
    }
    qsort(verdicts, result->node_count, sizeof *verdicts, compare_verdicts);
    for (size_t i = 0; i < result->node_count; i++) {
        if (i == 0 || !is_same_verdict(&verdicts[i - 1], &verdicts[i])) {
            result->groups[result->group_count++].nodes = &verdicts[i];
        }
        result->groups[result->group_count - 1].count++;
    }
    qsort(result->groups, result->group_count, sizeof *result->groups, compare_groups);
    return true;
}

/* The part that needs no lock. */
static bool conclude(struct inquiry *inquiry)
{
    struct explanation *result = inquiry->result;
    struct arena *arena = &result->arena;
    const struct pod *pod = inquiry->pod;

    if (!group_verdicts(result, inquiry->verdicts)) {
        return false;
    }
    result->pod = words(arena, "%s/%s", pod->namespace_name, pod->name);
    result->uid = words(arena, "%s", pod->uid);
    result->node = pod->node_name ? words(arena, "%s", pod->node_name) : NULL;
    result->needs = needs_words(arena, pod, &inquiry->request);
    result->gated = (pod->features & FEATURE_SCHEDULING_GATES) != 0;
    list_unevaluated(inquiry);
    for (size_t i = 0; i < result->suggestion_count; i++) {
        result->suggestions[i].text = suggestion_words(arena, &result->suggestions[i]);
    }
    result->summary = summary_words(result);
    return !arena->exhausted;
}

bool explain_pod(struct explanation *explanation, struct store *store, const struct pod *pod,
                 const struct selector *nodes)
{
    struct inquiry inquiry = {explanation, store, .pod = pod, .nodes = nodes};

    return inquire(&inquiry) && conclude(&inquiry);
}

bool explain_cached_pod(struct explanation *explanation, struct cache *cache, const char *path)
{
    struct inquiry inquiry = {explanation, .cache = cache};

    inquiry_lock(&inquiry);
    const struct pod *pod = inquiry_find_pod(&inquiry, path);
    inquiry.pod = pod ? pod_retain(pod) : NULL;
    bool done = !pod || inquire(&inquiry);
    cache_unlock(cache);

    done = done && (!pod || conclude(&inquiry));
    pod_release(pod);
    return done;
}

static const char *first_choice(const struct explanation *explanation)
{
    return explanation->best_count > 0 ? explanation->best[0].name
                                       : explanation->groups[0].nodes[0].node;
}

/* Its name is also its UID, which no other pod in the store has. */
static const struct pod *draft_replica(struct arena *arena, const struct store *store,
                                       const struct pod *pod)
{
    struct pod draft = *pod;

    draft.created = NOT_YET_CREATED;
    return pod_replicate(&draft, words(arena, "new pod %zu", store_pod_count(store)));
}

/* Explains one more replica. If it `stays`, it is left on its best node, if it has one. */
static bool add_replica(struct explanation *explanation, struct store *store, const struct pod *pod,
                        const struct selector *nodes, bool stays)
{
    const struct pod *replica = draft_replica(&explanation->arena, store, pod);

    /* kube-scheduler's pod would be waiting, and so count among the usual ones. */
    bool done = replica && store_assume_pod(store, replica, NULL) &&
                explain_pod(explanation, store, replica, nodes);
    if (done && stays && explanation->fitting > 0) {
        done = store_assume_pod(store, replica, first_choice(explanation));
    } else if (done) {
        store_remove_pod(store, replica->uid);
    }
    pod_release(replica);
    return done;
}

/* What would happen to the pod between its manifest and the scheduler. */
static void list_unevaluated_for_manifest(struct explanation *explanation,
                                          const struct store *store, const struct pod *pod)
{
    const struct pod_request request = pod_request_of(&store->config->settings, pod);

    if (pod->node_name) {
        note_unevaluated(explanation,
                         words(&explanation->arena, "its nodeName %s, which bypasses the scheduler",
                               pod->node_name));
    }
    if (may_right_size(pod, &request)) {
        note_unevaluated(explanation, "right-sizing, which may give it another kind of GPU");
    }
}

bool explain_replicas(struct explanation *explanation, struct store *store, const struct pod *pod,
                      const struct selector *nodes, size_t replicas)
{
    bool done = add_replica(explanation, store, pod, nodes, replicas > 0);
    size_t fitting = explanation->fitting > 0;

    while (done && explanation->fitting > 0 && fitting < replicas) {
        struct explanation next = {0};

        done = add_replica(&next, store, pod, nodes, true);
        if (next.fitting > 0) {
            fitting++;
            explanation_free(&next);
        } else {
            explanation_free(explanation);
            *explanation = next;
        }
    }
    if (!done) {
        return false;
    }
    list_unevaluated_for_manifest(explanation, store, pod);
    explanation->replicas = replicas > 0 ? replicas : 1;
    explanation->replicas_fitting = fitting;
    explanation->pod = words(&explanation->arena, "%s/%s", pod->namespace_name, pod->name);
    explanation->summary = summary_words(explanation);
    return !explanation->arena.exhausted;
}

bool explanation_is_fine(const struct explanation *explanation)
{
    return explanation->node || (explanation->fitting > 0 && !explanation->gated);
}

void explanation_free(struct explanation *explanation)
{
    arena_free(&explanation->arena);
}
