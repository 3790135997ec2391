/* May slicewise's service accounts, and the caller, do what they need to? */
#include "base/json_writer.h"
#include "check.h"

enum {
    REVIEW_LIMIT_BYTES = 1024 * 1024,
};

struct right {
    const char *verb;
    const char *resource;
    const char *namespace_name; /* "" for all, like the name */
    const char *name;
    const char *subresource; /* may be NULL, like the next two */
    const char *group;
    const char *loss; /* what the server does without a right that is optional */
};

/* Whose rights are in question. */
struct holder {
    const struct sighting *account; /* NULL for the caller */
    bool watches;
    bool wakes_pods;
    bool admits;
};

/* The API server does not look up a user's groups, and a binding may name one. */
static void put_account(struct json_writer *json, struct check *check,
                        const struct sighting *account)
{
    json_put_string(json, "user",
                    say(check, "system:serviceaccount:%s:%s", account->where, account->what));
    json_begin_array(json, "groups");
    json_put_string(json, NULL, "system:authenticated");
    json_put_string(json, NULL, "system:serviceaccounts");
    json_put_string(json, NULL, say(check, "system:serviceaccounts:%s", account->where));
    json_end_array(json);
}

static void put_review(struct json_writer *json, struct check *check,
                       const struct sighting *account, const struct right *right)
{
    json_begin_object(json, NULL);
    json_begin_object(json, "spec");
    if (account) {
        put_account(json, check, account);
    }
    json_begin_object(json, "resourceAttributes");
    json_put_string(json, "verb", right->verb);
    json_put_optional(json, "group", right->group);
    json_put_string(json, "resource", right->resource);
    json_put_string(json, "namespace", right->namespace_name);
    json_put_string(json, "name", right->name);
    json_put_optional(json, "subresource", right->subresource);
    json_end_object(json);
    json_end_object(json);
    json_end_object(json);
}

/* The server answers a review, and stores nothing. Returns the answer's status. */
static const cJSON *review(struct check *check, const struct facts *facts,
                           const struct sighting *account, const struct right *right,
                           struct error *error)
{
    const char *path = account ? "/apis/authorization.k8s.io/v1/subjectaccessreviews"
                               : "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
    struct buffer body = {0};
    struct buffer reply = {.limit = REVIEW_LIMIT_BYTES};
    const cJSON *answer = NULL;

    put_review(&(struct json_writer){.output = &body}, check, account, right);
    struct kube_request request = {"POST", path, "application/json", .body = buffer_text(&body)};
    error_set(error, "the reply is no access review");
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
                    "you may not patch this; only slicewise serve needs to, and without that right "
                    "a refused pod may wait five minutes after room frees up",
                    "kubectl create clusterrole slicewise-waker --verb=patch "
                    "--resource=pods/status, and bind it; or set wakePods: false");
    } else if (*right->name) {
        add_warning(check, "no_plugin_config_right", say(check, "%s configmaps", right->verb),
                    "you may not read the device plugin's ConfigMap, which fills in for missing "
                    "node labels",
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
                    "you may not watch these; only slicewise serve needs to", fix);
    }
}

static void report_account(struct check *check, const struct sighting *account,
                           const struct right *right)
{
    const char *subject =
        say(check, "%s %s%s", right->verb, right->resource, right->subresource ? "/status" : "");
    const char *lacks_right =
        say(check, "the service account %s/%s lacks these rights", account->where, account->what);
    const char *fix = "restore its roles and bindings: helm upgrade with rbac.create=true, or "
                      "apply the manifests again";

    if (right->subresource) {
        add_warning(check, "account_cannot_wake", subject,
                    say(check, "%s, so a refused pod may wait five minutes after room frees up",
                        lacks_right),
                    fix);
    } else if (right->loss) {
        add_warning(check, "account_cannot_read_optional", subject,
                    say(check, "%s, so it %s", lacks_right, right->loss), fix);
    } else if (*right->name) {
        add_warning(check, "account_cannot_read_plugin_config", subject,
                    say(check, "%s on %s/%s, so it goes by labels alone", lacks_right,
                        right->namespace_name, right->name),
                    fix);
    } else {
        add_error(check, "account_cannot_read", subject,
                  say(check, "%s, so it cannot follow the cluster", lacks_right), fix);
    }
}

static bool is_needed(const struct config *config, struct holder holder, const struct right *right)
{
    if (same_text(right->resource, "resourcequotas")) {
        return holder.admits && config->admission.right_size;
    }
    if (right->loss) {
        return holder.account != NULL;
    }
    if (right->subresource) {
        return holder.wakes_pods && config_patches_pods(config);
    }
    return (holder.watches || same_text(right->verb, "list")) &&
           (!same_text(right->resource, "configmaps") || *right->name);
}

/* Returns false if the API server does not say. */
static bool review_holder(struct check *check, const struct facts *facts, struct holder holder,
                          struct error *error)
{
    const struct config *config = facts->config;
    const char *no_volumes = "cannot tell which nodes reach a pod's volumes";
    const char *no_queue = "does not see the work that Kueue holds back";
    const char *no_flavors = "cannot tell which nodes Kueue's queued work may use";
    const char *kueue = "kueue.x-k8s.io";
    const struct right rights[] = {
        {"list", "nodes", "", .name = ""},
        {"list", "pods", "", .name = ""},
        {"watch", "nodes", "", .name = ""},
        {"watch", "pods", "", .name = ""},
        {"list", "configmaps", config->plugin_namespace, .name = config->plugin_config_map},
        {"watch", "configmaps", config->plugin_namespace, .name = config->plugin_config_map},
        {"patch", "pods", "", "", .subresource = "status"},
        {"watch", "namespaces", "", "", .loss = "cannot follow pod affinity by their labels"},
        {"watch", "jobs", "", "", .group = "batch", .loss = "does not know the size of a Job"},
        {"watch", "persistentvolumeclaims", "", "", .loss = no_volumes},
        {"watch", "persistentvolumes", "", "", .loss = no_volumes},
        {"watch", "poddisruptionbudgets", "", "", .group = "policy",
         .loss = "does not know which pods a disruption budget protects"},
        {"watch", "workloads", "", "", .group = kueue, .loss = no_queue},
        {"watch", "resourceflavors", "", "", .group = kueue, .loss = no_flavors},
        {"watch", "localqueues", "", "", .group = kueue, .loss = no_flavors},
        {"watch", "clusterqueues", "", "", .group = kueue, .loss = no_flavors},
        {"list", "resourcequotas", "", "", .loss = "may right-size to a name that is over quota"},
    };

    for (size_t i = 0; i < sizeof rights / sizeof *rights; i++) {
        if (!is_needed(config, holder, &rights[i])) {
            continue;
        }
        const cJSON *status = review(check, facts, holder.account, &rights[i], error);
        if (!status) {
            return false;
        }
        if (json_is_true(status, "allowed")) {
            continue;
        }
        if (holder.account) {
            report_account(check, holder.account, &rights[i]);
        } else {
            report_denial(check, &rights[i]);
        }
    }
    return true;
}

static bool review_accounts(struct check *check, const struct facts *facts,
                            const struct sighting *accounts, bool admits, struct error *error)
{
    for (const struct sighting *account = accounts; account; account = account->next) {
        if (!review_holder(check, facts, (struct holder){account, true, !admits, admits}, error)) {
            return false;
        }
    }
    return true;
}

static void review_dra_holder(struct check *check, const struct facts *facts,
                              const struct sighting *account)
{
    static const char *const resources[] = {"deviceclasses",  "devicetaintrules",
                                            "resourceclaims", "resourceclaimtemplates",
                                            "resourceslices", NULL};
    static const char *const verbs[] = {"list", "watch", NULL};
    const char *who =
        account ? say(check, "the service account %s/%s lacks", account->where, account->what)
                : "you lack";
    struct error error;

    for (const char *const *resource = resources; *resource; resource++) {
        for (const char *const *verb = verbs; *verb; verb++) {
            struct right right = {*verb, *resource, "", "", .group = "resource.k8s.io"};
            const cJSON *status = review(check, facts, account, &right, &error);

            if (!status) {
                return;
            }
            if (!json_is_true(status, "allowed")) {
                add_warning(
                    check, "no_dra_right", say(check, "%s %s", *verb, *resource),
                    say(check, "%s these rights, without which slicewise cannot count DRA's GPUs",
                        who),
                    "grant them in the API group resource.k8s.io, as the chart and the manifests "
                    "do");
            }
        }
    }
}

void review_dra_rights(struct check *check, const struct facts *facts)
{
    const struct sighting *account = NULL;

    if (!facts->extender_accounts) {
        review_dra_holder(check, facts, NULL);
    }
    LL_FOREACH(facts->extender_accounts, account)
    {
        review_dra_holder(check, facts, account);
    }
    LL_FOREACH(facts->admission_accounts, account)
    {
        review_dra_holder(check, facts, account);
    }
}

void check_rights(struct check *check, const struct facts *facts)
{
    /* Where no installation is seen, the caller may be the one to run serve. */
    bool may_serve = !facts->extender_accounts;
    struct error error;

    if (!facts->request->client) {
        skip(check, "a snapshot does not show rights", "run on the cluster");
    } else if (!review_holder(check, facts, (struct holder){NULL, may_serve, may_serve, false},
                              &error)) {
        skip(check, say(check, "cannot ask the API server: %s", error.text),
             "get the right to create selfsubjectaccessreviews");
    } else if (may_serve) {
        pass(check,
             "you have the rights that slicewise needs; no service account of its own was seen");
    } else if (review_accounts(check, facts, facts->extender_accounts, false, &error) &&
               review_accounts(check, facts, facts->admission_accounts, true, &error)) {
        pass(check, "you and slicewise's service accounts have the rights needed");
    } else {
        skip(check,
             say(check,
                 "your own rights are enough, but those of slicewise's service account are "
                 "unknown: %s",
                 error.text),
             "get the right to create subjectaccessreviews");
    }
}
