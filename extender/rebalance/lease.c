/* Every write names the version that was read, so of two rebalancers only one goes on. */
#include <time.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "rebalancer.h"

#define LEASE_NAME "slicewise-rebalance"
#define LEASE_PATH "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" LEASE_NAME

enum {
    RETRY_MS = 500,
};

bool lease_read(struct rebalancer *rebalancer)
{
    struct lease *lease = &rebalancer->lease;
    const cJSON *object = NULL;
    struct error error;

    history_free(&lease->history);
    int status = send_request(rebalancer, (struct kube_request){.path = LEASE_PATH},
                              &lease->history.arena, &object);
    const cJSON *metadata = json_object(object, "metadata");
    const cJSON *spec = json_object(object, "spec");

    lease->version = json_string(metadata, "resourceVersion");
    lease->holder = json_string(spec, "holderIdentity");
    lease->until = json_time(spec, "renewTime") + json_integer(spec, "leaseDurationSeconds", 0);
    if (!history_read(&lease->history, json_object(metadata, "annotations"), &error)) {
        rebalancer->outcome = REBALANCE_FAILED;
        return FAIL(&rebalancer->error, "Lease kube-system/" LEASE_NAME ": %s", error.text);
    }
    return status == HTTP_OK || status == HTTP_NOT_FOUND;
}

static void put_lease(struct json_writer *json, const struct rebalancer *rebalancer,
                      const char *holder, int64_t now)
{
    json_begin_object(json, NULL);
    json_begin_object(json, "metadata");
    json_put_string(json, "name", LEASE_NAME);
    json_put_optional(json, "resourceVersion", rebalancer->lease.version);
    json_begin_object(json, "annotations");
    history_write(&rebalancer->lease.history, json, now);
    json_end_object(json);
    json_end_object(json);
    json_begin_object(json, "spec");
    json_put_optional(json, "holderIdentity", holder);
    json_put_integer(json, "leaseDurationSeconds", rebalancer->settings.hold);
    buffer_printf(json_begin_value(json, "renewTime"), "\"%.19s.000000Z\"", clock_format(now).text);
    json_end_object(json);
    json_end_object(json);
}

/* A PUT also creates a Lease, and unlike a POST it can be allowed for one name. Without a version,
 * it fails on one that exists. Returns the HTTP status. */
static int put(struct rebalancer *rebalancer, const char *holder)
{
    struct lease *lease = &rebalancer->lease;
    const int64_t now = time(NULL);
    struct buffer body = {0};
    struct arena arena = {0};
    const cJSON *reply = NULL;

    put_lease(&(struct json_writer){.output = &body}, rebalancer, holder, now);
    int status = send_request(
        rebalancer, (struct kube_request){"PUT", LEASE_PATH, .body = body.data}, &arena, &reply);
    const char *version = json_string(json_object(reply, "metadata"), "resourceVersion");

    if (version) {
        lease->version = arena_strdup(&lease->history.arena, version);
        lease->holder = holder;
        lease->until = now + rebalancer->settings.hold;
    }
    arena_free(&arena);
    buffer_free(&body);
    return status;
}

static bool means_another_wrote(int status)
{
    return status == HTTP_CONFLICT || status == HTTP_UNPROCESSABLE;
}

bool lease_write(struct rebalancer *rebalancer)
{
    int status = put(rebalancer, rebalancer->identity);

    if (means_another_wrote(status)) {
        rebalancer->lease.holder = NULL;
        return STOP(rebalancer, "another has written the Lease kube-system/" LEASE_NAME);
    }
    return status / 100 == 2;
}

bool lease_is_ours(const struct rebalancer *rebalancer)
{
    return same_text(rebalancer->lease.holder, rebalancer->identity) &&
           time(NULL) < rebalancer->lease.until;
}

bool lease_acquire(struct rebalancer *rebalancer)
{
    const struct lease *lease = &rebalancer->lease;
    const int64_t deadline_ms = clock_monotonic_ms() + rebalancer->settings.timeout * 1000;
    bool has_said = false;

    do {
        if (!lease_read(rebalancer)) {
            return false;
        }
        if (!lease->holder || lease_is_ours(rebalancer) || time(NULL) > lease->until) {
            int status = put(rebalancer, rebalancer->identity);

            if (!means_another_wrote(status)) {
                return status / 100 == 2;
            }
        } else if (!has_said) {
            tell_step(rebalancer, "waiting", "Waiting for another rebalance, %s.", lease->holder);
            has_said = true;
        }
        if (clock_monotonic_ms() >= deadline_ms) {
            return STOP(rebalancer, "another rebalance holds the Lease kube-system/" LEASE_NAME);
        }
    } while (rebalancer_rest(rebalancer, RETRY_MS));
    return false;
}

void lease_release(struct rebalancer *rebalancer)
{
    if (lease_is_ours(rebalancer)) {
        put(rebalancer, NULL);
    }
}
