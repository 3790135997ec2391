/* What the rebalancer asks of the API server, but for its lease. */
#include <time.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "decode/hold.h"
#include "kube/pod_requests.h"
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

bool write_hold(struct rebalancer *rebalancer, const char *node, const struct node_hold *hold)
{
    struct buffer path = {0};
    struct buffer body = {0};
    struct buffer value = {0};
    struct json_writer json = {.output = &body};

    buffer_puts(&path, "/api/v1/nodes/");
    kube_url_escape(&path, node);
    buffer_puts(&path, "?fieldManager=slicewise-rebalance");
    if (hold) {
        hold_encode(hold, &value);
    }
    json_begin_object(&json, NULL);
    json_begin_object(&json, "metadata");
    json_begin_object(&json, "annotations");
    json_put_nonempty(&json, ANNOTATION_HOLD, buffer_text(&value));
    json_end_object(&json);
    json_end_object(&json);
    json_end_object(&json);
    buffer_free(&value);

    int status = send_body(rebalancer, "PATCH", &path, &body);
    return status == HTTP_OK || (!hold && status == HTTP_NOT_FOUND);
}

bool has_answered_check(struct rebalancer *rebalancer, const struct pod *pod, const char *id)
{
    struct buffer path = {0};
    struct arena arena = {0};
    const cJSON *reply = NULL;

    kube_put_pod_path(&path, pod);
    send_request(rebalancer, (struct kube_request){.path = path.data}, &arena, &reply);
    bool has_answered = json_string_is(json_object(json_object(reply, "metadata"), "annotations"),
                                       ANNOTATION_HOLD_SEEN, id);

    arena_free(&arena);
    buffer_free(&path);
    return has_answered;
}

static void put_eviction(struct json_writer *json, const struct pod *pod)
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
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
}

bool evict(struct rebalancer *rebalancer, const struct pod *pod, bool is_dry_run)
{
    struct buffer path = {0};
    struct buffer body = {0};

    kube_put_pod_path(&path, pod);
    buffer_puts(&path, is_dry_run ? "/eviction?dryRun=All" : "/eviction");
    put_eviction(&(struct json_writer){.output = &body}, pod);

    int status = send_body(rebalancer, "POST", &path, &body);
    if (status == HTTP_TOO_MANY_REQUESTS || status == HTTP_NOT_FOUND || status == HTTP_CONFLICT) {
        rebalancer->outcome = REBALANCE_STOPPED;
    }
    return status / 100 == 2;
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

bool record_event(struct rebalancer *rebalancer, const struct pod *pod, const char *message)
{
    struct buffer path = {0};
    struct buffer body = {0};

    buffer_puts(&path, "/api/v1/namespaces/");
    kube_url_escape(&path, pod->namespace_name);
    buffer_puts(&path, "/events");
    put_event(&(struct json_writer){.output = &body}, pod, message);
    return send_body(rebalancer, "POST", &path, &body) / 100 == 2;
}
