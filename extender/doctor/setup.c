#include "setup.h"

#include <math.h>
#include <stdlib.h>

const struct yaml_node *first_of(const struct yaml_node *map, const char *key)
{
    const struct yaml_node *list = yaml_member(map, key);

    return list ? list->first : NULL;
}

const char *text_or(const struct yaml_node *map, const char *key, const char *fallback)
{
    const char *text = yaml_text(map, key);

    return text && *text ? text : fallback;
}

/* YAML has many spellings of one, such as 10.0 and 1e1. */
static bool read_whole_number(const char *text, long *number)
{
    char *end = NULL;
    double value = strtod(text, &end);
    bool is_whole = end != text && !*end && fabs(value) <= INT32_MAX && value == floor(value);

    *number = is_whole ? (long)value : 0;
    return is_whole;
}

bool is_whole_number(const char *text)
{
    long ignored = 0;

    return text && read_whole_number(text, &ignored);
}

long number_at(const struct yaml_node *map, const char *key)
{
    long number = 0;

    read_whole_number(text_or(map, key, "0"), &number);
    return number;
}

bool is_set(const struct yaml_node *map, const char *key)
{
    struct yaml_node node = {.kind = YAML_SCALAR, .text = text_or(map, key, "false")};
    bool value = false;

    return yaml_to_bool(&node, &value) && value;
}

/* It bears the mark of scheduler-config, or its address gives it away. */
static bool is_ours(const struct facts *facts, const struct yaml_node *entry)
{
    const struct yaml_node *usual =
        yaml_member(first_of(facts->request->recommended, "extenders"), "urlPrefix");
    const struct yaml_node *url = yaml_member(entry, "urlPrefix");

    if (!url || !url->text) {
        return false;
    }
    return same_text(url->beside, usual->beside) || strstr(url->text, strrchr(usual->text, ':')) ||
           strstr(url->text, "slicewise") || same_text(url->text, facts->request->server);
}

const struct yaml_node *next_with(const struct facts *facts, const struct yaml_node *entry,
                                  const char *key)
{
    while (entry && !(is_ours(facts, entry) && text_or(entry, key, NULL))) {
        entry = entry->next;
    }
    return entry;
}

const struct yaml_node *first_with(const struct facts *facts, const struct setup *setup,
                                   const char *key)
{
    return next_with(facts, first_of(setup->file.root, "extenders"), key);
}

bool is_for_unlisted(const struct yaml_node *entry)
{
    return text_starts_with(text_or(entry, "filterVerb", ""), "unlisted/");
}

bool calls_us(const struct facts *facts, const struct setup *setup)
{
    return first_with(facts, setup, "urlPrefix") != NULL;
}

const char *our_scheduler(const struct facts *facts)
{
    for (const struct setup *setup = facts->setups; setup; setup = setup->next) {
        if (calls_us(facts, setup)) {
            return text_or(first_of(setup->file.root, "profiles"), "schedulerName",
                           DEFAULT_PROFILE);
        }
    }
    return NULL;
}

bool has_profile(const struct setup *setup, const char *scheduler_name)
{
    const char *name = scheduler_name ? scheduler_name : DEFAULT_PROFILE;
    const struct yaml_node *profile = first_of(setup->file.root, "profiles");
    bool has = !profile && same_text(name, DEFAULT_PROFILE);

    for (; profile; profile = profile->next) {
        has |= same_text(name, text_or(profile, "schedulerName", DEFAULT_PROFILE));
    }
    return has;
}

bool scheduler_is_ours(const struct facts *facts, const char *scheduler_name)
{
    for (const struct setup *setup = facts->setups; setup; setup = setup->next) {
        if (has_profile(setup, scheduler_name) && calls_us(facts, setup)) {
            return true;
        }
    }
    return false;
}

void skip_without_setup(struct check *check, const struct facts *facts)
{
    const struct gap *gap = &facts->gaps[TOPIC_INSTALLED_CONFIGS];

    if (gap->reason) {
        skip(check, say(check, "no scheduler config: %s", gap->reason),
             say(check, "pass --scheduler-config FILE, or %s", gap->enable));
    } else {
        skip(check, "no ConfigMap of the chart holds a scheduler config",
             "pass --scheduler-config FILE, the file that kube-scheduler's --config names");
    }
}

bool lacks_setup(struct check *check, const struct facts *facts)
{
    if (!facts->setups) {
        skip_without_setup(check, facts);
    } else if (!our_scheduler(facts)) {
        skip(check, "no scheduler config calls slicewise",
             "fix what the scheduler-config check found");
    }
    return !our_scheduler(facts);
}

const char *setup_fix(struct check *check, const struct setup *setup, const char *edit)
{
    return say(check, "%s, %s", edit,
               setup->is_installed
                   ? "by helm upgrade, or in the ConfigMap followed by kubectl rollout restart"
                   : "and restart kube-scheduler");
}
