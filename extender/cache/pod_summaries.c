#include "pod_summaries.h"

#include "base/hash.h"
#include "base/intern.h"
#include "decode/decode.h"
#include "store_nodes.h"

enum {
    FIRST_BUCKETS = 64,
    PODS_PER_BUCKET = 2,
};

/* Counted, and held by its node. uthash's handle would be larger than all the rest. */
struct pod_summary {
    struct pod_info info; /* first, so that it is counted too */
    struct pod_summary *next;
    struct node_entry *home;
    uint64_t uid_hash; /* the API server picks UIDs at random, so this stands for one */
    uint16_t listing;  /* the low bits tell one list from the one before */
    char name[];
};

bool needs_only_summary(const struct store *store, const struct pod *pod)
{
    return store->keeps_summaries && pod->node_name && !pod_asks_for_devices(pod) &&
           !pod->traits->has_release_note;
}

/* Field by field, so that the padding stays zero. No setting bears on such a pod. */
static void fill_in(struct pod_request *request, const struct pod *pod)
{
    memset(request, 0, sizeof *request);
    request->cpu_milli = pod->cpu_milli;
    request->memory_bytes = pod->memory_bytes;
    request->ephemeral_bytes = pod->ephemeral_bytes;
    request->workload = pod->traits->workload.id;
    request->traits = pod->traits;
    request->priority = pod->priority;
    request->is_daemon = pod_is_daemon(pod);
}

static void destroy(void *object)
{
    const struct pod_info *info = object;

    traits_release(info->request->traits);
    intern_release(info->request);
}

static struct pod_summary **bucket_of(const struct pod_summaries *summaries, uint64_t uid_hash)
{
    return &summaries->buckets[uid_hash & (summaries->bucket_count - 1)];
}

static void link_in(struct pod_summaries *summaries, struct pod_summary *summary)
{
    struct pod_summary **bucket = bucket_of(summaries, summary->uid_hash);

    summary->next = *bucket;
    *bucket = summary;
}

static void make_room(struct pod_summaries *summaries)
{
    const struct pod_summaries before = *summaries;

    if (before.count < before.bucket_count * PODS_PER_BUCKET) {
        return;
    }
    summaries->bucket_count = before.bucket_count ? 2 * before.bucket_count : FIRST_BUCKETS;
    summaries->buckets = NEW(struct pod_summary *, summaries->bucket_count);
    for (size_t i = 0; i < before.bucket_count; i++) {
        for (struct pod_summary *summary = before.buckets[i], *next = NULL; summary;
             summary = next) {
            next = summary->next;
            link_in(summaries, summary);
        }
    }
    free((void *)before.buckets);
}

/* The link that points to the pod; NULL if there is none. */
static struct pod_summary **find(const struct store *store, const char *uid)
{
    if (store->summaries.count == 0) {
        return NULL;
    }
    uint64_t uid_hash = hash_text(uid);
    struct pod_summary **link = bucket_of(&store->summaries, uid_hash);

    while (*link && (*link)->uid_hash != uid_hash) {
        link = &(*link)->next;
    }
    return *link ? link : NULL;
}

static struct pod_summary *find_unchanged(const struct store *store, const struct pod *pod)
{
    struct pod_summary **link = find(store, pod->uid);
    const struct pod_request *kept = link ? (*link)->info.request : NULL;

    return kept && (*link)->home->name == pod->node_name && kept->traits == pod->traits &&
                   kept->cpu_milli == pod->cpu_milli && kept->memory_bytes == pod->memory_bytes
               ? *link
               : NULL;
}

static void remove_at(struct store *store, struct pod_summary **link)
{
    struct pod_summary *summary = *link;

    *link = summary->next;
    store->summaries.count--;
    store_remove_from_node(store, summary->home, &summary->info);
}

void summary_remove(struct store *store, const char *uid)
{
    struct pod_summary **link = find(store, uid);

    if (link) {
        remove_at(store, link);
    }
}

const char *summary_node_name(const struct store *store, const char *uid)
{
    struct pod_summary **link = find(store, uid);

    return link ? (*link)->home->name : NULL;
}

void summary_put(struct store *store, const struct pod *pod)
{
    if (find_unchanged(store, pod)) {
        return;
    }
    size_t name_size = strlen(pod->name) + 1;
    struct pod_summary *summary = counted_new(sizeof *summary + name_size, destroy);
    struct pod_request request;

    summary_remove(store, pod->uid);
    fill_in(&request, pod);
    traits_retain(pod->traits);
    summary->info = (struct pod_info){
        .request = intern_bytes(&request, sizeof request),
        .name = memcpy(summary->name, pod->name, name_size),
        .state = BINDING_BOUND,
    };
    summary->uid_hash = hash_text(pod->uid);
    summary->home = store_ensure_node_entry(store, pod->node_name);
    make_room(&store->summaries);
    link_in(&store->summaries, summary);
    store->summaries.count++;
    store_add_to_node(store, summary->home, &summary->info);
    counted_release(summary);
}

bool summary_confirm(struct store *store, const struct pod *pod, uint32_t listing)
{
    struct pod_summary *summary = find_unchanged(store, pod);

    if (summary) {
        summary->listing = (uint16_t)listing;
    }
    return summary != NULL;
}

void summaries_remove_unlisted(struct store *store, uint32_t listing)
{
    for (size_t i = 0; i < store->summaries.bucket_count; i++) {
        for (struct pod_summary **link = &store->summaries.buckets[i]; *link;) {
            if ((*link)->listing == (uint16_t)listing) {
                link = &(*link)->next;
            } else {
                remove_at(store, link);
            }
        }
    }
}
