#include "feed.h"

#include <string.h>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/log.h"

enum {
    /* etcd stores up to 1.5 MiB, which can be several times that as JSON. */
    DEFAULT_OBJECT_LIMIT_BYTES = 16 * 1024 * 1024,

    /* An object's identity comes before its labels and annotations. */
    IDENTITY_BYTES = 2048,
};

void feed_open(struct feed *feed, struct kube_client *client,
               const struct kube_collection *collection, const struct kube_sink *sink,
               struct cancel cancel)
{
    feed->collection = *collection;
    if (collection->object_limit == 0) {
        feed->collection.object_limit = DEFAULT_OBJECT_LIMIT_BYTES;
    }
    feed->sink = *sink;
    feed->cancel = cancel;
    feed->transport = transport_open(client, cancel);
}

void feed_close(struct feed *feed)
{
    transport_close(feed->transport);
    arena_free(&feed->arena);
}

void feed_put_path(const struct feed *feed, struct buffer *path)
{
    const struct kube_collection *collection = &feed->collection;

    buffer_puts(path, collection->path);
    if (collection->versions) {
        buffer_printf(path, "/%s/%s", collection->versions[feed->api_version], collection->name);
    }
    buffer_putc(path, '?');
    if (feed->collection.field_selector) {
        buffer_puts(path, "fieldSelector=");
        kube_url_escape(path, feed->collection.field_selector);
        buffer_putc(path, '&');
    }
}

bool resource_version_set(struct resource_version *version, const char *text)
{
    if (!text || !*text || strlen(text) >= sizeof version->text) {
        return false;
    }
    memcpy(version->text, text, strlen(text) + 1);
    return true;
}

static void put_identity(struct buffer *output, struct json_cursor metadata)
{
    static const char *const keys[] = {"name", "namespace", "uid", "resourceVersion"};
    struct json_writer json = {.output = output};
    struct span key;
    struct span value;

    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    while (json_next_member(&metadata, &key, &value)) {
        for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
            if (span_equals(key, keys[i])) {
                json_put_encoded(&json, keys[i], value);
            }
        }
    }
    json_end_object(&json);
    json_end_object(&json);
}

const cJSON *feed_salvage(struct feed *feed, struct span text)
{
    const char mark[] = "\"metadata\":";
    size_t length = text.length < IDENTITY_BYTES ? text.length : IDENTITY_BYTES;
    const char *found = memmem(text.start, length, mark, strlen(mark));
    struct buffer json = {0};
    struct error ignored;

    if (!found) {
        return NULL;
    }
    found += strlen(mark);
    put_identity(&json, json_members((struct span){found, (size_t)(text.start + length - found)}));
    const cJSON *object = json_parse(&feed->arena, buffer_span(&json), &ignored);
    buffer_free(&json);
    return json_string(json_object(object, "metadata"), "name") ? object : NULL;
}

/* One bad object that changes often must not flood the log: warnings thin out by halves. */
void feed_skip(struct feed *feed, struct span text, const char *cause)
{
    uint64_t count = ++feed->skipped;
    bool is_power_of_two = (count & (count - 1)) == 0;
    const cJSON *metadata = json_object(feed_salvage(feed, text), "metadata");

    LOG(is_power_of_two ? LOG_WARN : LOG_DEBUG, "skipped an object",
        LOG_TEXT("resource", feed->collection.name),
        LOG_TEXT("namespace", json_string(metadata, "namespace")),
        LOG_TEXT("name", json_string(metadata, "name")), LOG_TEXT("cause", cause),
        LOG_NUMBER("skipped", count));
}

const struct json_unread *feed_unread(const struct feed *feed, struct span text)
{
    const struct kube_collection *collection = &feed->collection;
    const char *marker = collection->marker;
    bool is_marked =
        marker && text.length > 0 && memmem(text.start, text.length, marker, strlen(marker));

    return is_marked ? collection->unread_if_marked : collection->unread;
}

const cJSON *feed_parse(struct feed *feed, struct span text, const struct json_unread *unread)
{
    struct error cause;

    arena_reset(&feed->arena);
    if (text.length > feed->collection.object_limit) {
        error_set(&cause, "larger than the limit of %zu bytes", feed->collection.object_limit);
        feed_skip(feed, text, cause.text);
        return NULL;
    }
    const cJSON *value = json_parse_pruned(&feed->arena, text, unread, &cause);
    if (!cJSON_IsObject(value)) {
        feed_skip(feed, text, value ? "not a JSON object" : cause.text);
        return NULL;
    }
    return value;
}
