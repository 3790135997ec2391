/* Does kube-scheduler's config call slicewise, and as the recommended one does? */
#include <math.h>

#include "cycle/cycle.h"
#include "policy/model/quantity.h"
#include "policy/schedule/sampling.h"
#include "setup.h"

enum {
    /* kube-scheduler's own. */
    DEFAULT_TIMEOUT_MS = 5000,
    UNSAMPLED_NODES = 100,

    /* Measured: below this, kube-scheduler's own scores overrule ours in a burst. */
    LEAST_WEIGHT = 5,

    /* From here, our lead of one point outweighs a preference that we could not read. */
    OVERBEARING_WEIGHT = 21,
};

struct review {
    struct check *check;
    const struct facts *facts;
    const struct setup *setup;
    const char *name;
    const struct yaml_node *recommended; /* its extender entry */
};

static const char *fix(const struct review *review, const char *edit)
{
    return setup_fix(review->check, review->setup, edit);
}

static const char *as_recommended(const struct review *review, const char *key)
{
    return fix(review, say(review->check, "set %s: %s in slicewise's entry", key,
                           text_or(review->recommended, key, "")));
}

static void review_verb(const struct review *review, const char *key, const char *code,
                        const char *harm)
{
    const struct yaml_node *entry = first_with(review->facts, review->setup, key);
    const char *verb = text_or(entry, key, NULL);

    if (!same_text(verb, text_or(review->recommended, key, ""))) {
        const char *fault = verb ? say(review->check, "\"%s\" is no route", verb) : "is missing";
        add_error(review->check, code, review->name,
                  say(review->check, "%s %s, so %s", key, fault, harm),
                  as_recommended(review, key));
    }
}

static void review_weight(const struct review *review, long weight)
{
    struct check *check = review->check;

    if (weight <= 0) {
        add_error(check, "no_weight", review->name,
                  "kube-scheduler does not start with a prioritizeVerb that has no positive weight",
                  as_recommended(review, "weight"));
    } else if (weight < LEAST_WEIGHT) {
        add_warning(
            check, "low_weight", review->name,
            say(check,
                "at weight %ld, kube-scheduler's preference for empty nodes overrules slicewise",
                weight),
            as_recommended(review, "weight"));
    } else if (weight >= OVERBEARING_WEIGHT) {
        add_warning(check, "high_weight", review->name,
                    say(check,
                        "at weight %ld, slicewise overrules the preferences that it cannot read",
                        weight),
                    as_recommended(review, "weight"));
    }
}

static void review_timeout(const struct review *review, const struct yaml_node *entry)
{
    const char *text = text_or(entry, "httpTimeout", "0");
    const struct timeouts *timeouts = &review->facts->config->timeouts;
    double wait_ms = (double)(timeouts->settle_ms + timeouts->confirm_ms);
    double timeout_ms = 0;
    struct check *check = review->check;

    if (!duration_parse(text, &timeout_ms)) {
        add_error(check, "bad_timeout", review->name,
                  say(check, "httpTimeout \"%s\" is no duration", text),
                  as_recommended(review, "httpTimeout"));
        return;
    }
    timeout_ms = timeout_ms == 0 ? DEFAULT_TIMEOUT_MS : timeout_ms;
    wait_ms = is_for_unlisted(entry) ? URGENT_WAIT_MS : wait_ms;
    if (timeout_ms <= wait_ms) {
        add_warning(
            check, "short_timeout", review->name,
            say(check, "httpTimeout is %gs, but filter may wait %gs for the watch",
                timeout_ms / 1000, wait_ms / 1000),
            fix(review, is_for_unlisted(entry)
                            ? say(check, "set httpTimeout: %gms", 2 * wait_ms)
                            : say(check, "set httpTimeout: %gs (the chart's extenderTimeout)",
                                  ceil(wait_ms / 1000) + 1)));
    }
}

/* kube-scheduler is stricter than we are: it takes no text for a number or a boolean. */
static void review_type(const struct review *review, const struct yaml_node *map, const char *key,
                        bool is_boolean)
{
    const struct yaml_node *member = yaml_member(map, key);

    if (!member || member->kind == YAML_NULL) {
        return;
    }
    const struct yaml_node node = {.text = member->text};
    const char *wanted = is_boolean ? "true or false" : "a whole number";
    bool ignored = false;
    bool is_readable = is_boolean ? yaml_to_bool(&node, &ignored) : is_whole_number(member->text);

    if (member->quoted || !is_readable) {
        add_error(review->check, "bad_type", review->name,
                  say(review->check, "line %u: kube-scheduler does not start unless %s is %s",
                      member->line, key, wanted),
                  fix(review, say(review->check, "write %s without quotes", wanted)));
    }
}

/* For an entry with a filterVerb. */
static void review_outage(const struct review *review, const struct yaml_node *entry)
{
    const char *anew = "print the file again with slicewise scheduler-config --merge FILE";
    bool is_observing = review->facts->config->observe_only;
    bool holds = !is_set(entry, "ignorable");
    struct check *check = review->check;

    if (holds && !first_of(entry, "managedResources") && has_profile(review->setup, NULL)) {
        add_warning(check, "outage_stops_all", review->name,
                    "while slicewise is down no pod is scheduled, with or without GPUs",
                    fix(review, anew));
    } else if (holds && is_observing) {
        add_warning(check, "observer_holds_pods", review->name,
                    "slicewise only observes, but GPU pods wait while it is down",
                    fix(review, say(check, "%s --fail-open", anew)));
    } else if (!holds && !is_observing && !is_for_unlisted(entry)) {
        add_warning(check, "fails_open", review->name,
                    "while slicewise is down, GPU pods are placed against their stated needs",
                    fix(review, say(check, "unless you mean that, %s (the chart's strict)", anew)));
    }
}

static void review_entry(const struct review *review, const struct yaml_node *entry)
{
    const struct yaml_node *tls = yaml_member(entry, "tlsConfig");
    struct check *check = review->check;

    review_type(review, entry, "weight", false);
    review_type(review, entry, "nodeCacheCapable", true);
    review_type(review, entry, "ignorable", true);
    review_type(review, entry, "enableHTTPS", true);
    if (!is_set(entry, "nodeCacheCapable")) {
        add_warning(check, "no_node_cache", review->name,
                    "without nodeCacheCapable, every call carries whole nodes, and from 1.33 "
                    "kube-scheduler scores them as empty",
                    as_recommended(review, "nodeCacheCapable"));
    }
    if (text_or(entry, "bindVerb", NULL)) {
        add_error(check, "bind_verb", review->name, "bindVerb is set, but slicewise does not bind",
                  fix(review, "remove bindVerb"));
    }
    if (is_set(entry, "enableHTTPS") && !yaml_member(tls, "caFile") &&
        !yaml_member(tls, "caData")) {
        add_warning(check, "no_ca", review->name, "enableHTTPS without a CA accepts any server",
                    fix(review, "set tlsConfig.caFile"));
    }
    if (text_or(entry, "prioritizeVerb", NULL)) {
        review_weight(review, number_at(entry, "weight"));
    }
    if (text_or(entry, "filterVerb", NULL)) {
        review_outage(review, entry);
        review_timeout(review, entry);
    }
}

static long candidate_percentage(const struct yaml_node *profile)
{
    for (const struct yaml_node *plugin = first_of(profile, "pluginConfig"); plugin;
         plugin = plugin->next) {
        if (same_text(yaml_text(plugin, "name"), "DefaultPreemption")) {
            return number_at(yaml_member(plugin, "args"), "minCandidateNodesPercentage");
        }
    }
    return 0;
}

/* `profile` is NULL for the one that kube-scheduler makes up when the file has none. */
static void review_sampling(const struct review *review, const struct yaml_node *profile)
{
    const char *key = "percentageOfNodesToScore";
    const struct yaml_node *recommended = review->facts->request->recommended;
    const struct yaml_node *owner = yaml_member(profile, key) ? profile : review->setup->file.root;
    long percent = sampling_percent(snapshot_node_count(review->facts->cluster));
    long candidates = candidate_percentage(first_of(recommended, "profiles"));
    struct check *check = review->check;
    const char *subject = say(check, "%s (profile %s)", review->name,
                              text_or(profile, "schedulerName", DEFAULT_PROFILE));

    review_type(review, profile, key, false);
    if (number_at(owner, key) < percent) {
        add_warning(
            check, "node_sampling", subject,
            say(check, "%s is %s, so past %d nodes slicewise sees too small a sample", key,
                text_or(owner, key, "unset"), UNSAMPLED_NODES),
            fix(review, say(check, "for a cluster of this size, set %s: %ld", key, percent)));
    }
    if (candidate_percentage(profile) < candidates) {
        add_warning(check, "preemption_sampling", subject,
                    "kube-scheduler considers only some nodes for preemption, and slicewise may "
                    "have to refuse all of those",
                    fix(review, say(check,
                                    "set minCandidateNodesPercentage: %ld in the profile's "
                                    "DefaultPreemption args",
                                    candidates)));
    }
}

static void review_setup(const struct review *review)
{
    const struct setup *setup = review->setup;
    const struct yaml_node *profile = first_of(setup->file.root, "profiles");

    if (!same_text(yaml_text(setup->file.root, "kind"), "KubeSchedulerConfiguration")) {
        add_error(review->check, "bad_scheduler_config", review->name,
                  setup->fault ? setup->fault : "this is no KubeSchedulerConfiguration",
                  fix(review, "start again from the output of slicewise scheduler-config"));
        return;
    }
    if (!calls_us(review->facts, setup)) {
        add_error(review->check, "no_extender", review->name, "no extender entry is slicewise's",
                  fix(review, "add one with slicewise scheduler-config --merge FILE [--url URL]"));
        return;
    }
    review_verb(review, "filterVerb", "no_filter_verb", "modes and limits are not enforced");
    review_verb(review, "prioritizeVerb", "no_prioritize_verb", "slicewise ranks no nodes");
    review_verb(review, "preemptVerb", "no_preempt_verb",
                "pods are evicted from nodes that slicewise then refuses");
    EACH_ENTRY_WITH(entry, review->facts, setup, "urlPrefix") {
        review_entry(review, entry);
    }
    review_type(review, setup->file.root, "percentageOfNodesToScore", false);
    review_sampling(review, profile);
    while (profile && (profile = profile->next)) {
        review_sampling(review, profile);
    }
}

void check_scheduler_config(struct check *check, const struct facts *facts)
{
    const char *names = NULL;

    if (!facts->setups) {
        skip_without_setup(check, facts);
        return;
    }
    for (const struct setup *setup = facts->setups; setup; setup = setup->next) {
        struct review review = {check, facts, setup, setup->file.name,
                                first_of(facts->request->recommended, "extenders")};

        review_setup(&review);
        names = names ? say(check, "%s, %s", names, review.name) : review.name;
    }
    pass(check, say(check, "as recommended in %s", names));
}
