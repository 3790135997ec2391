/* KubeSchedulerConfiguration files: the recommended one, and a user's with it merged in. */
#ifndef SLICEWISE_CLI_SCHEDULER_FILE_H
#define SLICEWISE_CLI_SCHEDULER_FILE_H

#include "base/yaml_edit.h"
#include "policy/model/objects.h"

#define DEFAULT_SCHEDULER "default-scheduler"

/* Stands beside each line that a later merge may replace, and that removal takes out. */
#define MANAGED_MARK "# managed by slicewise"

/* How the file should differ from config/kube-scheduler.yaml. Zero means "not at all". */
struct scheduler_wishes {
    const char *url;
    const char *scheduler_name;
    const char *ca_file;
    const char *cert_file;
    const char *key_file;
    const char *server_name;
    size_t nodes;                /* in the cluster */
    int64_t extra_wait_ms;       /* how much longer than by default filter may wait */
    struct names held_resources; /* for managedResources */
    bool fails_open;
};

bool scheduler_file_recommend(struct arena *arena, const struct scheduler_wishes *wishes,
                              struct yaml_file *file, struct error *error);

/* Both change `file`, and tell the user on standard error what they left alone. */
bool scheduler_file_merge(struct arena *arena, struct yaml_file *file,
                          const struct scheduler_wishes *wishes, struct error *error);
bool scheduler_file_remove(struct arena *arena, struct yaml_file *file,
                           const struct scheduler_wishes *wishes, struct error *error);

#endif
