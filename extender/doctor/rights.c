/* May these credentials do what slicewise does? */
#include "check.h"

enum {
    REVIEW_LIMIT_BYTES = 1024 * 1024,
};

struct right {
    const char *verb;
    const char *resource;
    const char *namespace_name; /* "" for all, like the name */
    const char *name;
    const char *subresource; /* may be NULL */
};

static void put_review(struct buffer *body, const struct right *right)
{
    buffer_printf(body, "{\"spec\":{\"resourceAttributes\":{\"verb\":\"%s\",\"resource\":\"%s\"",
                  right->verb, right->resource);
    buffer_puts(body, ",\"namespace\":");
    buffer_put_json(body, right->namespace_name);
    buffer_puts(body, ",\"name\":");
    buffer_put_json(body, right->name);
    buffer_puts(body, ",\"subresource\":");
    buffer_put_json(body, right->subresource ? right->subresource : "");
    buffer_puts(body, "}}}");
}

/* The server answers a review, and stores nothing. Returns the answer's status. */
static const cJSON *review(const struct facts *facts, const struct right *right,
                           struct error *error)
{
    struct buffer body = {0};
    struct buffer reply = {.limit = REVIEW_LIMIT_BYTES};
    const cJSON *answer = NULL;

    put_review(&body, right);
    struct kube_request request = {"POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                   "application/json", .body = buffer_text(&body)};
    error_set(error, "the reply is no SelfSubjectAccessReview");
    if (kube_send(facts->request->client, &request, &reply, error) / 100 == 2) {
        answer = json_parse(facts->arena, buffer_span(&reply), error);
    }
    buffer_free(&body);
    buffer_free(&reply);
    return json_object(answer, "status");
}

static void report_denial(struct check *check, const struct right *right)
{
    const char *fix = "kubectl create clusterrole slicewise-reader --verb=list,watch "
                      "--resource=nodes,pods, and bind it with kubectl create clusterrolebinding";

    if (right->subresource) {
        add_warning(check, "no_wake_right", "pods/status",
                    "you may not patch this, which only serve needs: without it a refused pod may "
                    "wait five minutes after room frees up",
                    "kubectl create clusterrole slicewise-waker --verb=patch "
                    "--resource=pods/status, and bind it; or set wakePods: false");
    } else if (*right->name) {
        add_warning(
            check, "no_plugin_config_right", say(check, "%s configmaps", right->verb),
            "you may not read the device plugin's ConfigMap, which shows what no label does",
            say(check,
                "kubectl create role slicewise-reader -n %s --verb=list,watch "
                "--resource=configmaps --resource-name=%s, and bind it with kubectl create "
                "rolebinding",
                right->namespace_name, right->name));
    } else if (same_text(right->verb, "list")) {
        add_error(check, "no_list_right", right->resource,
                  "you may not list these, which every command needs", fix);
    } else {
        add_warning(check, "no_watch_right", right->resource,
                    "you may not watch these, which only serve needs", fix);
    }
}

static bool is_needed(const struct config *config, const struct right *right)
{
    if (right->subresource) {
        return config->wake_pods && !config->observe_only;
    }
    return !same_text(right->resource, "configmaps") || *right->name;
}

void check_rights(struct check *check, const struct facts *facts)
{
    const struct config *config = facts->store->config;
    const struct right rights[] = {
        {"list", "nodes", "", "", NULL},
        {"list", "pods", "", "", NULL},
        {"watch", "nodes", "", "", NULL},
        {"watch", "pods", "", "", NULL},
        {"list", "configmaps", config->plugin_namespace, config->plugin_config_map, NULL},
        {"watch", "configmaps", config->plugin_namespace, config->plugin_config_map, NULL},
        {"patch", "pods", "", "", "status"},
    };
    struct error error;

    if (!facts->request->client) {
        skip(check, "a snapshot does not show rights", "run on the cluster");
        return;
    }
    for (size_t i = 0; i < sizeof rights / sizeof *rights; i++) {
        if (!is_needed(config, &rights[i])) {
            continue;
        }
        const cJSON *status = review(facts, &rights[i], &error);
        if (!status) {
            skip(check, say(check, "cannot ask the API server: %s", error.text),
                 "get the right to create selfsubjectaccessreviews");
            return;
        }
        if (!json_is_true(status, "allowed")) {
            report_denial(check, &rights[i]);
        }
    }
    pass(check, "you may list and watch all that slicewise reads");
}
