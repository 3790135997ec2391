#include "services.h"

#include <utlist.h>

#include "config.h"
#include "kube/informer.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

static const char many_clusters[] = "; if it holds several clusters, set prometheus.labels too";
static const char tenant[] = "; it may need the header X-Scope-OrgID";

/* The likeliest first. Charts put a release's name before their own, so only a part is known. */
static const struct kind {
    const char *name_part;
    const char *other_part;
    int32_t port; /* the Service's, or its pods' */
    bool has_tls;
    const char *prefix;
    const char *note;
} kinds[] = {
    {"thanos-querier", "", 9091, true, "",
     "; OpenShift also needs a token with the role cluster-monitoring-view, and the service CA, "
     "and the API server passes no token on"},
    {"prometheus", "", 9090, false, "", ""},
    {"prometheus-server", "", 80, false, "", ""},
    {"thanos-quer", "", 9090, false, "", many_clusters},
    {"thanos-quer", "", 10902, false, "", many_clusters},
    {"vmsingle", "", 8428, false, "", ""},
    {"vmsingle", "", 8429, false, "", ""},
    {"victoria-metrics", "", 8428, false, "", ""},
    {"vmselect", "", 8481, false, "/select/0/prometheus", many_clusters},
    {"mimir", "gateway", 80, false, "/prometheus", tenant},
    {"mimir", "nginx", 80, false, "/prometheus", tenant},
    {"mimir", "query-frontend", 8080, false, "/prometheus", tenant},
};

/* These answer no queries, whatever their port. A release may well be named prometheus-operator. */
static bool is_companion(const char *name)
{
    static const char *const parts[] = {"alertmanager", "exporter", "pushgateway",  "adapter",
                                        "-agent",       "grafana",  "store-gateway"};

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (strstr(name, parts[i])) {
            return true;
        }
    }
    return text_ends_with(name, "operator");
}

/* 0 if it has none. */
static int64_t port_for(const cJSON *spec, int32_t wanted)
{
    const cJSON *port = NULL;

    cJSON_ArrayForEach(port, json_array(spec, "ports")) {
        if (json_integer(port, "port", 0) == wanted ||
            json_integer(port, "targetPort", 0) == wanted) {
            return json_integer(port, "port", 0);
        }
    }
    return 0;
}

static int by_rank(const struct likely_service *a, const struct likely_service *b)
{
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank) : strcmp(a->url, b->url);
}

void services_take(struct arena *arena, struct likely_service **services, const cJSON *object)
{
    const char *name = json_string(json_object(object, "metadata"), "name");
    const char *namespace_name = json_string(json_object(object, "metadata"), "namespace");
    const cJSON *spec = json_object(object, "spec");

    if (!name || !namespace_name || is_companion(name)) {
        return;
    }
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const struct kind *kind = &kinds[i];
        const int64_t port = port_for(spec, kind->port);

        if (port > 0 && strstr(name, kind->name_part) && strstr(name, kind->other_part)) {
            struct likely_service *added = ARENA_NEW(arena, struct likely_service, 1);

            added->url = arena_printf(arena, "http%s://%s.%s.svc:%jd%s", kind->has_tls ? "s" : "",
                                      name, namespace_name, (intmax_t)port, kind->prefix);
            added->proxy_url = service_proxy_url(arena, added->url);
            added->note = kind->note;

            /* The Operator's headless Service leads to every Prometheus in its namespace. */
            added->rank = 2 * i + json_string_is(spec, "clusterIP", "None");
            if (added->proxy_url) {
                LL_INSERT_INORDER(*services, added, by_rank);
            }
            return;
        }
    }
}

struct listing {
    struct arena *arena;
    struct likely_service **services;
};

static void take_listed(void *context, const cJSON *object)
{
    const struct listing *listing = context;

    services_take(listing->arena, listing->services, object);
}

int services_list(struct arena *arena, struct kube_client *client, size_t object_limit,
                  struct likely_service **services, struct error *error)
{
    struct listing listing = {arena, services};
    const struct kube_sink sink = {.context = &listing, .list_item = take_listed};
    const struct kube_collection collection = {"services", "/api/v1/services",
                                               .object_limit = object_limit};

    return kube_list(client, &collection, &sink, error);
}

const char *service_proxy_url(struct arena *arena, const char *url)
{
    const bool has_tls = text_starts_with(url, "https://");
    const char *name = url + strlen(has_tls ? "https://" : "http://");

    if (!has_tls && !text_starts_with(url, "http://")) {
        return NULL;
    }
    const int name_length = (int)strspn(name, NAME_CHARACTERS);
    const char *namespace_name = name + name_length + (name[name_length] == '.');
    const int namespace_length = (int)strspn(namespace_name, NAME_CHARACTERS);
    const char *domain = namespace_name + namespace_length;
    const char *rest = domain + strcspn(domain, ":/");

    /* NAME.NAMESPACE could as well be example.com, but that seldom has a port. */
    const bool is_service =
        domain == rest ? *rest == ':'
                       : text_starts_with(domain, ".svc.") ||
                             span_equals((struct span){domain, (size_t)(rest - domain)}, ".svc");
    if (namespace_length == 0 || !is_service) {
        return NULL;
    }
    const char *proxy_url = arena_printf(arena, SERVICE_SCHEME "%.*s/%s%.*s%s%s", namespace_length,
                                         namespace_name, has_tls ? "https:" : "", name_length, name,
                                         *rest == ':' ? ""
                                         : has_tls    ? ":443"
                                                      : ":80",
                                         rest);
    return prometheus_url_problem(proxy_url) ? NULL : proxy_url;
}
