/* What the rebalancer asks of the API server, but for its lease. */
#include <time.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "decode/hold.h"
#include "rebalancer.h"

enum {
    /* Below the Retry-After of a spent budget, so that a refused eviction is not sent again. */
    TIMEOUT_MS = 5000,
    REPLY_LIMIT_BYTES = 16 * 1024 * 1024,
};

int send_request(struct rebalancer *rebalancer, struct kube_request request, struct arena *arena,
                 const cJSON **reply)
{
    struct buffer body = {.limit = REPLY_LIMIT_BYTES};
    struct error error;

    request.timeout_ms = TIMEOUT_MS;
    if (request.body && !request.content_type) {
        request.content_type = "application/json";
    }
    int status = kube_send(rebalancer->wiring.client, &request, &body, &error);

    if (status / 100 != 2) {
        rebalancer->outcome = REBALANCE_FAILED;
        error_set(&rebalancer->error, "%s %s: %s", request.method ? request.method : "GET",
                  request.path, error.text);
    } else if (reply) {
        *reply = json_parse(arena, buffer_span(&body), &error);
    }
    buffer_free(&body);
    return status;
}

/* Frees both buffers. */
static int send_body(struct rebalancer *rebalancer, const char *method, struct buffer *path,
                     struct buffer *body)
{
    const char *type = same_text(method, "PATCH") ? "application/merge-patch+json" : NULL;
    int status = send_request(rebalancer,
                              (struct kube_request){method, path->data, type, .body = body->data},
                              NULL, NULL);

    buffer_free(path);
    buffer_free(body);
    return status;
}

/* Frees the path. */
static const cJSON *get(struct rebalancer *rebalancer, struct buffer *path, struct arena *arena,
                        int *status)
{
    const cJSON *object = NULL;

    *status = send_request(rebalancer, (struct kube_request){.path = path->data}, arena, &object);
    if (*status == HTTP_NOT_FOUND) {
        rebalancer->outcome = REBALANCE_STOPPED;
    }
    buffer_free(path);
    return object;
}

const cJSON *get_pod(struct rebalancer *rebalancer, const struct pod *pod, struct arena *arena,
                     int *status)
{
    struct buffer path = {0};

    kube_put_pod_path(&path, pod);
    return get(rebalancer, &path, arena, status);
}

const cJSON *get_controller(struct rebalancer *rebalancer, const char *kind,
                            struct object_meta meta, struct arena *arena, int *status)
{
    struct buffer path = {0};

    kube_put_controller_path(&path, kind, meta.namespace_name, meta.name);
    return get(rebalancer, &path, arena, status);
}

bool patch_pod(struct rebalancer *rebalancer, const struct pod *pod, struct pod_patch patch)
{
    struct error error;
    const int status = kube_patch_pod(rebalancer->wiring.client, pod, &patch, &error);

    if (status == HTTP_OK) {
        return true;
    }
    rebalancer->outcome = kube_means_pod_is_gone(status) ? REBALANCE_STOPPED : REBALANCE_FAILED;
    return FAIL(&rebalancer->error, "cannot patch the status of pod %s/%s: %s", pod->namespace_name,
                pod->name, error.text);
}

/* `map` is "labels" or "annotations". */
static bool patch_node(struct rebalancer *rebalancer, const char *node, const char *map,
                       struct label item)
{
    struct buffer path = {0};
    struct buffer body = {0};
    struct json_writer json = {.output = &body};

    buffer_puts(&path, "/api/v1/nodes/");
    kube_url_escape(&path, node);
    buffer_puts(&path, "?fieldManager=slicewise-rebalance");
    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_begin_object(&json, map);
    json_put_string(&json, item.key, item.value);
    json_end_object(&json);
    json_end_object(&json);
    json_end_object(&json);

    int status = send_body(rebalancer, "PATCH", &path, &body);
    return status == HTTP_OK || (!item.value && status == HTTP_NOT_FOUND);
}

bool write_hold(struct rebalancer *rebalancer, const char *node, const struct node_hold *hold)
{
    struct buffer value = {0};

    if (hold) {
        hold_encode(hold, &value);
    }
    bool is_written =
        patch_node(rebalancer, node, "annotations",
                   (struct label){ANNOTATION_HOLD, hold ? buffer_text(&value) : NULL});
    buffer_free(&value);
    return is_written;
}

bool write_node_label(struct rebalancer *rebalancer, const char *node, struct label label)
{
    return patch_node(rebalancer, node, "labels", label);
}

static void put_eviction(struct json_writer *json, const struct pod *pod, const char *version)
{
    json_begin_object(json, NULL);
    json_put_string(json, "apiVersion", "policy/v1");
    json_put_string(json, "kind", "Eviction");
    json_begin_object(json, "metadata");
    json_put_string(json, "name", pod->name);
    json_end_object(json);
    json_begin_object(json, "deleteOptions");
    json_begin_object(json, "preconditions");
    json_put_string(json, "uid", pod->uid);
    json_put_optional(json, "resourceVersion", version);
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
}

int evict(struct rebalancer *rebalancer, const struct pod *pod, struct eviction_request request)
{
    struct buffer path = {0};
    struct buffer body = {0};

    kube_put_pod_path(&path, pod);
    buffer_puts(&path, request.is_dry_run ? "/eviction?dryRun=All" : "/eviction");
    put_eviction(&(struct json_writer){.output = &body}, pod, request.version);

    int status = send_body(rebalancer, "POST", &path, &body);
    if (status == HTTP_TOO_MANY_REQUESTS || status == HTTP_NOT_FOUND || status == HTTP_CONFLICT) {
        rebalancer->outcome = REBALANCE_STOPPED;
    }
    return status;
}

static void put_event(struct json_writer *json, const struct pod *pod, const char *message)
{
    const struct timestamp now = clock_format(time(NULL));

    json_begin_object(json, NULL);
    json_begin_object(json, "metadata");
    json_put_string(json, "generateName", "slicewise-rebalance-");
    json_end_object(json);
    json_begin_object(json, "involvedObject");
    json_put_string(json, "apiVersion", "v1");
    json_put_string(json, "kind", "Pod");
    json_put_string(json, "namespace", pod->namespace_name);
    json_put_string(json, "name", pod->name);
    json_put_string(json, "uid", pod->uid);
    json_end_object(json);
    json_begin_object(json, "source");
    json_put_string(json, "component", "slicewise-rebalance");
    json_end_object(json);
    json_put_string(json, "type", "Normal");
    json_put_string(json, "reason", "Rebalanced");
    json_put_string(json, "message", message);
    json_put_string(json, "firstTimestamp", now.text);
    json_put_string(json, "lastTimestamp", now.text);
    json_put_integer(json, "count", 1);
    json_end_object(json);
}

void record_event(struct rebalancer *rebalancer, const struct pod *pod, const char *message)
{
    struct buffer path = {0};
    struct buffer body = {0};

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, pod->namespace_name);
    buffer_puts(&path, "/events");
    put_event(&(struct json_writer){.output = &body}, pod, message);
    if (send_body(rebalancer, "POST", &path, &body) / 100 != 2) {
        tell_step(rebalancer, "warning", "Could not record an Event: %s.", rebalancer->error.text);
    }
}
