/* Names the pods and cards whose measured use someone should look at. */
#include "policy/plan/usage_advice.h"

#include "pod_rules.h"
#include "policy/gpu/foreign.h"
#include "policy/gpu/measured.h"
#include "policy/model/memory.h"
#include "policy/schedule/fit.h"
#include "reprieve.h"

enum {
    MOST_WAITING_PODS = 20, /* that are looked at for idle holders */
};

struct survey {
    const struct snapshot *snapshot;
    const struct measurements *history;
    const char *namespace_name;
    struct arena *arena;
    struct usage_finding **last;
};

static bool is_asked_about(const struct survey *survey, const struct pod *pod)
{
    return !survey->namespace_name || same_text(pod->namespace_name, survey->namespace_name);
}

static struct usage_finding *add_finding(struct survey *survey, enum usage_finding_kind kind,
                                         const struct node_info *node)
{
    struct usage_finding *finding = ARENA_NEW(survey->arena, struct usage_finding, 1);

    *finding = (struct usage_finding){
        kind, node,
        .pods.items = ARENA_NEW(survey->arena, struct located_pod, node->gpu_pod_count)};
    *survey->last = finding;
    survey->last = &finding->next;
    return finding;
}

static void add_pod(struct usage_finding *finding, const struct pod_info *info)
{
    finding->pods.items[finding->pods.count++] = (struct located_pod){info, finding->node};
}

static int64_t peak_in(const struct measurements *measurements, const struct node_info *node,
                       const struct pod *pod)
{
    const struct measured_pod *measured = measured_pod_of(measurements, node, pod);

    return measured ? measured->use.peak_memory : NOT_MEASURED;
}

static void find_pods_over_their_memory(struct survey *survey, const struct node_info *node)
{
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        const int64_t peak = max64(peak_in(survey->history, node, info->pod),
                                   peak_in(survey->snapshot->measurements, node, info->pod));

        if (info->request->gpu_memory > 0 && peak > info->request->gpu_memory &&
            is_asked_about(survey, info->pod)) {
            struct usage_finding *finding = add_finding(survey, FINDING_OVER_GPU_MEMORY, node);

            add_pod(finding, info);
            finding->peak_memory = peak;
        }
    }
}

static void find_full_cards(struct survey *survey, const struct node_info *node)
{
    const struct measurements *recent = survey->snapshot->measurements;
    const struct measured_node *measured = measured_node_of(recent, node);

    for (size_t i = 0; measured && i < measured->device_count; i++) {
        const struct measured_device *device = &measured->devices[i];
        bool matters = !survey->namespace_name;

        if (!device_is_overloaded(node, device) || !device_is_short_of_memory(device)) {
            continue;
        }
        FOR_EACH_POD(info, node_gpu_pods(node)) {
            matters |= may_be_on_device(recent, node, info, i) && is_asked_about(survey, info->pod);
        }
        struct usage_finding *finding =
            matters ? add_finding(survey, FINDING_CARD_NEARLY_FULL, node) : NULL;

        FOR_EACH_POD(info, node_gpu_pods(node)) {
            if (finding && may_be_on_device(recent, node, info, i)) {
                add_pod(finding, info);
            }
        }
        if (finding) {
            finding->device = device;
        }
    }
}

static bool is_idle(const struct survey *survey, const struct node_info *node,
                    const struct pod_info *info)
{
    const struct measured_pod *measured =
        measured_pod_of(survey->snapshot->measurements, node, info->pod);

    return measured && measured->use.is_idle && !is_kai_reservation(info->request);
}

/* Those that the pod would fit without, and that it needs gone. The caller frees the list. */
static struct pod_list idle_pods_in_the_way(const struct survey *survey, struct fit *fit,
                                            const struct node_info *node)
{
    struct pod_list idle = {0};

    FOR_EACH_POD(info, node_gpu_pods(node)) {
        if (is_idle(survey, node, info)) {
            pod_list_add(&idle, info);
        }
    }
    struct node_info *view = idle.count > 0 ? fit_view_of(fit, node) : NULL;

    FOR_EACH_POD(info, idle) {
        node_remove_pod(view, info);
    }
    idle.count = view && fit_accepts(fit, view) ? idle.count : 0;
    reprieve(fit, view, &idle);
    node_free(view);
    return idle;
}

static bool has_finding(const struct usage_finding *findings, const struct node_info *node)
{
    while (findings && (findings->kind != FINDING_IDLE_IN_THE_WAY || findings->node != node)) {
        findings = findings->next;
    }
    return findings != NULL;
}

/* On the node where they are fewest. A node is named for one waiting pod only. */
static void find_idle_holders(struct survey *survey, const struct usage_finding *findings,
                              const struct pod_info *waiting)
{
    struct fit fit = fit_begin(survey->snapshot, waiting);
    const struct node_info *best = NULL;
    struct pod_list fewest = {0};
    bool fits = false;

    FOR_EACH_NODE(node, survey->snapshot) {
        struct pod_list pods = idle_pods_in_the_way(survey, &fit, node);

        fits = fits || fit_accepts(&fit, node);
        if (pods.count > 0 && (!best || pods.count < fewest.count) &&
            !has_finding(findings, node)) {
            pod_list_free(&fewest);
            fewest = pods;
            best = node;
        } else {
            pod_list_free(&pods);
        }
    }
    if (best && !fits) {
        struct usage_finding *finding = add_finding(survey, FINDING_IDLE_IN_THE_WAY, best);

        finding->waiting = waiting->pod;
        FOR_EACH_POD(info, fewest) {
            add_pod(finding, info);
        }
    }
    pod_list_free(&fewest);
    fit_end(&fit);
}

void advise_from_usage(const struct snapshot *snapshot, const struct measurements *history,
                       const char *namespace_name, struct usage_advice *advice)
{
    struct survey survey = {snapshot, history, namespace_name, &advice->arena, &advice->findings};
    size_t waiting = 0;

    *advice = (struct usage_advice){0};
    find_pod_rules(snapshot, history, namespace_name, advice);
    simulate_pod_rules(snapshot, advice);
    if (!snapshot->measurements) {
        return;
    }
    FOR_EACH_NODE(node, snapshot) {
        find_pods_over_their_memory(&survey, node);
        find_full_cards(&survey, node);
    }
    FOR_EACH_POD(info, snapshot->waiting) {
        if (info->request->gpu_count > 0 && pod_waits_for_room(info->pod) &&
            is_asked_about(&survey, info->pod) && waiting++ < MOST_WAITING_PODS) {
            find_idle_holders(&survey, advice->findings, info);
        }
    }
}

void usage_advice_free(struct usage_advice *advice)
{
    arena_free(&advice->arena);
}
