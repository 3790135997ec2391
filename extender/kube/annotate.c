#include "kube/annotate.h"

#include "base/http_status.h"

enum {
    PATCH_TIMEOUT_MS = 3000,
    REPLY_LIMIT_BYTES = 16 * 1024 * 1024,
};

/* The UID makes the patch fail on another pod of the same name. */
static void put_patch(struct buffer *body, const struct pod *pod, const char *key,
                      const char *value)
{
    buffer_puts(body, "{\"metadata\":{\"uid\":");
    buffer_put_json(body, pod->uid);
    buffer_printf(body, ",\"annotations\":{\"%s\":\"%s\"}}}", key, value);
}

int kube_annotate_pod(struct kube_client *client, const struct pod *pod, const char *key,
                      const char *value, struct error *error)
{
    struct buffer path = {0};
    struct buffer body = {0};
    struct buffer reply = {.limit = REPLY_LIMIT_BYTES};
    int status = 0;

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, pod->namespace_name);
    buffer_puts(&path, "/pods/");
    kube_url_escape(&path, pod->name);
    buffer_puts(&path, "/status?fieldManager=slicewise");
    put_patch(&body, pod, key, value);
    if (path.failed || body.failed) {
        error_set(error, "out of memory");
    } else {
        const struct kube_request request = {"PATCH", path.data, "application/merge-patch+json",
                                             body.data, PATCH_TIMEOUT_MS};
        status = kube_send(client, &request, &reply, error);
    }
    buffer_free(&path);
    buffer_free(&body);
    buffer_free(&reply);
    return status;
}

bool kube_means_pod_is_gone(int status)
{
    return status == HTTP_NOT_FOUND || status == HTTP_CONFLICT || status == HTTP_UNPROCESSABLE;
}
