/* Every write names the version that was read, so of two rebalancers only one goes on. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/http_status.h"
#include "policy/model/memory.h"
#include "rebalancer.h"

#define LEASE_NAME "slicewise-rebalance"
#define LEASE_PATH "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/" LEASE_NAME

/* A JSON array. Each move has its time, its workload and, once known, the replacement's UID. */
#define ANNOTATION_MOVES "rebalance.slicewise/moves"

enum {
    MOST_KEPT_MOVES = 2000, /* annotations have 256Ki */
    RETRY_MS = 500,
};

void lease_add_move(struct lease *lease, struct past_move move)
{
    lease->moves = xreallocarray(lease->moves, lease->move_count + 1, sizeof move);
    lease->moves[lease->move_count++] = move;
}

void lease_free(struct lease *lease)
{
    free(lease->moves);
    arena_free(&lease->arena);
    *lease = (struct lease){0};
}

static bool read_moves(struct rebalancer *rebalancer, const char *text)
{
    struct lease *lease = &rebalancer->lease;
    struct error error = {"expected an array"};
    const cJSON *moves = json_parse(&lease->arena, span_of(text), &error);
    const cJSON *move = NULL;

    if (!cJSON_IsArray(moves)) {
        rebalancer->outcome = REBALANCE_FAILED;
        return FAIL(&rebalancer->error,
                    "annotation " ANNOTATION_MOVES " of Lease kube-system/" LEASE_NAME ": %s",
                    error.text);
    }
    cJSON_ArrayForEach(move, moves) {
        const char *workload = json_string(move, "workload");

        lease_add_move(lease, (struct past_move){json_time(move, "time"),
                                                 {workload ? strtoull(workload, NULL, 16) : 0,
                                                  json_string(move, "uid")}});
    }
    return true;
}

bool lease_read(struct rebalancer *rebalancer)
{
    struct lease *lease = &rebalancer->lease;
    const cJSON *object = NULL;

    lease_free(lease);
    int status =
        send_request(rebalancer, (struct kube_request){.path = LEASE_PATH}, &lease->arena, &object);
    const cJSON *metadata = json_object(object, "metadata");
    const cJSON *spec = json_object(object, "spec");
    const char *moves = json_string(json_object(metadata, "annotations"), ANNOTATION_MOVES);

    lease->version = json_string(metadata, "resourceVersion");
    lease->holder = json_string(spec, "holderIdentity");
    lease->until = json_time(spec, "renewTime") + json_integer(spec, "leaseDurationSeconds", 0);
    return status == HTTP_NOT_FOUND ||
           (status == HTTP_OK && (!moves || read_moves(rebalancer, moves)));
}

static void put_moves(struct json_writer *json, const struct lease *lease, int64_t now)
{
    json_begin_array(json, NULL);
    for (size_t i = 0; i < lease->move_count; i++) {
        const struct past_move *past = &lease->moves[i];

        if (now - past->time < LONGEST_COOLDOWN && lease->move_count - i <= MOST_KEPT_MOVES) {
            json_begin_object(json, NULL);
            json_put_string(json, "time", clock_format(past->time).text);
            buffer_printf(json_begin_value(json, "workload"), "\"%" PRIx64 "\"",
                          past->move.workload);
            json_put_optional(json, "uid", past->move.uid);
            json_end_object(json);
        }
    }
    json_end_array(json);
}

static void put_lease(struct json_writer *json, const struct rebalancer *rebalancer,
                      const char *holder, int64_t now)
{
    struct buffer moves = {0};

    put_moves(&(struct json_writer){.output = &moves}, &rebalancer->lease, now);
    json_begin_object(json, NULL);
    json_begin_object(json, "metadata");
    json_put_string(json, "name", LEASE_NAME);
    json_put_optional(json, "resourceVersion", rebalancer->lease.version);
    json_begin_object(json, "annotations");
    json_put_string(json, ANNOTATION_MOVES, buffer_text(&moves));
    json_end_object(json);
    json_end_object(json);
    json_begin_object(json, "spec");
    json_put_optional(json, "holderIdentity", holder);
    json_put_integer(json, "leaseDurationSeconds", rebalancer->settings.hold);
    buffer_printf(json_begin_value(json, "renewTime"), "\"%.19s.000000Z\"", clock_format(now).text);
    json_end_object(json);
    json_end_object(json);
    buffer_free(&moves);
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
        lease->version = arena_strdup(&lease->arena, version);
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
