/* The pods of manifests, which do not exist yet. */
#include "decode/decode.h"
#include "inquiry.h"
#include "policy/gpu/read.h"
#include "policy/model/memory.h"
#include "policy/plan/right_size.h"

enum {
    /* Each of the first replicas gets a ranking of its own. Later ones share one with others, up to
     * this part of those before them, so that the work grows little faster than the cluster. */
    REPLICAS_PER_SHARED_RANKING = 4,
};

struct template
{
    struct pod_info info; /* first, so that a pointer to it is one to the whole */
    struct pod_request request;
};

void new_pods_init(struct new_pods *pods, const struct snapshot *snapshot)
{
    overlay_init(&pods->overlay, snapshot);
    pods->templates = (struct pod_list){0};
}

void new_pods_free(struct new_pods *pods)
{
    overlay_free(&pods->overlay);
    FOR_EACH_POD(info, pods->templates) {
        pod_release(info->pod);
        free((void *)info);
    }
    pod_list_free(&pods->templates);
}

/* It stands for every replica. No pod of the cluster has its UID. */
static const struct pod_info *add_template(struct new_pods *pods, const struct pod *pod)
{
    struct template *template = NEW(struct template, 1);
    struct pod draft = *pod;

    draft.created = NOT_YET_CREATED;
    pod = pod_replicate(&draft, "new pod");
    template->request = pod_request_of(pods->overlay.snapshot.settings, pod);
    template->info = (struct pod_info){&template->request, pod, pod->name, BINDING_WAITING};
    pod_list_add(&pods->templates, &template->info);
    return &template->info;
}

/* Returns how many found a node. */
static size_t place_replicas(struct new_pods *pods, const struct pod_info *info,
                             const struct selector *nodes, size_t replicas)
{
    struct scheduler scheduler = scheduler_among(&pods->overlay, nodes);
    struct pod_list batch = {0};
    size_t placed = 0;

    for (bool has_room = true; has_room && placed < replicas;) {
        size_t size = (size_t)min64(max64((int64_t)placed / REPLICAS_PER_SHARED_RANKING, 1),
                                    (int64_t)(replicas - placed));

        do {
            pod_list_add(&batch, info);
        } while (batch.count < size);
        size_t lately = scheduler_place(&scheduler, batch.items, size);
        placed += lately;
        has_room = lately == size;
    }
    pod_list_free(&batch);
    free((void *)scheduler.positions);
    return placed;
}

/* What would happen to the pod between its manifest and the scheduler. */
static void list_unevaluated(struct explanation *explanation, const struct pod *pod,
                             const struct pod_request *request)
{
    if (pod->node_name) {
        note_unevaluated(explanation, arena_printf(&explanation->arena,
                                                   "its nodeName %s, which bypasses the scheduler",
                                                   pod->node_name));
    }
    if (may_right_size(pod, request)) {
        note_unevaluated(explanation, "right-sizing, which may give it another kind of GPU");
    }
}

void explain_replicas(struct explanation *explanation, struct new_pods *pods, const struct pod *pod,
                      const struct selector *nodes, size_t replicas)
{
    const struct pod_info *info = add_template(pods, pod);

    explain_pod(explanation, &pods->overlay.snapshot, info, nodes);
    size_t fitting = explanation->fitting > 0;

    if (fitting > 0 && replicas > 0) {
        fitting = place_replicas(pods, info, nodes, replicas);
    }
    if (fitting > 0 && fitting < replicas) {
        explanation_free(explanation);
        *explanation = (struct explanation){0};
        explain_pod(explanation, &pods->overlay.snapshot, info, nodes);
    }
    list_unevaluated(explanation, pod, info->request);
    explanation->replicas = replicas > 0 ? replicas : 1;
    explanation->replicas_fitting = fitting;
    explanation->pod = arena_printf(&explanation->arena, "%s/%s", pod->namespace_name, pod->name);
    explanation->summary = summary_words(explanation);
}
