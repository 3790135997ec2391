#include "cache/waiting_work.h"

#include <stdlib.h>

#include "decode/decode.h"
#include "policy/model/kueue.h"

static bool is_waiting_for_gpus(const struct pod_info *info)
{
    return info->state != BINDING_BOUND && !info->pod->terminating &&
           (info->request->gpu_count > 0 || info->pod->foreign_share);
}

/* The first of the Workload's sets whose pods are like this one, and the pods of all such sets.
 * There may be more of those than have stand-ins. */
struct like_pods {
    const struct kueue_pod_set *first;
    int64_t count;
};

static struct like_pods find_like_pods(const struct snapshot *snapshot, const struct pod *pod)
{
    const struct kueue_workload *workload = snapshot_workload_of(snapshot, pod);
    struct like_pods like = {0};

    for (size_t i = 0; workload && i < workload->set_count; i++) {
        const struct kueue_pod_set *set = &workload->sets[i];

        if (set->pod && pod_requests_equal(set->pod, pod) && pod_claims_equal(set->pod, pod)) {
            like.first = like.first ? like.first : set;
            like.count += set->count;
        }
    }
    return like;
}

/* A Workload's stand-ins have its name, and UIDs that number them set by set. */
static int by_workload(const void *left, const void *right)
{
    const struct pod *a = (*(const struct pod_info *const *)left)->pod;
    const struct pod *b = (*(const struct pod_info *const *)right)->pod;
    int order = strcmp(a->namespace_name, b->namespace_name);

    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strverscmp(a->uid, b->uid);
}

static void visit_queued_sets(const struct snapshot *snapshot, struct pod_list stand_ins,
                              waiting_work_visitor *visit, void *context)
{
    const struct pod *first = NULL;
    const struct kueue_pod_set *last = NULL;

    if (stand_ins.count > 1) {
        qsort((void *)stand_ins.items, stand_ins.count, sizeof(void *), by_workload);
    }
    FOR_EACH_POD(info, stand_ins) {
        const struct like_pods like = find_like_pods(snapshot, info->pod);
        const bool is_next_workload = !first || !same_text(first->name, info->pod->name) ||
                                      !same_text(first->namespace_name, info->pod->namespace_name);

        if (like.first && (is_next_workload || like.first > last)) {
            first = info->pod;
            last = like.first;
            visit(context, info, like.count);
        }
    }
}

void visit_waiting_work(const struct snapshot *snapshot, waiting_work_visitor *visit, void *context)
{
    struct pod_list stand_ins = {0};

    FOR_EACH_POD(info, snapshot->waiting) {
        if (is_waiting_for_gpus(info) && info->pod->is_stand_in) {
            pod_list_add(&stand_ins, info);
        } else if (is_waiting_for_gpus(info)) {
            visit(context, info, 1);
        }
    }
    for (size_t i = 0; i < snapshot->positions; i++) {
        FOR_EACH_POD(info, node_gpu_pods(snapshot->nodes[i])) {
            if (is_waiting_for_gpus(info)) {
                visit(context, info, 1);
            }
        }
    }
    visit_queued_sets(snapshot, stand_ins, visit, context);
    pod_list_free(&stand_ins);
}
