/* Paged, consistent lists. The server prepares the next page while the sink takes this one. */
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "feed.h"

enum {
    PAGE_ITEMS = 500,
    PAGE_LIMIT_BYTES = 64 * 1024 * 1024, /* past it, we ask for fewer items */

    /* A continue token lasts until etcd's next compaction. Larger pages get through sooner. */
    MOST_RESTARTS = 2,
    RESTART_GROWTH = 4,

    ITEMS_PER_STEP = 16, /* how often the next page's download is attended to */
};

struct lister {
    struct feed *feed;
    struct failure *failure;
    bool patient;
    int page_items;
    int64_t timeout_ms;

    struct buffer page;
    struct buffer next_page;         /* being downloaded */
    struct buffer token;             /* asks for next_page; empty for the first */
    struct resource_version version; /* of `page` */
};

static struct lister new_lister(struct feed *feed, int page_items, struct failure *failure)
{
    size_t limit = PAGE_LIMIT_BYTES + feed->collection.object_limit;

    return (struct lister){
        .feed = feed,
        .failure = failure,
        .page_items = page_items,
        .timeout_ms = REQUEST_TIMEOUT_MS,
        .page = {.limit = limit},
        .next_page = {.limit = limit},
    };
}

static void free_lister(struct lister *lister)
{
    transport_abandon(lister->feed->transport);
    buffer_free(&lister->page);
    buffer_free(&lister->next_page);
    buffer_free(&lister->token);
}

static bool malformed(struct lister *lister, const char *cause)
{
    return fail(lister->failure, FAILURE_MALFORMED, 0, "the reply is not a list: %s", cause);
}

static void request_page(struct lister *lister)
{
    struct buffer path = {0};

    feed_put_path(lister->feed, &path);
    buffer_printf(&path, "limit=%d", lister->page_items);
    if (lister->token.length > 0) {
        buffer_puts(&path, "&continue=");
        kube_url_escape(&path, lister->token.data);
    }
    const struct kube_request request = {.path = path.data, .timeout_ms = lister->timeout_ms};
    transport_begin(lister->feed->transport, &request, &lister->next_page);
    buffer_free(&path);
}

/* Prepares to ask for a failed page again, if that can help. */
static bool prepare_retry(struct lister *lister, int retries)
{
    const struct failure *failure = lister->failure;
    bool may_wait = lister->patient || lister->token.length > 0;

    if (failure->kind == FAILURE_TOO_LARGE && lister->page_items > 1) {
        lister->page_items = (lister->page_items + 3) / 4;
        return true;
    }
    return transport_should_retry(failure, retries) && (may_wait || !failure->retry_after_ms) &&
           cancel_sleep(lister->feed->cancel, failure->retry_after_ms);
}

static bool read_metadata(struct lister *lister)
{
    struct arena *arena = &lister->feed->arena;
    struct error cause;
    struct span text;

    if (!json_find_member(buffer_span(&lister->page), "metadata", &text)) {
        return malformed(lister, "it has no metadata");
    }
    arena_reset(arena);
    const cJSON *metadata = json_parse(arena, text, &cause);
    const char *token = json_string(metadata, "continue");
    if (!resource_version_set(&lister->version, json_string(metadata, "resourceVersion"))) {
        return malformed(lister, metadata ? "it has no resourceVersion" : cause.text);
    }
    if (token && *token && span_equals(buffer_span(&lister->token), token)) {
        return malformed(lister, "it repeats the last page's continue token");
    }
    buffer_clear(&lister->token);
    buffer_puts(&lister->token, token ? token : "");
    return true;
}

/* Waits for the page that was requested, and makes it the current one. */
static bool receive_page(struct lister *lister)
{
    for (int retries = 0; !transport_finish(lister->feed->transport, lister->failure); retries++) {
        if (!prepare_retry(lister, retries)) {
            return false;
        }
        request_page(lister);
        lister->feed->failures++;
    }
    struct buffer spare = lister->page;
    lister->page = lister->next_page;
    lister->next_page = spare;
    return read_metadata(lister);
}

static bool deliver_items(struct lister *lister, struct span array)
{
    struct feed *feed = lister->feed;
    struct json_cursor items = json_elements(array);
    struct span text;

    for (size_t count = 0; json_next_element(&items, &text); count++) {
        if (count % ITEMS_PER_STEP == 0) {
            transport_step(feed->transport, 0);
        }
        const cJSON *object = feed_parse(feed, text, feed_unread(feed, text));
        if (object) {
            feed->sink.list_item(feed->sink.context, object);
        }
    }
    return !items.failed || malformed(lister, "its items are not a JSON array");
}

static bool deliver_page(struct lister *lister)
{
    struct span items;

    if (!json_find_member(buffer_span(&lister->page), "items", &items)) {
        return malformed(lister, "its items are missing or cut short");
    }
    return span_equals(items, "null") || deliver_items(lister, items);
}

static bool deliver_pages(struct lister *lister)
{
    bool more = true;

    request_page(lister);
    while (more) {
        if (!receive_page(lister)) {
            return false;
        }
        more = lister->token.length > 0;
        if (more) {
            request_page(lister);
        }
        if (!deliver_page(lister)) {
            return false;
        }
    }
    return true;
}

static bool list_once(struct feed *feed, bool patient, int page_items, struct failure *failure)
{
    struct lister lister = new_lister(feed, page_items, failure);

    lister.patient = patient;
    if (feed->sink.list_begin) {
        feed->sink.list_begin(feed->sink.context);
    }
    bool complete = deliver_pages(&lister);
    free_lister(&lister);
    if (feed->sink.list_end) {
        feed->sink.list_end(feed->sink.context, complete);
    }
    if (complete) {
        feed->version = lister.version;
        feed->lost_event = false;
        feed->contact_ms = clock_monotonic_ms();
    }
    return complete;
}

static bool list_version(struct feed *feed, bool patient, struct failure *failure)
{
    int page_items = PAGE_ITEMS;

    for (int restarts = 0; !list_once(feed, patient, page_items, failure); restarts++) {
        if (failure->kind != FAILURE_STALE || restarts == MOST_RESTARTS) {
            return false;
        }
        LOG(LOG_DEBUG, "the list expired; starting it again",
            LOG_TEXT("resource", feed->collection.name));
        feed->failures++;
        page_items *= RESTART_GROWTH;
    }
    return true;
}

bool feed_list(struct feed *feed, bool patient, struct failure *failure)
{
    const char *const *versions = feed->collection.versions;

    for (feed->api_version = 0; !list_version(feed, patient, failure); feed->api_version++) {
        if (!versions || !versions[feed->api_version + 1] ||
            !failure_is_http(failure, HTTP_NOT_FOUND)) {
            return false;
        }
    }
    return true;
}

/* Versions from etcd are decimal numbers without leading zeros. Others cannot be compared. */
static bool is_older(const char *version, const char *other)
{
    size_t length = strspn(version, "0123456789");
    size_t other_length = strspn(other, "0123456789");

    if (version[length] != '\0' || other[other_length] != '\0') {
        return false;
    }
    return length != other_length ? length < other_length : strcmp(version, other) < 0;
}

bool feed_check_version(struct feed *feed, int64_t timeout_ms, struct failure *failure)
{
    struct lister lister = new_lister(feed, 1, failure);

    lister.timeout_ms = timeout_ms;
    request_page(&lister);
    bool answered = receive_page(&lister);
    free_lister(&lister);
    if (answered && is_older(lister.version.text, feed->version.text)) {
        return fail(failure, FAILURE_STALE, 0,
                    "the cluster went back from resource version %s to %s: was etcd restored?",
                    feed->version.text, lister.version.text);
    }
    return answered;
}

int kube_list(struct kube_client *client, const struct kube_collection *collection,
              const struct kube_sink *sink, struct error *error)
{
    struct feed feed = {0};
    struct failure failure;

    feed_open(&feed, client, collection, sink, CANCEL_NEVER);
    bool listed = feed_list(&feed, true, &failure);
    feed_close(&feed);
    if (!listed) {
        error_set(error, "cannot list %s: %s", collection->name, failure.error.text);
    }
    return listed ? HTTP_OK : failure_status(&failure);
}
