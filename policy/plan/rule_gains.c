/* What proposed pod rules would gain: their pods are placed again, as if the rules were in force.
 */
#include "pod_rules.h"
#include "policy/gpu/read.h"
#include "policy/model/memory.h"
#include "policy/plan/trial.h"
#include "policy/schedule/scheduler.h"

enum {
    /* In the work of a fit: about a second. Pods beyond it count as staying where they are. */
    MOST_WORK = 50 * 1000 * 1000,
};

struct simulation {
    struct overlay overlay;
    struct scheduler scheduler;
    struct arena arena;
};

/* The rule comes after the config's own, whose defaults and bounds still hold. */
static const struct settings *settings_with(struct simulation *simulation,
                                            const struct rule_advice *rule)
{
    struct settings *settings = ARENA_NEW(&simulation->arena, struct settings, 1);
    const struct pod_rules *rules = &simulation->overlay.base->settings->pod_rules;
    struct pod_rule *items = ARENA_NEW(&simulation->arena, struct pod_rule, rules->count + 1);

    for (size_t i = 0; i < rules->count; i++) {
        items[i] = rules->items[i];
    }
    items[rules->count].defaults =
        (struct preferences){.accept = MODES_ALL, .gpu_memory = rule->gpu_memory};
    *settings = *simulation->overlay.base->settings;
    settings->pod_rules = (struct pod_rules){items, rules->count + 1};
    return settings;
}

static bool is_on_whole_gpu(const struct node_info *node, const struct pod_request *request)
{
    const struct pool *pool = node ? node_pool(node, request->gpus->resource) : NULL;

    return pool && pool_mode_for(pool, request->gpus) == MODE_WHOLE;
}

static bool leaves_whole_gpu(struct simulation *simulation, const struct settings *settings,
                             struct located_pod pod)
{
    struct pod_request *request = ARENA_NEW(&simulation->arena, struct pod_request, 1);
    struct pod_info *again = ARENA_NEW(&simulation->arena, struct pod_info, 1);

    *request = pod_request_with(settings, pod.info->pod, pod.info->request->claims);
    *again = (struct pod_info){request, pod.info->pod, pod.info->name, .state = BINDING_WAITING};
    overlay_remove_pod(&simulation->overlay, pod.node->position, pod.info);

    const struct node_info *node = scheduler_choose(&simulation->scheduler, again);
    const bool leaves = node && !is_on_whole_gpu(node, request);

    overlay_add_pod(&simulation->overlay, leaves ? node->position : pod.node->position,
                    leaves ? again : pod.info);
    return leaves;
}

static void simulate_rule(struct simulation *simulation, struct rule_advice *rule)
{
    const struct settings *settings = settings_with(simulation, rule);

    for (size_t i = 0; i < rule->pods.count && simulation->scheduler.work < MOST_WORK; i++) {
        const struct located_pod pod = rule->pods.items[i];

        if (is_on_whole_gpu(pod.node, pod.info->request) &&
            leaves_whole_gpu(simulation, settings, pod)) {
            const bool is_alike =
                rule->freed_gpus++ == 0 || same_text(rule->freed_model, pod.node->model);

            rule->freed_model = is_alike && *pod.node->model ? pod.node->model : NULL;
        }
    }
}

void simulate_pod_rules(const struct snapshot *snapshot, struct usage_advice *advice)
{
    struct simulation simulation = {0};

    overlay_init(&simulation.overlay, snapshot);
    simulation.scheduler = scheduler_among(&simulation.overlay, NULL);
    for (struct rule_advice *rule = advice->rules; rule; rule = rule->next) {
        simulate_rule(&simulation, rule);
    }
    overlay_free(&simulation.overlay);
    arena_free(&simulation.arena);
    free((void *)simulation.scheduler.positions);
}
