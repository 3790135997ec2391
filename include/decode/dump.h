/* Files of Kubernetes objects, as kubectl prints them and as people write them. */
#ifndef SLICEWISE_DECODE_DUMP_H
#define SLICEWISE_DECODE_DUMP_H

#include <cjson/cJSON.h>

#include "base/buffer.h"

#define DUMP_COMMAND "kubectl get nodes,pods -A -o json"
#define KUEUE_DUMP_COMMAND                                                                         \
    "kubectl get nodes,pods,jobs,workloads,resourceflavors,localqueues,clusterqueues -A -o json"

struct dump_item {
    const char *kind; /* its own, or that implied by its list */
    const cJSON *object;
    const char *path;
    size_t line;
};

/* The item lasts only for the call. Returning false, with the error set, stops the reading. */
typedef bool dump_visitor(void *context, const struct dump_item *item, struct error *error);

/* A visitor with its context. A zeroed one is none. */
struct dump_hook {
    dump_visitor *visit;
    void *context;
};

/* Visits every object in a file of JSON or YAML, with any number of documents and lists. The path
 * "-" is standard input. `limit` is in bytes. */
bool dump_read(const char *path, size_t limit, dump_visitor *visit, void *context,
               struct error *error);

/* What errors call the path. */
const char *dump_name(const char *path);

/* As dump_read, for text in memory, which errors call `path`. */
bool dump_parse(const char *path, struct span text, dump_visitor *visit, void *context,
                struct error *error);

#endif
