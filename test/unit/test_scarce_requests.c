/* Each allocation of each request fails in turn, once and for good, in a server on loopback. */
#include <arpa/inet.h>
#include <stdio.h>
#include <unistd.h>

#include "../../extender/cluster/cache_state.h"
#include "http.h"
#include "scarce_cluster.h"
#include "scarcity.h"
#include "suite.h"

enum {
    REPLY_BYTES = 128 * 1024,
};

#define NEW_POD(spec)                                                                              \
    POD_JSON("new", "'slicewise/accept':'time-sliced','slicewise/max-sharers':'2'", spec, ONE_GPU)
#define SLOW_POD NEW_POD("'volumes':[{'persistentVolumeClaim':{'claimName':'data'}}],")
#define SIZED_TO_MIG                                                                               \
    "'slicewise/right-size':'true','slicewise/accept':'mig','slicewise/pin-mode':'false'"
#define NAMES "'NodeNames':['whole','slic\\u0065d','crowded','mig','unknown']"
#define NODES "'Nodes':{'items':[" SLICED_NODE("crowded") "," SLICED_NODE("j\\u006fining") "]}"
#define REVIEW(pod)                                                                                \
    "{'apiVersion':'admission.k8s.io/v1','request':{'uid':'r','operation':'CREATE',"               \
    "'kind':{'kind':'Pod'},'object':" pod "}}"

static const struct request {
    const char *line;
    const char *body;
    const char *expected; /* in the good reply */
} requests[] = {
    {"POST /filter", "{'Pod':" NEW_POD("") "," NAMES "}", "\"sliced\""},
    {"POST /filter", "{'Pod':" SLOW_POD "," NAMES "}", "\"sliced\""},
    {"POST /filter", "{'Pod':" NEW_POD("") ",'NodeNames':['crowded']}", "\"crowded\":"},
    {"POST /filter", "{'Pod':" NEW_POD("") "," NODES "}", "\"Node\""},
    {"POST /prioritize", "{'Pod':" NEW_POD("") "," NAMES "}", "\"Score\":10"},
    {"POST /prioritize", "{'Pod':" NEW_POD("") "," NODES "}", "\"Score\":10"},
    {"POST /preempt",
     "{'Pod':" NEW_POD("") ",'NodeNameToMetaVictims':{'crowded':{'Pods':[{'UID':'picky'}]},"
                           "'whole':{'Pods':[{'UID':'other'}]}}}",
     "picky"},
    {"POST /preempt",
     "{'Pod':" NEW_POD("") ",'NodeNameToVictims':{'crowded':{'Pods':[" POD_JSON(
         "picky", "", ON("crowded"), ONE_GPU) "]}}}",
     "picky"},
    {"POST /mutate", REVIEW(NEW_POD("")), "JSONPatch"},
    {"POST /mutate", REVIEW(POD_JSON("new", SIZED_TO_MIG, "", ONE_GPU)), "JSONPatch"},
    {"POST /mutate", REVIEW(POD_JSON("new", "'slicewise/route':'maybe'", "", ONE_GPU)), "warnings"},
    {"GET /metrics", "", "slicewise_gpus_stranded"},
    {"GET /", "", "<html"},
    {"GET /api/status", "", "crowded"},
    {"GET /api/status?node=crowded", "", "picky"},
    {"GET /api/explain?pod=lab/waiting", "", "sliced"},
    {"GET /api/explain?pod=lab/picky", "", "crowded"},
    {"GET /api/decisions", "", "earlier"},
};

static const struct request earlier_request = {
    "POST /filter", "{'Pod':" POD_JSON("earlier", "", "", ONE_GPU) ",'NodeNames':['whole']}", ""};

struct service {
    struct cache *cache;
    struct metrics *metrics;
    struct http_server *server;
};

struct reply {
    char text[REPLY_BYTES]; /* empty if the server hung up */
    bool lacked_memory;
};

static int connect_to(const struct service *service)
{
    long port = strtol(strrchr(http_address(service->server), ':') + 1, NULL, 10);
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (connect(connection, (struct sockaddr *)&address, sizeof address) != 0) {
        abort();
    }
    return connection;
}

static void call(const struct service *service, const struct request *request,
                 struct scarcity scarcity, struct reply *reply)
{
    const char *body = requoted(request->body);
    int length = snprintf(reply->text, REPLY_BYTES,
                          "%s HTTP/1.0\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                          "Content-Length: %zu\r\n\r\n%s",
                          request->line, strlen(body), body);

    scarcity_begin(scarcity);
    int connection = connect_to(service);
    send(connection, reply->text, (size_t)length, MSG_NOSIGNAL);
    ssize_t received = recv(connection, reply->text, REPLY_BYTES - 1, MSG_WAITALL);
    close(connection);
    reply->lacked_memory = scarcity_end();
    reply->text[received > 0 ? received : 0] = '\0';
}

static struct service start(void)
{
    static const struct listener listener = {"test", "127.0.0.1:0", .routes = ROUTES_ALL};
    struct service service = {scarce_cluster(), .metrics = metrics_new()};
    struct error error = {""};

    service.server = http_start(&listener, service.cache, service.metrics, &error);
    ck_assert_msg(service.server, "%s", error.text);
    return service;
}

/* Puts the cluster back as it was, with one decision on record. */
static void reset(const struct service *service)
{
    static struct reply reply;
    struct cache *spare = scarce_cluster();
    struct store *used = cache_lock(service->cache);

    parking_clear(&service->cache->parking);
    service->cache->store = spare->store;
    cache_unlock(service->cache);
    spare->store = used;
    cache_free(spare);
    call(service, &earlier_request, (struct scarcity){0}, &reply);
}

static void stop(struct service *service)
{
    http_stop(service->server);
    metrics_free(service->metrics);
    cache_free(service->cache);
}

/* Drops the number after each `mark`. */
static void drop_numbers(char *text, const char *mark)
{
    while ((text = strstr(text, mark))) {
        text += strlen(mark);
        char *number = text + strcspn(text, " :") + 1;
        const char *rest = number + strspn(number, "0123456789.e+-");
        memmove(number, rest, strlen(rest) + 1);
    }
}

/* Without what depends on the time, or on the requests that came before. */
static const char *body_of(struct reply *reply)
{
    char *body = strstr(reply->text, "\r\n\r\n");

    ck_assert_ptr_nonnull(body);
    drop_numbers(body, "\nslicewise_request");
    drop_numbers(body, "\nslicewise_start_time");
    drop_numbers(body, "\nprocess_");
    drop_numbers(body, "Seconds\"");
    return body + strlen("\r\n\r\n");
}

static bool is_ok(const struct reply *reply)
{
    return text_starts_with(reply->text, "HTTP/1.1 200");
}

/* The admission webhook fails by letting the pod through as it is, or with a warning. */
static bool is_clean_failure(const struct reply *reply)
{
    if (strstr(reply->text, "\"allowed\":true")) {
        return strstr(reply->text, "memory\"]") ||
               (!strstr(reply->text, "JSONPatch") && !strstr(reply->text, "warnings"));
    }
    return !*reply->text ||
           (!is_ok(reply) && strstr(reply->text, "{\"Error\":") && strstr(reply->text, "memory"));
}

/* The id of a right-sized pod holds the time, under base64, and has a fixed length. */
static bool is_same_answer(const struct request *request, const char *body, const char *good_body)
{
    bool is_dated = strstr(request->body, "right-size") != NULL;

    return is_dated ? strlen(body) == strlen(good_body) : same_text(body, good_body);
}

TEST_LOOP(a_request_short_of_memory_is_right_or_fails_cleanly, 2 * LENGTH(requests))
{
    static struct reply good;
    static struct reply reply;
    const struct request *request = &requests[_i / 2];
    struct scarcity scarcity = {.is_lasting = _i % 2};
    struct service service = start();

    reset(&service);
    call(&service, request, scarcity, &good);
    const char *good_body = body_of(&good);
    char *good_books = audit(service.cache);
    ck_assert_msg(is_ok(&good) && strstr(good_body, request->expected), "%.900s", good.text);

    for (bool lacked_memory = true; lacked_memory;) {
        scarcity.nth++;
        reset(&service);
        call(&service, request, scarcity, &reply);
        lacked_memory = reply.lacked_memory;
        if (lacked_memory && is_clean_failure(&reply)) {
            free(audit(service.cache));
            call(&service, request, (struct scarcity){0}, &reply);
            ck_assert(is_ok(&reply));
        }
        ck_assert_msg(is_same_answer(request, body_of(&reply), good_body),
                      "allocation %ld: %.1500s\nin place of %.1500s", scarcity.nth, body_of(&reply),
                      good_body);
        char *books = audit(service.cache);
        ck_assert_msg(same_text(books, good_books), "allocation %ld: %s", scarcity.nth, books);
        free(books);
    }
    stop(&service);
    ck_assert_int_gt(scarcity.nth, 1);
    free(good_books);
}
