/* The recommended file, adapted to the user's wishes. */
#include <inttypes.h>

#include "base/embed.h"
#include "policy/schedule/sampling.h"
#include "schedconfig.h"

EMBED(recommended_scheduler_text, "config/kube-scheduler.yaml");

/* Replaces a setting's comment, where the file's own would no longer be true. */
static void explain(struct yaml_node *setting, const char *comment)
{
    setting->above = comment;
}

static void set_if_given(struct arena *arena, struct yaml_node *map, const char *key,
                         const char *text)
{
    if (text) {
        yaml_set_string(arena, map, key, text);
    }
}

static void set_address(struct arena *arena, struct yaml_node *extender,
                        const struct scheduler_wishes *wishes)
{
    set_if_given(arena, extender, "urlPrefix", wishes->url);
    yaml_member(extender, "urlPrefix")->beside = MANAGED_MARK;
    if (!wishes->ca_file) {
        return;
    }
    yaml_set_literal(arena, extender, "enableHTTPS", "true");
    struct yaml_node *tls = yaml_add(arena, extender, "tlsConfig", YAML_MAP);
    set_if_given(arena, tls, "caFile", wishes->ca_file);
    set_if_given(arena, tls, "certFile", wishes->cert_file);
    set_if_given(arena, tls, "keyFile", wishes->key_file);
    set_if_given(arena, tls, "serverName", wishes->server_name);
}

/* Go adds up the parts of a duration, as in "2s500ms". */
static void extend_timeout(struct arena *arena, struct yaml_node *extender, int64_t milliseconds)
{
    const char *usual = yaml_text(extender, "httpTimeout");
    const char *longer = arena_printf(arena, "%s%" PRId64 "ms", usual, milliseconds);

    yaml_set_literal(arena, extender, "httpTimeout", longer);
}

static void set_sampling(struct arena *arena, struct yaml_node *root, size_t nodes)
{
    const char *percent = arena_printf(arena, "%" PRId32, sampling_percent(nodes));

    explain(
        yaml_set_literal(arena, root, "percentageOfNodesToScore", percent),
        arena_printf(arena, "\n# Scoring all of %zu nodes would slow kube-scheduler.\n", nodes));
}

static void rename_scheduler(struct arena *arena, struct yaml_node *root, const char *name)
{
    struct yaml_node *election = yaml_add(arena, root, "leaderElection", YAML_MAP);

    yaml_set_string(arena, yaml_member(root, "profiles")->first, "schedulerName", name);
    yaml_set_string(arena, election, "resourceName", name);
    explain(election, "\n# On the default scheduler's lease, only one of the two would work.\n");
}

static void list_resources(struct arena *arena, struct yaml_node *extender,
                           const struct names *held)
{
    struct yaml_node *resources = yaml_member(extender, "managedResources");

    while (resources->first) {
        yaml_remove(resources, resources->first);
    }
    for (size_t i = 0; i < held->count; i++) {
        yaml_set_string(arena, yaml_add(arena, resources, NULL, YAML_MAP), "name", held->items[i]);
    }
}

/* Only pods that name a second scheduler come to it, so all of them can wait. */
static void keep_one_entry(struct yaml_node *extenders)
{
    struct yaml_node *entry = extenders->first;

    yaml_remove(extenders, entry->next);
    yaml_remove(entry, yaml_member(entry, "managedResources"));
    explain(extenders, "\n# One entry serves every pod that names this scheduler.\n");
}

static void fail_open(struct arena *arena, struct yaml_node *extender)
{
    explain(yaml_set_literal(arena, extender, "ignorable", "true"),
            "# These pods are placed while slicewise is down, whatever needs they state.\n");
}

bool scheduler_file_recommend(struct arena *arena, const struct scheduler_wishes *wishes,
                              struct yaml_file *file, struct error *error)
{
    if (!yaml_file_read(arena, "config/kube-scheduler.yaml", span_of(recommended_scheduler_text),
                        file, error)) {
        return false;
    }
    struct yaml_node *extenders = yaml_member(file->root, "extenders");

    explain(file->root->first, "# kube-scheduler with slicewise, at the recommended settings.\n");
    YAML_FOR_EACH(extender, extenders) {
        set_address(arena, extender, wishes);
    }
    if (sampling_percent(wishes->nodes) < 100) {
        set_sampling(arena, file->root, wishes->nodes);
    }
    if (wishes->extra_wait_ms > 0) {
        extend_timeout(arena, extenders->first, wishes->extra_wait_ms);
    }
    if (wishes->held_resources.count > 0) {
        list_resources(arena, extenders->first, &wishes->held_resources);
    }
    if (wishes->fails_open) {
        fail_open(arena, extenders->first);
    }
    if (wishes->scheduler_name && !same_text(wishes->scheduler_name, DEFAULT_SCHEDULER)) {
        rename_scheduler(arena, file->root, wishes->scheduler_name);
        if (!wishes->has_other_profiles) {
            keep_one_entry(extenders);
        }
    }
    return true;
}
