#include "watch.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"

enum {
    STEP_MS = 250,
};

void watch_begin(struct watch *watch, int64_t seconds, int64_t timeout_ms)
{
    struct buffer path = {0};

    feed_put_path(watch->feed, &path);
    buffer_printf(&path, "watch=1&allowWatchBookmarks=true&timeoutSeconds=%" PRId64, seconds);
    buffer_puts(&path, "&resourceVersion=");
    kube_url_escape(&path, watch->feed->version.text);

    const struct kube_request request = {.path = path.data, .timeout_ms = timeout_ms};
    transport_begin(watch->feed->transport, &request, &watch->unread);
    buffer_free(&path);
}

static void advance(struct feed *feed, const cJSON *object)
{
    const cJSON *metadata = json_object(object, "metadata");

    resource_version_set(&feed->version, json_string(metadata, "resourceVersion"));
}

/* A list would leave the object out, so the sink must not keep an earlier state of it. */
static void drop_unreadable(struct feed *feed, struct span line)
{
    const cJSON *identity = feed_salvage(feed, line);

    if (!identity) {
        feed->lost_event = true;
        return;
    }
    advance(feed, identity);
    feed->sink.remove(feed->sink.context, identity);
}

static bool deliver_event(struct watch *watch, const cJSON *event)
{
    struct feed *feed = watch->feed;
    const cJSON *object = json_object(event, "object");
    bool is_put =
        json_string_is(event, "type", "ADDED") || json_string_is(event, "type", "MODIFIED");
    bool is_removal = json_string_is(event, "type", "DELETED");

    if (json_string_is(event, "type", "ERROR")) {
        failure_from_event(&watch->failure, object);
        return false;
    }
    if (!object || !(is_put || is_removal || json_string_is(event, "type", "BOOKMARK"))) {
        feed_skip(feed, span_of(""), "not a watch event");
        feed->lost_event = true;
        return true;
    }
    if (is_put) {
        feed->sink.put(feed->sink.context, object);
    } else if (is_removal) {
        feed->sink.remove(feed->sink.context, object);
    }
    advance(feed, object);
    feed->events += is_put || is_removal;
    feed->contact_ms = clock_monotonic_ms();
    return true;
}

static bool deliver_line(struct watch *watch, struct span line)
{
    const struct json_unread *in_object = feed_unread(watch->feed, line);
    const struct json_unread in_event[] = {{"object", in_object}, {0}};

    if (line.length == 0 || span_equals(line, "\r")) {
        return true;
    }
    const cJSON *event = feed_parse(watch->feed, line, in_object ? in_event : NULL);
    if (!event) {
        drop_unreadable(watch->feed, line);
    }
    return !event || deliver_event(watch, event);
}

bool watch_deliver(struct watch *watch)
{
    const char *first = buffer_text(&watch->unread);
    const char *end = first + watch->unread.length;
    const char *line = first;
    const char *from = first + watch->searched;

    while (!watch->failed && line < end) {
        const char *newline = memchr(from, '\n', (size_t)(end - from));
        struct span text = {line, (size_t)((newline ? newline : end) - line)};

        if (!newline && !watch->discarding && text.length <= watch->feed->collection.object_limit) {
            break;
        }
        watch->failed = !watch->discarding && !deliver_line(watch, text);
        watch->discarding = !newline;
        line = from = newline ? newline + 1 : end;
    }
    watch->searched = (size_t)(end - line);
    buffer_consume(&watch->unread, (size_t)(line - first));
    return !watch->failed;
}

bool watch_step(struct watch *watch)
{
    struct transport *transport = watch->feed->transport;

    if (watch->failed) {
        return false;
    }
    bool running = transport_step(transport, STEP_MS);
    return (!transport_accepted(transport) || watch_deliver(watch)) && running;
}

bool watch_end(struct watch *watch, struct failure *failure)
{
    struct transport *transport = watch->feed->transport;
    bool orderly = !watch->failed && transport_finish(transport, &watch->failure);

    if (!orderly) {
        *failure = watch->failure;
    }
    transport_abandon(transport);
    buffer_free(&watch->unread); /* with any unfinished line, which the next watch repeats */
    return orderly;
}
