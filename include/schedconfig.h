/* KubeSchedulerConfiguration files: the recommended one, and a user's with it merged in. */
#ifndef SLICEWISE_SCHEDCONFIG_H
#define SLICEWISE_SCHEDCONFIG_H

#include "base/yaml_edit.h"
#include "policy/model/objects.h"
#include "policy/model/settings.h"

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
    bool has_other_profiles; /* than scheduler_name, and their pods must not wait for slicewise */
};

/* The names for managedResources: start, add each node of the cluster if it was read, and finish,
 * which sorts them and fails if there are too many. The arena has no limit. */
struct names held_resources_start(struct arena *arena, const struct settings *settings);
void held_resources_add_node(struct arena *arena, struct names *held,
                             const struct settings *settings, const struct node *node);
bool held_resources_finish(struct names *held, struct error *error);

bool scheduler_file_recommend(struct arena *arena, const struct scheduler_wishes *wishes,
                              struct yaml_file *file, struct error *error);

typedef void note_printer(const char *format, ...) PRINTF_LIKE(1, 2);

/* Both change `file`, and note for the user what they left alone. */
bool scheduler_file_merge(struct arena *arena, struct yaml_file *file,
                          const struct scheduler_wishes *wishes, note_printer *note,
                          struct error *error);
bool scheduler_file_remove(struct arena *arena, struct yaml_file *file,
                           const struct scheduler_wishes *wishes, note_printer *note,
                           struct error *error);

#endif
