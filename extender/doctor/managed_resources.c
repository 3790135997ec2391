/* Does managedResources keep some GPU pods from slicewise? */
#include "setup.h"

static bool covers(const struct yaml_node *entry, const char *resource)
{
    YAML_FOR_EACH(managed, yaml_member(entry, "managedResources")) {
        if (same_text(yaml_text(managed, "name"), resource)) {
            return true;
        }
    }
    return !first_of(entry, "managedResources");
}

static bool gets_calls_for(const struct facts *facts, const struct setup *setup, const char *verb,
                           const char *resource)
{
    EACH_ENTRY_WITH(entry, facts, setup, verb) {
        if (covers(entry, resource)) {
            return true;
        }
    }
    return false;
}

static void review_resource(struct check *check, const struct facts *facts,
                            const struct setup *setup, const char *resource)
{
    static const char *const verbs[] = {"filterVerb", "prioritizeVerb", "preemptVerb", NULL};
    const char *edit = "add the name";
    const struct yaml_node *filter = first_with(facts, setup, "filterVerb");

    for (const char *const *verb = verbs; *verb; verb++) {
        if (first_with(facts, setup, *verb) && !gets_calls_for(facts, setup, *verb, resource)) {
            add_error(check, "unmanaged_resource", setup->file.name,
                      say(check,
                          "managedResources lacks %s, so kube-scheduler never asks slicewise about "
                          "pods that request it",
                          resource),
                      setup_fix(check, setup, edit));
            return;
        }
    }
    if (filter && !is_set(filter, "ignorable") && !covers(filter, resource)) {
        add_warning(
            check, "unheld_resource", setup->file.name,
            say(check, "managedResources lacks %s, so its pods do not wait in an outage", resource),
            setup_fix(check, setup, edit));
    }
}

static void review_ignored_resources(struct check *check, const struct facts *facts,
                                     const struct setup *setup)
{
    EACH_ENTRY_WITH(entry, facts, setup, "urlPrefix") {
        YAML_FOR_EACH(managed, yaml_member(entry, "managedResources")) {
            if (is_set(managed, "ignoredByScheduler")) {
                add_error(check, "ignored_by_scheduler", text_or(managed, "name", ""),
                          "ignoredByScheduler is set for these resources, so nothing checks that a "
                          "node has them free",
                          setup_fix(check, setup, "remove ignoredByScheduler"));
            }
        }
    }
}

static void review_claiming_pod(struct check *check, const struct setup *setup,
                                const struct yaml_node *filter, const struct pod *pod)
{
    const char *name = say(check, "%s/%s", pod->namespace_name, pod->name);

    if (!pod->zero_request) {
        add_warning(check, "unmanaged_pod", name,
                    "these pods get GPUs only from claims, so their needs are ignored in an outage",
                    "add " MANAGED_RESOURCE ": 0 to a container's limits in their templates, or "
                    "run the admission webhook, which adds it");
    }
    const char *resource = pod->zero_request ? pod->zero_request : MANAGED_RESOURCE;
    if (!covers(filter, resource)) {
        add_warning(
            check, "unheld_resource", name,
            say(check, "managedResources lacks %s, so its pods do not wait in an outage", resource),
            setup_fix(check, setup, "add the name"));
    }
}

void review_claiming_pods(struct check *check, const struct facts *facts, const struct setup *setup)
{
    const struct yaml_node *filter = first_with(facts, setup, "filterVerb");

    if (!first_of(filter, "managedResources") || is_set(filter, "ignorable")) {
        return;
    }
    FOR_EACH_POD(info, facts->pods) {
        if (request_has_needs_of_claims_only(info->request) &&
            has_profile(setup, info->pod->scheduler_name)) {
            review_claiming_pod(check, setup, filter, info->pod);
        }
    }
}

void check_managed_resources(struct check *check, const struct facts *facts)
{
    size_t reviewed = 0;

    if (lacks_setup(check, facts) || lacks(check, facts, TOPIC_NODES)) {
        return;
    }
    for (const struct setup *setup = facts->setups; setup; setup = setup->next) {
        review_ignored_resources(check, facts, setup);
        FOR_EACH_NODE(node, facts->cluster) {
            for (size_t i = 0; i < node->pool_count; i++) {
                if (!node->pools[i].takes_only_claims) {
                    review_resource(check, facts, setup, node->pools[i].resource);
                    reviewed++;
                }
            }
        }
    }
    if (reviewed == 0) {
        skip(check, "no node advertises a GPU resource", "run again once one does");
    } else {
        pass(check, "the config sends slicewise the pods of every GPU resource of the nodes");
    }
}
