/* The checks, and how they record what they find. */
#ifndef SLICEWISE_DOCTOR_CHECK_H
#define SLICEWISE_DOCTOR_CHECK_H

#include "facts.h"

/* Text that lasts as long as the diagnosis. Never NULL. */
const char *say(struct check *check, const char *format, ...) PRINTF_LIKE(2, 3);

/* `subject` is copied, and may be NULL. Findings that read the same are gathered into one. */
void add_warning(struct check *check, const char *code, const char *subject, const char *message,
                 const char *fix);
void add_error(struct check *check, const char *code, const char *subject, const char *message,
               const char *fix);

/* Each ends a check. Neither has an effect on one that has findings. */
void pass(struct check *check, const char *summary);
void skip(struct check *check, const char *reason, const char *enable);

/* Skips the check, and returns true, if the topic is not known. */
bool lacks(struct check *check, const struct facts *facts, enum topic topic);

/* DRA offers GPUs on it, and no device plugin does. */
bool has_only_dra_gpus(const struct node_info *node);

/* Of slicewise's service accounts, or of the caller if none was seen. `rights` says if the API
 * server cannot be asked. */
void review_dra_rights(struct check *check, const struct facts *facts);

/* Names the pods with needs and only claims that this config does not hold back in an outage. */
void review_claiming_pods(struct check *check, const struct facts *facts,
                          const struct setup *setup);

typedef void check_function(struct check *check, const struct facts *facts);

check_function check_rights;
check_function check_running;
check_function check_config;
check_function check_nodes;
check_function check_plugin_config;
check_function check_scheduler_config;
check_function check_managed_resources;
check_function check_extender;
check_function check_other_schedulers;
check_function check_other_systems;
check_function check_kubernetes_version;
check_function check_scheduler_version;
check_function check_slicewise_version;
check_function check_measurements;
check_function check_dra;
check_function check_autoscaler;
check_function check_kueue;

#endif
