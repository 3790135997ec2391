#include "policy/schedule/fit.h"

#include "peers.h"
#include "policy/gpu/foreign.h"
#include "policy/model/allocator.h"

enum {
    CONSTRAINT_BYTES_PER_WORK = 256,
    WORK_PER_ALLOCATION = 30,
};

struct fit fit_begin(const struct snapshot *snapshot, const struct pod_info *info)
{
    struct fit fit = {snapshot, info->pod, info->request,
                      .filter = {snapshot->settings, info->pod, .now = snapshot->now}};

    fit.peers = peers_new(&fit);
    return fit;
}

void fit_end(struct fit *fit)
{
    peers_free(fit->peers);
}

struct fit fit_variant(const struct fit *fit, const struct pod *pod,
                       const struct pod_request *request)
{
    return (struct fit){fit->snapshot, pod, request, .peers = fit->peers,
                        .filter = {fit->snapshot->settings, pod, .now = fit->snapshot->now}};
}

/* NodeResourcesFit */

static int64_t units_free(const struct node_info *node, const char *resource)
{
    int64_t units = node_units_of(node->object, resource);

    FOR_EACH_POD(info, node->pods) {
        units = max64(units - (info->pod ? pod_units_of(info->pod, resource) : 0), 0);
    }
    return units;
}

static bool shares_unallocated_claim(const struct pod_claims *claims, const struct node_info *node)
{
    for (size_t i = 0; i < claims->count; i++) {
        const struct pod_claim *claim = &claims->items[i];

        FOR_EACH_POD(info, claim->is_named && !claim->is_allocated ? node_gpu_pods(node)
                                                                   : (struct pod_list){0}) {
            if (find_claim(info->request->claims, claim->key)) {
                return true;
            }
        }
    }
    return false;
}

/* The first pod that is placed with a claim takes it to its node, before any object says so. */
static bool has_claim_elsewhere(struct fit *fit, const struct node_info *node)
{
    const struct pod_claims *claims = fit->request->claims;

    if (!fit->has_sought_claims && !claims->is_simple) {
        fit->has_sought_claims = true;
        fit->work += (int64_t)fit->snapshot->positions;
        FOR_EACH_NODE(other, fit->snapshot) {
            if (shares_unallocated_claim(claims, other)) {
                fit->claims_node = other->serial + 1;
            }
        }
    }
    return fit->claims_node != 0 && fit->claims_node != node->serial + 1;
}

/* DynamicResources. The allocator knows each device, but only the pools' counts show the plain
 * requests that have no claim yet. */
static void check_claims(struct fit *fit, const struct node_info *node, struct fit_result *result)
{
    struct allocation allocation;
    const enum allocation_result found = allocate(fit->request->claims, node, &allocation);
    struct pod_request resolved = request_with(fit->request, found, &allocation);
    const struct device_choice *lacking = allocation.lacking;
    const struct pool *pool =
        resolved.gpu_count > 0 ? node_pool(node, resolved.gpus[0].resource) : NULL;

    fit->work += node->only_kind && fit->request->claims->is_simple ? 1 : WORK_PER_ALLOCATION;
    fit->has_met_unknown_devices |= found == ALLOCATION_UNKNOWN;
    if (found != ALLOCATED || !pool || pool->takes_only_claims) {
        request_set_claimed(&resolved, NULL, 0);
    }
    result->obstacles |= node_shortages(node, &resolved);
    if (has_claim_elsewhere(fit, node)) {
        result->obstacles |= BIT(OBSTACLE_NO_SUCH_GPU);
    } else if (found == NOT_ALLOCATED && lacking) {
        add_shortfall(result, (struct shortfall){OBSTACLE_OTHER_RESOURCE, lacking->class_name,
                                                 .wanted = max64(lacking->count, 1)});
    } else if (found == NOT_ALLOCATED) {
        bool is_taken = allocate_if_empty(fit->request->claims, node, &allocation) == ALLOCATED;

        result->obstacles |= BIT(is_taken ? OBSTACLE_GPUS : OBSTACLE_NO_SUCH_GPU);
    }
}

static void check_resources(struct fit *fit, const struct node_info *node,
                            struct fit_result *result)
{
    const struct pod_claims *claims = fit->request->claims;

    if (claims && (claims->has_gpus || claims->has_others)) {
        check_claims(fit, node, result);
    } else {
        result->obstacles |= node_shortages(node, fit->request);
    }
    bool has_others = fit->pod->request_count > fit->request->gpu_count || fit->request->claims;

    for (size_t i = 0; has_others && i < fit->pod->request_count; i++) {
        const struct resource_request *wanted = &fit->pod->requests[i];
        int64_t available = gpu_request_for(fit->request, wanted->resource)
                                ? INT64_MAX
                                : units_free(node, wanted->resource);

        if (wanted->units > available && !is_counted_by_hami(node->object, wanted->resource)) {
            add_shortfall(result, (struct shortfall){OBSTACLE_OTHER_RESOURCE, wanted->resource,
                                                     wanted->units, available});
        }
    }
}

/* NodeUnschedulable, TaintToleration and NodeAffinity. A cordon brings a taint, so the first of
 * them is enough to report. */
static void check_constraints(struct fit *fit, const struct node_info *node,
                              struct fit_result *result)
{
    const struct constraints *constraints = fit->request->constraints;

    if (constraints && constraints->is_unread) {
        return;
    }
    fit->work += constraints ? (int64_t)(constraints->text_bytes / CONSTRAINT_BYTES_PER_WORK) : 0;
    if (!constraints_tolerate_cordon(constraints, node->object)) {
        result->obstacles |= BIT(OBSTACLE_CORDON);
    } else if (untolerated_taint(node->object, constraints)) {
        result->obstacles |= BIT(OBSTACLE_TAINT);
    } else if (!constraints_select(constraints, node->object)) {
        result->obstacles |= BIT(OBSTACLE_SELECTOR);
    }
}

/* NodePorts */

static bool ports_clash(const struct host_port *a, const struct host_port *b)
{
    return a->port == b->port && same_text(a->protocol, b->protocol) &&
           (!*a->host_ip || !*b->host_ip || same_text(a->host_ip, b->host_ip));
}

static bool is_port_taken(const struct node_info *node, const struct host_port *port)
{
    FOR_EACH_POD(info, node->pods) {
        const struct host_ports *held = info->request->traits->host_ports;

        for (size_t i = 0; held && i < held->count; i++) {
            if (ports_clash(&held->items[i], port)) {
                return true;
            }
        }
    }
    return false;
}

static void check_ports(struct fit *fit, const struct node_info *node, struct fit_result *result)
{
    const struct host_ports *ports = fit->request->traits->host_ports;

    for (size_t i = 0; ports && i < ports->count; i++) {
        const struct host_port *port = &ports->items[i];

        fit->work += (int64_t)node->pods.count;
        if (is_port_taken(node, port)) {
            add_shortfall(result, (struct shortfall){OBSTACLE_HOST_PORT, port->protocol,
                                                     .wanted = port->port});
            return;
        }
    }
}

/* VolumeBinding, for the claims that are bound. */
static void check_volumes(struct fit *fit, const struct node_info *node, struct fit_result *result)
{
    const struct names *claims = &fit->pod->volume_claims;

    for (size_t i = 0; i < claims->count; i++) {
        const struct volume *volume =
            snapshot_volume_of(fit->snapshot, fit->pod->namespace_name, claims->items[i]);

        if (volume && !constraints_select(volume->node_affinity, node->object)) {
            add_shortfall(result, (struct shortfall){OBSTACLE_VOLUME, .subject = claims->items[i]});
            return;
        }
    }
}

enum refusal fit_refusal(struct fit *fit, const struct node_info *node)
{
    if (node && !fit->has_looked_elsewhere && filter_looks_elsewhere(node, fit->request)) {
        fit->filter = filter_context_for(fit->snapshot, fit->pod, fit->request);
        fit->has_looked_elsewhere = true;
        fit->work += (int64_t)fit->snapshot->positions;
    }
    return filter_node(&fit->filter, node, fit->request);
}

/* Filter has nothing useful to say of devices that are not there. */
static void check_refusals(struct fit *fit, const struct node_info *node, struct fit_result *result)
{
    if (fit->skips_refusals || (result->obstacles & BIT(OBSTACLE_NO_SUCH_GPU))) {
        return;
    }
    result->refusal = fit_refusal(fit, node);
    result->obstacles |= result->refusal != REFUSAL_NONE ? BIT(OBSTACLE_REFUSAL) : 0;
}

static bool holds_no_room(const struct pod_info *info, const void *context)
{
    const struct fit *fit = context;

    return !holds_room_against(info, fit->request) ||
           (info->state == BINDING_NOMINATED && same_text(info->pod->uid, fit->pod->uid));
}

struct node_info *fit_view_of(const struct fit *fit, const struct node_info *node)
{
    struct node_info *view = node_copy(node);

    node_remove_pods(view, holds_no_room, fit);
    return view;
}

static void run_checks(struct fit *fit, const struct node_info *node, bool wants_all,
                       struct fit_result *result)
{
    /* The cheapest first. */
    static void (*const checks[])(struct fit *, const struct node_info *, struct fit_result *) = {
        check_resources, check_constraints, check_refusals, check_ports, check_volumes, peers_check,
    };
    struct node_info *view = node->has_nominated_pods ? fit_view_of(fit, node) : NULL;

    result->obstacles = 0;
    result->refusal = REFUSAL_NONE;
    result->shortfall_count = 0;
    for (size_t i = 0; i < sizeof checks / sizeof *checks && (wants_all || !result->obstacles);
         i++) {
        checks[i](fit, view ? view : node, result);
    }
    node_free(view);
}

bool fit_accepts(struct fit *fit, const struct node_info *node)
{
    struct fit_result result;

    fit->work++;

    /* In a busy cluster, most nodes end here. */
    if (!node->has_nominated_pods && !fit->request->claims && !node_has_room(node, fit->request)) {
        return false;
    }
    run_checks(fit, node, false, &result);
    return result.obstacles == 0;
}

struct fit_result fit_check(struct fit *fit, const struct node_info *node)
{
    struct fit_result result = {0};

    run_checks(fit, node, true, &result);
    return result;
}
