#include "cache/tour.h"

#include <time.h>
#include <utlist.h>

#include "base/arena.h"

enum {
    NODES_PER_TURN = 16,
    PODS_PER_TURN = 512,

    /* Any one of the next few pods serves to find the place again, should the others be deleted. */
    POD_BOOKMARKS = 8,
};

struct pod_copy {
    struct pod_info info; /* first: see toured_pod */
    const struct pod *pod;
    struct pod_request request;
    struct pod_copy *next;
};

/* What one turn of the lock copies. It holds a reference to each object. */
struct batch {
    struct arena arena;
    struct pod_copy *pods;
    struct toured_node *nodes;
    size_t node_count;
};

/* The store lists nodes by rising serial. */
struct node_bookmark {
    const struct node *object; /* retained; NULL before the first node and after the last */
    uint32_t serial;
};

struct pod_bookmarks {
    const struct pod *pods[POD_BOOKMARKS]; /* retained; none before the first and after the last */
    size_t count;
};

const struct pod *toured_pod(const struct pod_info *info)
{
    return ((const struct pod_copy *)info)->pod;
}

/* A mutex is not fair: taken again at once, it would pass over a webhook that is waiting for it. */
static struct store *take_turn(struct cache *cache)
{
    const struct timespec pause = {.tv_nsec = 20000};

    nanosleep(&pause, NULL);
    return cache_lock(cache);
}

static struct pod_copy *copy_pod(struct batch *batch, const struct pod_entry *entry)
{
    struct pod_copy *copy = ARENA_NEW(&batch->arena, struct pod_copy, 1);

    if (copy) {
        copy->pod = pod_retain(entry->pod);
        copy->request = *entry->info.request;
        copy->info = (struct pod_info){.request = &copy->request, .state = entry->info.state};
        LL_PREPEND(batch->pods, copy);
    }
    return copy;
}

static void empty_batch(struct batch *batch)
{
    for (const struct pod_copy *copy = batch->pods; copy; copy = copy->next) {
        pod_release(copy->pod);
    }
    for (size_t i = 0; i < batch->node_count; i++) {
        node_release(batch->nodes[i].node.object);
        pod_release(batch->nodes[i].rejections.latest);
    }
    batch->pods = NULL;
    batch->node_count = 0;
    arena_reset(&batch->arena);
}

static void copy_node(struct batch *batch, const struct node_info *node,
                      const struct weighted_shapes *shapes, const struct store *store)
{
    struct toured_node *toured = &batch->nodes[batch->node_count++];
    struct pod_info *infos = NULL;
    struct node_info alone = *node;

    *toured = (struct toured_node){
        .node = *node,
        .rejections = rejections_of_any_pods(node, store->cluster.now),
        .settings = &store->config->settings,
    };
    if (toured->rejections.latest) {
        pod_retain(toured->rejections.latest);
    }
    node_retain(node->object);

    /* The shapes borrow from pods all over the store, so this cannot wait for the unlock. */
    alone.pool_count = 1;
    for (size_t i = 0; i < node->pool_count; i++) {
        alone.pools[0] = node->pools[i];
        stranded_add_node(&toured->stranded[i], &alone, shapes);
    }
    for (const struct pod_info *info = node->infos; info; info = info->next) {
        struct pod_copy *copy =
            info->request->gpu_count > 0 ? copy_pod(batch, pod_entry_of(info)) : NULL;

        if (copy) {
            DL_APPEND(infos, &copy->info);
        }
    }
    toured->node.infos = infos;
    toured->node.background = (struct background){0};
    toured->node.rejections = NULL;
}

static struct node_entry *find_node_again(const struct store *store, struct node_bookmark bookmark)
{
    struct node_entry *same =
        bookmark.object ? store_find_node(store, bookmark.object->name) : NULL;

    if (same && same->node.serial == bookmark.serial) {
        return same;
    }
    STORE_FOR_EACH_NODE(entry, store) {
        if (entry->node.serial >= bookmark.serial) {
            return entry;
        }
    }
    return NULL;
}

static void copy_nodes(struct batch *batch, struct store *store, struct node_bookmark *bookmark)
{
    const struct mix *mix = store_mix(store);
    struct weighted_shape items[MIX_SLOTS];
    struct weighted_shapes shapes = {items, 0};
    struct node_entry *entry = find_node_again(store, *bookmark);

    for (uint64_t slots = mix->occupied; slots;) {
        const struct mix_slot *slot = &mix->slots[take_slot(&slots)];

        /* A shape that is merely expected strands nothing. */
        if (slot->seen > 0) {
            items[shapes.count++] = (struct weighted_shape){slot->shape, (double)slot->seen};
        }
    }
    for (; entry && batch->node_count < NODES_PER_TURN; entry = store_next_node(entry->hh.next)) {
        copy_node(batch, &entry->node, &shapes, store);
    }
    node_release(bookmark->object);
    *bookmark = entry ? (struct node_bookmark){node_retain(entry->node.object), entry->node.serial}
                      : (struct node_bookmark){0};
}

bool tour_nodes(struct cache *cache, node_visitor *visit, void *context)
{
    struct toured_node nodes[NODES_PER_TURN];
    struct batch batch = {.nodes = nodes};
    struct node_bookmark bookmark = {0};
    bool succeeded = true;

    do {
        struct store *store = take_turn(cache);
        const struct config *config = config_retain(store->config);

        copy_nodes(&batch, store, &bookmark);
        cache_unlock(cache);

        succeeded = !batch.arena.exhausted;
        for (size_t i = 0; succeeded && i < batch.node_count; i++) {
            succeeded = visit(context, &nodes[i]);
        }
        empty_batch(&batch);
        config_release(config);
    } while (succeeded && bookmark.object);

    node_release(bookmark.object);
    arena_free(&batch.arena);
    return succeeded;
}

static void drop_bookmarks(struct pod_bookmarks *bookmarks)
{
    while (bookmarks->count > 0) {
        pod_release(bookmarks->pods[--bookmarks->count]);
    }
}

/* If every marked pod went in the instant between two turns, the tour ends early. */
static struct pod_entry *find_pod_again(const struct store *store,
                                        const struct pod_bookmarks *bookmarks)
{
    struct pod_entry *entry = bookmarks->count == 0 ? store->pods : NULL;

    for (size_t i = 0; !entry && i < bookmarks->count; i++) {
        entry = store_find_pod(store, bookmarks->pods[i]->uid);
    }
    return entry;
}

static bool is_waiting(const struct pod_entry *entry)
{
    return entry->info.state != BINDING_BOUND && entry->watched &&
           entry->info.request->gpu_count > 0;
}

static void copy_waiting_pods(struct batch *batch, const struct store *store,
                              struct pod_bookmarks *bookmarks)
{
    const struct pod_entry *entry = find_pod_again(store, bookmarks);

    for (size_t seen = 0; entry && seen < PODS_PER_TURN; seen++, entry = entry->hh.next) {
        if (is_waiting(entry)) {
            copy_pod(batch, entry);
        }
    }
    drop_bookmarks(bookmarks);
    for (; entry && bookmarks->count < POD_BOOKMARKS; entry = entry->hh.next) {
        bookmarks->pods[bookmarks->count++] = pod_retain(entry->pod);
    }
}

bool tour_waiting_pods(struct cache *cache, pod_visitor *visit, void *context)
{
    struct batch batch = {0};
    struct pod_bookmarks bookmarks = {0};
    bool succeeded = true;

    do {
        copy_waiting_pods(&batch, take_turn(cache), &bookmarks);
        cache_unlock(cache);

        succeeded = !batch.arena.exhausted;
        for (const struct pod_copy *copy = batch.pods; succeeded && copy; copy = copy->next) {
            succeeded = visit(context, copy->pod, &copy->request);
        }
        empty_batch(&batch);
    } while (succeeded && bookmarks.count > 0);

    drop_bookmarks(&bookmarks);
    arena_free(&batch.arena);
    return succeeded;
}
