/* A merge first takes out what an earlier one marked, then adds and marks what the file lacks. So
 * it can be repeated, and undone. */
#include "schedconfig.h"

struct merge {
    struct arena *arena;
    struct yaml_file *file;
    note_printer *note;
    struct error *error;
    struct yaml_file recommended;
    const char *usual_url;
    const char *url;
};

static bool is_marked(const struct yaml_node *item)
{
    return item && item->beside && text_starts_with(item->beside, MANAGED_MARK);
}

static struct yaml_node *mark(struct yaml_node *item)
{
    item->beside = MANAGED_MARK;
    return item;
}

/* A bare key reads as null, which kube-scheduler takes for unset. */
static bool expect_kind(struct merge *merge, struct yaml_node *item, enum yaml_kind kind)
{
    static const char *const names[] = {
        [YAML_SCALAR] = "one value", [YAML_LIST] = "a list", [YAML_MAP] = "a map"};

    if (item->kind == YAML_NULL && kind != YAML_SCALAR) {
        item->kind = kind;
        item->text = NULL;
    }
    return item->kind == kind ||
           FAIL(merge->error, "%s:%u: %s: expected %s", merge->file->name, item->line,
                item->key ? item->key : "list entry", names[kind]);
}

static bool expect_list_of_maps(struct merge *merge, struct yaml_node *list)
{
    if (list && !expect_kind(merge, list, YAML_LIST)) {
        return false;
    }
    YAML_FOR_EACH(entry, list) {
        if (!expect_kind(merge, entry, YAML_MAP)) {
            return false;
        }
    }
    return true;
}

static bool expect_header(struct merge *merge, const char *key)
{
    const char *wanted = yaml_text(merge->recommended.root, key);
    const struct yaml_node *found = yaml_member(merge->file->root, key);

    return (found && same_text(found->text, wanted)) ||
           FAIL(merge->error, "%s:%u: expected %s: %s", merge->file->name,
                found ? found->line : merge->file->root->line, key, wanted);
}

/* A file without profiles runs the default scheduler. */
static bool has_other_profiles(const struct yaml_node *root, const char *name)
{
    const struct yaml_node *profiles = yaml_member(root, "profiles");
    const struct yaml_node *first = profiles ? profiles->first : NULL;

    return !first || first->next || !same_text(yaml_text(first, "schedulerName"), name);
}

static bool begin(struct merge *merge, const struct scheduler_wishes *wishes)
{
    struct yaml_node *root = merge->file->root;
    struct scheduler_wishes for_file = *wishes;
    struct yaml_file usual;

    for_file.has_other_profiles = has_other_profiles(root, wishes->scheduler_name);
    if (!scheduler_file_recommend(merge->arena, &(struct scheduler_wishes){0}, &usual,
                                  merge->error) ||
        !scheduler_file_recommend(merge->arena, &for_file, &merge->recommended, merge->error)) {
        return false;
    }
    merge->usual_url = yaml_text(yaml_member(usual.root, "extenders")->first, "urlPrefix");
    merge->url = wishes->url ? wishes->url : merge->usual_url;
    return expect_header(merge, "kind") && expect_header(merge, "apiVersion") &&
           expect_list_of_maps(merge, yaml_member(root, "extenders")) &&
           expect_list_of_maps(merge, yaml_member(root, "profiles"));
}

/* Taking out */

static size_t length_without_slash(const char *url)
{
    return strlen(url) - text_ends_with(url, "/");
}

static bool same_url(const char *a, const char *b)
{
    return a && length_without_slash(a) == length_without_slash(b) &&
           strncmp(a, b, length_without_slash(a)) == 0;
}

static bool is_our_extender(const struct merge *merge, const struct yaml_node *extender)
{
    const char *url = yaml_text(extender, "urlPrefix");

    return is_marked(yaml_member(extender, "urlPrefix")) || same_url(url, merge->url) ||
           same_url(url, merge->usual_url);
}

static size_t remove_extenders(const struct merge *merge)
{
    struct yaml_node *extenders = yaml_member(merge->file->root, "extenders");
    size_t removed = 0;

    YAML_FOR_EACH(extender, extenders) {
        if (is_our_extender(merge, extender)) {
            yaml_remove(extenders, extender);
            removed++;
        }
    }
    return removed;
}

static bool names_its_entry(const struct yaml_node *item)
{
    return same_text(item->key, "name") || same_text(item->key, "schedulerName");
}

/* A list entry of ours that is down to its name. */
static bool is_bare_entry(const struct yaml_node *item)
{
    return !item->key && item->first && is_marked(item->first) && names_its_entry(item->first) &&
           !item->first->next;
}

/* The default profile is implied only while no other is listed. */
static bool is_needed_profile(const struct yaml_node *list, const struct yaml_node *entry)
{
    bool has_others = false;

    YAML_FOR_EACH(other, list) {
        has_others |= !is_bare_entry(other);
    }
    return has_others && same_text(yaml_text(entry, "schedulerName"), DEFAULT_SCHEDULER);
}

/* What the user has since put under a marked key stays, with the keys and names that lead to it. */
static void remove_marked(struct yaml_node *parent)
{
    YAML_FOR_EACH(child, parent) {
        remove_marked(child);
    }
    YAML_FOR_EACH(child, parent) {
        bool is_spent_key = is_marked(child) && !child->first && !names_its_entry(child);

        if (is_spent_key || (is_bare_entry(child) && !is_needed_profile(parent, child))) {
            yaml_remove(parent, child);
        }
    }
}

/* Adding */

static void mark_all(struct yaml_node *item)
{
    if (item->key) {
        mark(item);
    }
    YAML_FOR_EACH(child, item) {
        mark_all(child);
    }
}

static struct yaml_node *entry_named(const struct yaml_node *list, const char *key,
                                     const char *name)
{
    YAML_FOR_EACH(entry, list) {
        if (same_text(yaml_text(entry, key), name)) {
            return entry;
        }
    }
    return NULL;
}

static void note_if_different(const struct merge *merge, const struct yaml_node *theirs,
                              const struct yaml_node *ours)
{
    if (theirs && ours && theirs->kind == YAML_SCALAR && !same_text(theirs->text, ours->text)) {
        merge->note("%s:%u: kept %s: %s, though %s is recommended", merge->file->name, theirs->line,
                    theirs->key, theirs->text, ours->text);
    }
}

/* Gives `parent` the setting `ours`, or those parts of it that the user has not set. */
static bool supply(struct merge *merge, struct yaml_node *parent, const struct yaml_node *ours)
{
    struct yaml_node *theirs = ours->key ? yaml_member(parent, ours->key)
                                         : entry_named(parent, "name", yaml_text(ours, "name"));

    if (!theirs || theirs->kind == YAML_NULL) {
        yaml_remove(parent, theirs);
        mark_all(yaml_add_copy(merge->arena, parent, ours));
        return true;
    }
    if (!expect_kind(merge, theirs, ours->kind)) {
        return false;
    }
    note_if_different(merge, theirs, ours);
    YAML_FOR_EACH(part, ours) {
        if (!supply(merge, theirs, part)) {
            return false;
        }
    }
    return true;
}

static struct yaml_node *top_list(struct merge *merge, const char *key)
{
    struct yaml_node *list = yaml_member(merge->file->root, key);

    return list ? list : mark(yaml_add(merge->arena, merge->file->root, key, YAML_LIST));
}

static void add_profile(struct merge *merge, struct yaml_node *profiles, const char *name)
{
    struct yaml_node *profile = yaml_add(merge->arena, profiles, NULL, YAML_MAP);

    mark(yaml_set_string(merge->arena, profile, "schedulerName", name));
}

/* A file without profiles, or with one that has no name, runs the default scheduler. */
static struct yaml_node *list_profiles(struct merge *merge, const char *wanted_name)
{
    struct yaml_node *profiles = top_list(merge, "profiles");

    if (!profiles->first) {
        add_profile(merge, profiles, DEFAULT_SCHEDULER);
    }
    struct yaml_node *unnamed = entry_named(profiles, "schedulerName", NULL);
    if (unnamed && (wanted_name || !unnamed->first)) {
        yaml_set_string(merge->arena, unnamed, "schedulerName", DEFAULT_SCHEDULER);
    }
    if (wanted_name && !entry_named(profiles, "schedulerName", wanted_name)) {
        add_profile(merge, profiles, wanted_name);
    }
    return profiles;
}

/* Extenders serve every profile, so each needs the recommended plugin arguments. */
static bool supply_profiles(struct merge *merge, const char *wanted_name)
{
    const struct yaml_node *root = merge->recommended.root;
    const struct yaml_node *profiles = list_profiles(merge, wanted_name);

    YAML_FOR_EACH(profile, profiles) {
        note_if_different(merge, yaml_member(profile, "percentageOfNodesToScore"),
                          yaml_member(root, "percentageOfNodesToScore"));
        YAML_FOR_EACH(setting, yaml_member(root, "profiles")->first) {
            if (!names_its_entry(setting) && !supply(merge, profile, setting)) {
                return false;
            }
        }
    }
    return true;
}

/* kube-scheduler will not start if two extenders list one resource. Our second entry filters the
 * pods of a resource that the first lacks, but cannot hold them back. */
static bool give_up_claimed(struct merge *merge, bool fails_open)
{
    struct yaml_node *ours =
        yaml_member(yaml_member(merge->recommended.root, "extenders")->first, "managedResources");

    YAML_FOR_EACH(extender, yaml_member(merge->file->root, "extenders")) {
        YAML_FOR_EACH(claim, yaml_member(extender, "managedResources")) {
            const char *name = yaml_text(claim, "name");
            struct yaml_node *claimed = name ? entry_named(ours, "name", name) : NULL;

            if (claimed && !fails_open) {
                return FAIL(merge->error,
                            "%s:%u: another extender manages %s, and kube-scheduler allows only "
                            "one: remove it there, or give --fail-open",
                            merge->file->name, claim->line, name);
            }
            yaml_remove(ours, claimed);
        }
    }
    return true;
}

static void add_extenders(struct merge *merge, const struct yaml_node *ours)
{
    struct yaml_node *extenders = top_list(merge, ours->key);

    YAML_FOR_EACH(extender, ours) {
        yaml_add_copy(merge->arena, extenders, extender);
    }
}

static bool supply_top_level(struct merge *merge, const struct yaml_node *setting,
                             const struct scheduler_wishes *wishes)
{
    /* How a scheduler connects and whom it elects are settled in a file that already works. */
    if (same_text(setting->key, "clientConnection") || same_text(setting->key, "leaderElection")) {
        return true;
    }
    if (same_text(setting->key, "profiles")) {
        return supply_profiles(merge, wishes->scheduler_name);
    }
    if (same_text(setting->key, "extenders")) {
        add_extenders(merge, setting);
        return true;
    }
    return supply(merge, merge->file->root, setting);
}

bool scheduler_file_merge(struct arena *arena, struct yaml_file *file,
                          const struct scheduler_wishes *wishes, note_printer *note,
                          struct error *error)
{
    struct merge merge = {.arena = arena, .file = file, .note = note, .error = error};

    if (!begin(&merge, wishes)) {
        return false;
    }
    remove_extenders(&merge);
    remove_marked(file->root);
    if (!give_up_claimed(&merge, wishes->fails_open)) {
        return false;
    }
    YAML_FOR_EACH(setting, merge.recommended.root) {
        if (!supply_top_level(&merge, setting, wishes)) {
            return false;
        }
    }
    return true;
}

bool scheduler_file_remove(struct arena *arena, struct yaml_file *file,
                           const struct scheduler_wishes *wishes, note_printer *note,
                           struct error *error)
{
    struct merge merge = {.arena = arena, .file = file, .note = note, .error = error};

    if (!begin(&merge, wishes)) {
        return false;
    }
    if (remove_extenders(&merge) == 0) {
        note("%s has no extender at %s; if slicewise is elsewhere, give --url", file->name,
             merge.url);
    }
    remove_marked(file->root);
    return true;
}
