#include "totals.h"

#include <math.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/keyed_hash.h"
#include "policy/gpu/dra.h"

struct namespace_entry {
    UT_hash_handle hh;
    struct status_namespace use;
};

static int by_resource(const struct status_fit *a, const struct status_fit *b)
{
    int order = strcmp(a->pool->resource, b->pool->resource);

    return order ? order : (int)a->pool->mode - (int)b->pool->mode;
}

static bool is_larger(const struct status_fit *a, const struct status_fit *b)
{
    if (a->units != b->units) {
        return a->units > b->units;
    }
    if (a->node->cpu_free != b->node->cpu_free) {
        return a->node->cpu_free > b->node->cpu_free;
    }
    return a->node->memory_free > b->node->memory_free;
}

static void offer_fit(struct status *status, const struct status_node *node,
                      const struct pool *pool)
{
    /* A second replica may be the same card again, so it makes no pod larger. */
    struct status_fit offer = {node, pool, pool_is_shared(pool) ? 1 : pool_free(pool), NULL};
    struct status_fit *best = NULL;

    LL_SEARCH(status->fits, best, &offer, by_resource);
    if (best && is_larger(&offer, best)) {
        offer.next = best->next;
        *best = offer;
    } else if (!best) {
        best = ARENA_NEW(&status->arena, struct status_fit, 1);
        *best = offer;
        LL_INSERT_INORDER(status->fits, best, by_resource);
    }
}

static int by_model(const struct status_model *a, const struct status_model *b)
{
    return strcmp(a->name, b->name);
}

static void add_to_model(struct status *status, const struct status_node *node,
                         const struct status_pool *report)
{
    const struct status_model wanted = {.name = node->model};
    struct status_model *model = NULL;
    int32_t cards = same_text(node->state, "ready") ? pool_free(&report->pool) : 0;

    LL_SEARCH(status->models, model, &wanted, by_model);
    if (!model) {
        model = ARENA_NEW(&status->arena, struct status_model, 1);
        *model = wanted;
        LL_INSERT_INORDER(status->models, model, by_model);
    }
    model->free += cards;
    for (size_t size = 0; size < STATUS_POD_SIZES; size++) {
        model->fit_now[size] += report->takes_pods ? min64(cards >> size, node->pod_slots) : 0;
        model->fit_if_empty[size] += report->pool.allocatable >> size;
    }
}

int64_t status_fit_together(const struct status_model *model, size_t size)
{
    return min64(model->free >> size, model->fit_if_empty[size]);
}

void totals_add_node(struct status *status, struct status_node *node)
{
    status->cards += node->cards;
    status->idle_devices += __builtin_popcountll(node->notable.idle);
    status->overloaded_devices += __builtin_popcountll(node->notable.overloaded);
    for (size_t i = 0; i < node->pool_count; i++) {
        const struct status_pool *report = &node->pools[i];
        const struct pool *pool = &report->pool;

        if (pool->phantom || pool->is_foreign) {
            continue;
        }
        if (pool->mode == MODE_WHOLE) {
            add_to_model(status, node, report);
        }
        stranded_add(&status->stranded, &report->stranded);
        if (report->takes_pods) {
            offer_fit(status, node, pool);
        }
    }
    card_counts_add(&status->counts, &node->counts);
    status->free_unavailable += same_text(node->state, "ready") ? 0 : node->counts.free;
}

int64_t status_waiting_pods(const struct status *status)
{
    int64_t pods = 0;

    for (size_t i = 0; i < QUEUE_STATE_COUNT; i++) {
        pods += status->waiting_pods[i];
    }
    return pods;
}

int64_t waited_for(const struct status *status, const struct pod *pod)
{
    return pod->created > 0 ? max64(status->snapshot->now - pod->created, 0) : -1;
}

static struct status_namespace *namespace_named(struct namespace_entry **table,
                                                struct status *status, const char *name)
{
    struct namespace_entry *entry = NULL;

    HASH_FIND(hh, *table, name, (unsigned)strlen(name), entry);
    if (!entry) {
        entry = ARENA_NEW(&status->arena, struct namespace_entry, 1);
        entry->use = (struct status_namespace){name, .longest_wait = -1};
        HASH_ADD_KEYPTR(hh, *table, name, (unsigned)strlen(name), entry);
    }
    return &entry->use;
}

/* Pods that share a claim hold its devices between them. */
static void add_held_cards(struct status_namespace *use, const struct pod_request *request,
                           const struct node_info *node)
{
    enum gpu_mode shared_mode = MODE_COUNT;
    struct pod_list sharers = claim_sharers(node, request, &shared_mode);

    for (size_t i = 0; i < request->gpu_count; i++) {
        const struct pool *pool = node_pool(node, request->gpus[i].resource);

        if (pool && !pool->phantom && !pool->is_foreign) {
            double cards = request->gpus[i].units * pool->unit_share / (double)(sharers.count + 1);

            use->held += cards;
            use->held_by_mode[shared_mode != MODE_COUNT ? shared_mode : pool->mode] += cards;
        }
    }
    pod_list_free(&sharers);
}

/* KAI Scheduler's reservations are no team's use. */
void namespaces_add_pod(struct namespace_entry **table, struct status *status,
                        const struct status_pod *item, const struct node_info *node)
{
    if (node && is_kai_reservation(&item->request)) {
        return;
    }
    struct status_namespace *use = namespace_named(table, status, item->pod->namespace_name);

    if (node) {
        add_held_cards(use, item->info->request, node);
    } else {
        use->waiting += (size_t)item->pods;
        use->longest_wait = max64(use->longest_wait, waited_for(status, item->pod));
    }
}

/* Rounded, so that the order of the sums cannot break a tie. */
static int by_held(const void *first, const void *second)
{
    const struct status_namespace *a = first;
    const struct status_namespace *b = second;
    double difference = round(b->held * 1000) - round(a->held * 1000);

    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(a->name, b->name);
}

void namespaces_finish(struct namespace_entry **table, struct status *status)
{
    if (!*table) {
        return;
    }
    status->namespaces = ARENA_NEW(&status->arena, struct status_namespace, HASH_COUNT(*table));
    for (const struct namespace_entry *entry = *table; entry; entry = entry->hh.next) {
        status->namespaces[status->namespace_count++] = entry->use;
    }
    HASH_CLEAR(hh, *table);
    qsort(status->namespaces, status->namespace_count, sizeof *status->namespaces, by_held);
}
