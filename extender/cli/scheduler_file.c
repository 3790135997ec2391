/* The recommended file, adapted to the user's wishes. */
#include "scheduler_file.h"

#include <inttypes.h>

#include "base/embed.h"
#include "policy/sampling.h"

EMBED(recommended_scheduler_text, "config/kube-scheduler.yaml");

/* Replaces a setting's comment, where the file's own would no longer be true. */
static void explain(struct yaml_item *setting, const char *comment)
{
    if (setting) {
        setting->above = comment;
    }
}

static void drop(struct yaml_item *map, const char *key)
{
    yaml_remove(map, yaml_member(map, key));
}

static void set_if_given(struct arena *arena, struct yaml_item *map, const char *key,
                         const char *text)
{
    if (text) {
        yaml_set_string(arena, map, key, text);
    }
}

static void set_address(struct arena *arena, struct yaml_item *extender,
                        const struct scheduler_wishes *wishes)
{
    set_if_given(arena, extender, "urlPrefix", wishes->url);
    yaml_member(extender, "urlPrefix")->beside = MANAGED_MARK;
    if (!wishes->ca_file) {
        return;
    }
    yaml_set_literal(arena, extender, "enableHTTPS", "true");
    struct yaml_item *tls = yaml_add(arena, extender, "tlsConfig", YAML_MAP);
    set_if_given(arena, tls, "caFile", wishes->ca_file);
    set_if_given(arena, tls, "certFile", wishes->cert_file);
    set_if_given(arena, tls, "keyFile", wishes->key_file);
    set_if_given(arena, tls, "serverName", wishes->server_name);
}

/* Go adds up the parts of a duration, as in "2s500ms". */
static void extend_timeout(struct arena *arena, struct yaml_item *extender, int64_t milliseconds)
{
    const char *usual = yaml_member_text(extender, "httpTimeout");
    const char *longer = arena_printf(arena, "%s%" PRId64 "ms", usual, milliseconds);

    yaml_set_literal(arena, extender, "httpTimeout", longer);
}

static void set_sampling(struct arena *arena, struct yaml_item *root, size_t nodes)
{
    const char *percent = arena_printf(arena, "%" PRId32, sampling_percent(nodes));

    explain(
        yaml_set_literal(arena, root, "percentageOfNodesToScore", percent),
        arena_printf(arena, "\n# Scoring all of %zu nodes would slow kube-scheduler.\n", nodes));
}

static void rename_scheduler(struct arena *arena, struct yaml_item *root, const char *name)
{
    struct yaml_item *election = yaml_add(arena, root, "leaderElection", YAML_MAP);

    yaml_set_string(arena, yaml_member(root, "profiles")->first, "schedulerName", name);
    yaml_set_string(arena, election, "resourceName", name);
    explain(election, "\n# On the default scheduler's lease, only one of the two would work.\n");
}

/* managedResources gates every verb of an entry, so scoring all pods takes a second one. */
static void make_strict(struct arena *arena, struct yaml_item *extenders, const struct names *held)
{
    struct yaml_item *filter = extenders->first;
    struct yaml_item *scorer = yaml_add_copy(arena, extenders, filter);

    drop(filter, "prioritizeVerb");
    drop(filter, "weight");
    explain(yaml_set_literal(arena, filter, "ignorable", "false"),
            "# Pods that request one of the resources below wait while slicewise is down.\n");
    struct yaml_item *resources = yaml_add(arena, filter, "managedResources", YAML_LIST);
    for (size_t i = 0; i < held->count; i++) {
        yaml_set_string(arena, yaml_add(arena, resources, NULL, YAML_MAP), "name", held->items[i]);
    }
    drop(scorer, "filterVerb");
    drop(scorer, "preemptVerb");
    explain(yaml_member(scorer, "ignorable"), "# All other pods go on without its scores.\n");
}

bool scheduler_file_recommend(struct arena *arena, const struct scheduler_wishes *wishes,
                              struct yaml_file *file, struct error *error)
{
    if (!yaml_file_read(arena, "config/kube-scheduler.yaml", span_of(recommended_scheduler_text),
                        file, error)) {
        return false;
    }
    struct yaml_item *extenders = yaml_member(file->root, "extenders");

    explain(file->root->first, "# kube-scheduler with slicewise, at the recommended settings.\n");
    set_address(arena, extenders->first, wishes);
    if (sampling_percent(wishes->nodes) < 100) {
        set_sampling(arena, file->root, wishes->nodes);
    }
    if (wishes->extra_wait_ms > 0) {
        extend_timeout(arena, extenders->first, wishes->extra_wait_ms);
    }
    if (wishes->held_resources.count > 0) {
        make_strict(arena, extenders, &wishes->held_resources);
    }
    if (wishes->scheduler_name && !same_text(wishes->scheduler_name, DEFAULT_SCHEDULER)) {
        rename_scheduler(arena, file->root, wishes->scheduler_name);
    }
    return !arena->exhausted || FAIL(error, "out of memory");
}
