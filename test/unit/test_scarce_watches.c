/* Each allocation of a watch, a list and a reload fails in turn, once and for good. That the
 * informer lists again after FAILURE_MEMORY or a lost event is in test_informer.c. */
#include <stdio.h>

#include "../../extender/cli/reload.h"
#include "../../extender/cluster/cache_state.h"
#include "../../extender/kube/watch.h"
#include "scarce_cluster.h"
#include "scarcity.h"
#include "scratch.h"
#include "scripted_api.h"
#include "suite.h"

#define GROWN_NODE SHARED_NODE("sliced", "time-slicing", 8)
#define PICKY POD_JSON("picky", "'slicewise/max-sharers':'2'", ON("crowded"), ONE_GPU)
#define BOUND POD_JSON("waiting", "", ON("sliced"), ONE_GPU)
#define EARLY POD_JSON("early", "", ON("joining") "'nodeSelector':{'a':'b'},", ONE_GPU)
#define SMALL POD_JSON("small", "", ON("other"), "'cpu':'3'")
#define UNREADABLE "{'metadata':{'name':'web','uid':'web'},'spec':nonsense}"

/* The events and the list lead to the same cluster. */
static const struct change {
    enum cache_feed feed;
    const char *events[5];
    const char *pages[2];
} changes[] = {
    {FEED_NODES,
     {EVENT("MODIFIED", GROWN_NODE), EVENT("ADDED", WHOLE_NODE("joining")),
      EVENT("DELETED", WHOLE_NODE("whole"))},
     {PAGE("9", "more", GROWN_NODE "," MIG_NODE),
      PAGE("9", "", SLICED_NODE("crowded") "," WHOLE_NODE("joining"))}},
    {FEED_PODS,
     {EVENT("MODIFIED", PICKY), EVENT("MODIFIED", BOUND), EVENT("ADDED", EARLY),
      EVENT("ADDED", SMALL), EVENT("MODIFIED", UNREADABLE)},
     {PAGE("9", "more", PICKY "," BOUND), PAGE("9", "", EARLY "," SMALL "," UNREADABLE)}},
    {FEED_PLUGIN_CONFIG,
     {EVENT("MODIFIED", PLUGIN_CONFIG_MAP(4))},
     {PAGE("9", "more", ""), PAGE("9", "", PLUGIN_CONFIG_MAP(4))}},
};

static struct kube_client *serve_list(const struct change *change)
{
    static struct exchange script[] = {{.whenever = "continue=more"}, {.whenever = "GET"}};

    script[0].body = scratch_format("%s", requoted(change->pages[1]));
    script[1].body = scratch_format("%s", requoted(change->pages[0]));
    return scripted_api_start(script, LENGTH(script));
}

/* Each returns whether the informer would take the cache to be up to date. */
typedef bool update(struct feed *feed, const struct change *change, struct scarcity scarcity);

static bool by_list(struct feed *feed, const struct change *change, struct scarcity scarcity)
{
    struct failure failure;

    (void)change;
    scarcity_begin(scarcity);
    return feed_list(feed, false, &failure);
}

static bool by_watch(struct feed *feed, const struct change *change, struct scarcity scarcity)
{
    struct watch watch = {.feed = feed};

    for (int i = 0; i < LENGTH(change->events) && change->events[i]; i++) {
        buffer_puts(&watch.unread, requoted(change->events[i]));
    }
    scarcity_begin(scarcity);
    watch_deliver(&watch);
    buffer_free(&watch.unread);
    return !feed->lost_event && !(watch.failed && watch.failure.kind == FAILURE_MEMORY);
}

static const struct way {
    update *run;
    bool has_listed;
} ways[] = {{by_list, false}, {by_list, true}, {by_watch, true}};

/* Returns the books, after the list that the informer would make if the update fails. */
static char *update_cluster(struct kube_client *client, const struct change *change,
                            const struct way *way, struct scarcity scarcity, bool *lacked_memory)
{
    const struct kube_collection collection = {"objects", .path = "/objects"};
    struct cache *cache = scarce_cluster();
    struct kube_sink sink = intake_sink(&cache->intakes[change->feed]);
    struct feed feed = {0};

    cache->intakes[change->feed].has_listed = way->has_listed;
    ck_assert(feed_open(&feed, client, &collection, &sink, CANCEL_NEVER));
    bool is_current = way->run(&feed, change, scarcity);
    *lacked_memory = scarcity_end();
    if (!is_current) {
        ck_assert(*lacked_memory);
        free(audit(cache));
        ck_assert(by_list(&feed, change, (struct scarcity){0}));
    }
    char *books = audit(cache);
    feed_close(&feed);
    cache_free(cache);
    return books;
}

TEST_LOOP(an_update_short_of_memory_is_whole_or_made_good, 2 * LENGTH(ways) * LENGTH(changes))
{
    const struct way *way = &ways[_i / 2 % LENGTH(ways)];
    const struct change *change = &changes[_i / 2 / LENGTH(ways)];
    struct kube_client *client = serve_list(change);
    struct scarcity scarcity = {.is_lasting = _i % 2};
    bool lacked_memory = false;
    char *good_books = update_cluster(client, change, &ways[0], scarcity, &lacked_memory);

    do {
        scarcity.nth++;
        char *books = update_cluster(client, change, way, scarcity, &lacked_memory);
        ck_assert_msg(same_text(books, good_books), "allocation %ld:\n%sin place of\n%s",
                      scarcity.nth, books, good_books);
        free(books);
    } while (lacked_memory);
    ck_assert_int_gt(scarcity.nth, 1);
    free(good_books);
    scripted_api_stop();
}

/* Returns the books after a look at the changed file, and one more with memory to spare. */
static char *reload_cluster(const char *path, struct scarcity scarcity, bool *lacked_memory)
{
    struct cache *cache = scarce_cluster();
    struct metrics *metrics = metrics_new();
    struct reloader reloader = {.path = path};

    scarcity_begin(scarcity);
    reloader_check(&reloader, cache, metrics, false);
    *lacked_memory = scarcity_end();
    free(audit(cache));
    reloader_check(&reloader, cache, metrics, false);

    char *books = audit(cache);
    reloader_stop(&reloader);
    metrics_free(metrics);
    cache_free(cache);
    return books;
}

TEST_LOOP(a_reload_short_of_memory_is_tried_again, 2)
{
    const char *path =
        scratch_write("config", SCARCE_CONFIG
                      "podRules: [{match: {namespaces: [lab]}, defaults: {accept: mps}}]\n"
                      "nodeRules: [{resource: nvidia.com/gpu, mode: mps, replicas: 2}]");
    struct scarcity scarcity = {.is_lasting = _i};
    bool lacked_memory = false;
    char *good_books = reload_cluster(path, scarcity, &lacked_memory);

    ck_assert_contains(good_books, "sliced nvidia.com/gpu: mps");
    /* Only the stream moves, so that the sanitizers can still report. */
    stderr = fopen(scratch_path("log"), "we");
    do {
        scarcity.nth++;
        char *books = reload_cluster(path, scarcity, &lacked_memory);
        ck_assert_msg(same_text(books, good_books), "allocation %ld:\n%s", scarcity.nth, books);
        free(books);
    } while (lacked_memory);
    ck_assert_int_gt(scarcity.nth, 1);
    free(good_books);
}
