/* Reading one part of a kubeconfig, with errors that give the file and the line. */
#ifndef SLICEWISE_KUBE_KUBECONFIG_H
#define SLICEWISE_KUBE_KUBECONFIG_H

#include "access.h"
#include "base/yaml.h"

/* Keeps the first error, after which reading may go on harmlessly: check `failed` once, and
 * arena->exhausted, past which values read as absent. */
struct kubeconfig_reader {
    struct arena *arena;
    struct error *error;
    bool failed;
};

struct section {
    struct kubeconfig_reader *reader;
    const char *file;
    const struct yaml_node *map; /* NULL if absent, which reads as empty */
};

/* Blames the line of `key`; or the section's own, if `key` is NULL or absent. */
void section_fail(struct section section, const char *key, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Each gives NULL, false or an empty section for a value that is absent, empty or in error. */
const struct yaml_node *section_list(struct section section, const char *key);
struct section section_map(struct section section, const char *key);
struct section section_item(struct section section, const struct yaml_node *item);
const char *section_text(struct section section, const char *key);
const char *section_required_text(struct section section, const char *key);
bool section_flag(struct section section, const char *key);

/* An item of a list, as text. Never NULL. */
const char *section_item_text(struct section section, const struct yaml_node *item);

/* A relative path starts from the kubeconfig's folder. */
const char *section_path(struct section section, const char *key);

/* Reads and checks a PEM file named by `key`, or its contents in base64 under `data_key`. */
struct secret section_pem(struct section section, const char *key, const char *data_key);

/* Reads a user's `exec`. `access` already describes the cluster. */
const struct exec_plugin *kubeconfig_read_plugin(struct section exec, struct section cluster,
                                                 const struct access *access);

/* kuberc.c: by the credentialPluginPolicy of the user's kuberc, if there is one. */
bool kuberc_allows(const char *command, struct error *error);

#endif
