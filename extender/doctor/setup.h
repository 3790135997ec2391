/* Reading kube-scheduler's configs. Each function takes NULL for an item. */
#ifndef SLICEWISE_DOCTOR_SETUP_H
#define SLICEWISE_DOCTOR_SETUP_H

#include "check.h"

#define DEFAULT_PROFILE "default-scheduler"

/* A member that is absent or empty reads as NULL, the fallback, 0 or false. */
const struct yaml_node *first_of(const struct yaml_node *map, const char *key);
const char *text_or(const struct yaml_node *map, const char *key, const char *fallback);
long number_at(const struct yaml_node *map, const char *key);
bool is_set(const struct yaml_node *map, const char *key);

bool is_whole_number(const char *text);

/* The first of slicewise's extender entries that sets `key`: in a file, or from `entry` on. */
const struct yaml_node *first_with(const struct facts *facts, const struct setup *setup,
                                   const char *key);
const struct yaml_node *next_with(const struct facts *facts, const struct yaml_node *entry,
                                  const char *key);

#define EACH_ENTRY_WITH(entry, facts, setup, key)                                                  \
    for (const struct yaml_node *(entry) = first_with(facts, setup, key); (entry);                 \
         (entry) = next_with(facts, (entry)->next, key))

/* It is the entry for the pods that managedResources leaves out. */
bool is_for_unlisted(const struct yaml_node *entry);

bool calls_us(const struct facts *facts, const struct setup *setup);

/* NULL names the default scheduler. */
bool has_profile(const struct setup *setup, const char *scheduler_name);

/* A profile of this name calls slicewise. */
bool scheduler_is_ours(const struct facts *facts, const char *scheduler_name);

/* The name of a profile that calls slicewise; NULL if there is none. */
const char *our_scheduler(const struct facts *facts);

/* Says why no scheduler config was found. */
void skip_without_setup(struct check *check, const struct facts *facts);

/* Skips the check, and returns true, unless some scheduler config calls slicewise. */
bool lacks_setup(struct check *check, const struct facts *facts);

/* Adds to an edit how to put it in force: kube-scheduler reads its file only once. */
const char *setup_fix(struct check *check, const struct setup *setup, const char *edit);

#endif
