/* The secrets for the next request: files as they are now, and a plugin's answer while it lasts. */
#ifndef SLICEWISE_KUBE_CREDENTIALS_H
#define SLICEWISE_KUBE_CREDENTIALS_H

#include <pthread.h>

#include "exec_plugin.h"

/* Shared by a client's threads, so that the plugin runs once for all of them. */
struct credential_cache {
    pthread_mutex_t lock; /* guards the rest; not held while the plugin runs */
    struct exec_credential current;
    uint64_t generation; /* counts the plugin's answers */
    bool renewing;
};

/* One request's own copy. What is absent is empty. */
struct credentials {
    struct buffer authority;
    struct buffer token;
    struct buffer certificate;
    struct buffer key;
    uint64_t generation;
};

void credential_cache_init(struct credential_cache *cache);
void credential_cache_destroy(struct credential_cache *cache);

bool credentials_load(struct credentials *credentials, const struct access *access,
                      struct credential_cache *cache, struct cancel cancel, struct error *error);

/* The server refused them: the next load asks the plugin again, unless another thread has. */
void credentials_refused(const struct credentials *credentials, struct credential_cache *cache);

void credentials_free(struct credentials *credentials);

#endif
