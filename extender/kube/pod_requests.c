#include "kube/pod_requests.h"

#include "base/http_status.h"
#include "base/json_writer.h"
#include "decode/decode.h"

enum {
    TIMEOUT_MS = 3000,
    REPLY_LIMIT_BYTES = 16 * 1024 * 1024,
};

static void put_map(struct json_writer *json, const char *key, const struct label *items,
                    size_t count)
{
    json_begin_object(json, key);
    for (size_t i = 0; i < count && items[i].key; i++) {
        json_put_string(json, items[i].key, items[i].value);
    }
    json_end_object(json);
}

/* The UID makes the patch fail on another pod of the same name. */
static void put_patch(struct buffer *body, const struct pod *pod, const struct pod_patch *patch)
{
    struct json_writer json = {.output = body};

    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_put_string(&json, "uid", pod->uid);
    json_put_optional(&json, "resourceVersion", patch->version);
    put_map(&json, "annotations", patch->annotations, 2);
    if (patch->label.key) {
        put_map(&json, "labels", &patch->label, 1);
    }
    json_end_object(&json);
    if (patch->nominated_node) {
        json_begin_object(&json, "status");
        json_put_string(&json, "nominatedNodeName", patch->nominated_node);
        json_end_object(&json);
    }
    json_end_object(&json);
}

static void put_pods_path(struct buffer *path, const struct pod *pod)
{
    buffer_puts(path, "/api/v1/namespaces/");
    kube_url_escape(path, pod->namespace_name);
    buffer_puts(path, "/pods");
}

void kube_put_pod_path(struct buffer *path, const struct pod *pod)
{
    put_pods_path(path, pod);
    buffer_putc(path, '/');
    kube_url_escape(path, pod->name);
}

int kube_patch_pod(struct kube_client *client, const struct pod *pod, const struct pod_patch *patch,
                   struct error *error)
{
    struct buffer path = {0};
    struct buffer body = {0};
    struct buffer reply = {.limit = REPLY_LIMIT_BYTES};

    kube_put_pod_path(&path, pod);
    buffer_puts(&path, "/status?fieldManager=slicewise");
    put_patch(&body, pod, patch);

    const struct kube_request request = {"PATCH", path.data, "application/merge-patch+json",
                                         body.data, .timeout_ms = TIMEOUT_MS};
    int status = kube_send(client, &request, &reply, error);

    buffer_free(&path);
    buffer_free(&body);
    buffer_free(&reply);
    return status;
}

bool kube_means_pod_is_gone(int status)
{
    return status == HTTP_NOT_FOUND || status == HTTP_CONFLICT || status == HTTP_UNPROCESSABLE;
}

bool kube_means_try_again(int status)
{
    return status / 100 != 2 &&
           (status / 100 != 4 || status == HTTP_UNAUTHORIZED || status == HTTP_TOO_MANY_REQUESTS);
}

static enum pod_existence find_in_list(struct span text, const struct pod *pod)
{
    struct arena arena = {0};
    struct error error;
    const cJSON *items = json_array(json_parse(&arena, text, &error), "items");
    const cJSON *item = NULL;
    enum pod_existence existence = items ? POD_ABSENT : POD_UNKNOWN;

    cJSON_ArrayForEach(item, items) {
        if (json_string_is(json_object(item, "metadata"), "uid", pod->uid) &&
            !status_is_finished(json_object(item, "status"))) {
            existence = POD_PRESENT;
        }
    }
    arena_free(&arena);
    return existence;
}

enum pod_existence kube_look_up_pod(struct kube_client *client, const struct pod *pod)
{
    struct buffer path = {0};
    struct buffer reply = {.limit = REPLY_LIMIT_BYTES};
    struct error error;

    /* The API server has no one answer for a name that no object can have. */
    if (!is_object_name(pod->namespace_name) || !is_object_name(pod->name)) {
        return POD_ABSENT;
    }
    put_pods_path(&path, pod);
    buffer_puts(&path, "?fieldSelector=metadata.name%3D");
    kube_url_escape(&path, pod->name);

    const struct kube_request request = {.path = path.data, .timeout_ms = TIMEOUT_MS};
    int status = kube_send(client, &request, &reply, &error);
    enum pod_existence existence =
        status == HTTP_OK ? find_in_list(buffer_span(&reply), pod) : POD_UNKNOWN;

    buffer_free(&path);
    buffer_free(&reply);
    return existence;
}
