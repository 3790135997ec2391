/* Files of objects that do not exist yet. Their pods may depend on claims, classes and limits that
 * come later in them. */
#ifndef SLICEWISE_CACHE_MANIFEST_FILES_H
#define SLICEWISE_CACHE_MANIFEST_FILES_H
#include "cache/store.h"
#include "decode/namespace_limits.h"

struct manifest_files {
    const struct names *paths;
    struct buffer *texts;
};

/* Reads them. Their templates and new claims go into the snapshot, which is from store_snapshot and
 * only the caller's, and what admission goes by into the limits. `namespace_name` is for those that
 * name none, and may be NULL. Free the files either way. */
bool manifest_files_read(struct manifest_files *files, const struct names *paths,
                         const struct snapshot *snapshot, struct namespace_limits *limits,
                         const char *namespace_name, struct error *error);

/* Visits all their other objects. */
bool manifest_files_visit(const struct manifest_files *files, struct dump_hook hook,
                          struct error *error);
void manifest_files_free(struct manifest_files *files);

#endif
