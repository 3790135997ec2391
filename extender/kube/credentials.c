#include "credentials.h"

#include "base/clock.h"

enum {
    RENEWAL_CHECK_MS = 10, /* a condition variable could not also wait for cancellation */
};

void credential_cache_init(struct credential_cache *cache)
{
    *cache = (struct credential_cache){.current.renew_at_ms = INT64_MIN};
    pthread_mutex_init(&cache->lock, NULL);
}

void credential_cache_destroy(struct credential_cache *cache)
{
    arena_free(&cache->current.arena);
    pthread_mutex_destroy(&cache->lock);
}

static bool read_identity(struct credentials *credentials, struct secret token,
                          struct secret certificate, struct secret key, struct error *error)
{
    return secret_read_token(token, &credentials->token, error) &&
           secret_read_pem(certificate, &credentials->certificate, error) &&
           secret_read_pem(key, &credentials->key, error);
}

/* This and renew() are called with the lock held, and release it while they wait. */
static bool await_renewal(struct credential_cache *cache, struct cancel cancel, struct error *error)
{
    bool cancelled = false;

    while (cache->renewing && !cancelled) {
        pthread_mutex_unlock(&cache->lock);
        cancelled = !cancel_sleep(cancel, RENEWAL_CHECK_MS);
        pthread_mutex_lock(&cache->lock);
    }
    return !cancelled || FAIL(error, "cancelled");
}

static bool renew(struct credential_cache *cache, const struct exec_plugin *plugin,
                  struct cancel cancel, struct error *error)
{
    struct exec_credential fresh = {0};

    cache->renewing = true;
    pthread_mutex_unlock(&cache->lock);
    bool renewed = exec_plugin_run(plugin, cancel, &fresh, error);
    pthread_mutex_lock(&cache->lock);
    cache->renewing = false;

    if (!renewed) {
        arena_free(&fresh.arena);
        return false;
    }
    arena_free(&cache->current.arena);
    cache->current = fresh;
    cache->generation++;
    return true;
}

static bool load_from_plugin(struct credentials *credentials, const struct exec_plugin *plugin,
                             struct credential_cache *cache, struct cancel cancel,
                             struct error *error)
{
    const struct exec_credential *current = &cache->current;

    pthread_mutex_lock(&cache->lock);
    bool loaded = await_renewal(cache, cancel, error);
    if (loaded && clock_monotonic_ms() >= current->renew_at_ms) {
        loaded = renew(cache, plugin, cancel, error);
    }
    loaded = loaded &&
             read_identity(credentials, current->token, current->certificate, current->key, error);
    credentials->generation = cache->generation;
    pthread_mutex_unlock(&cache->lock);
    return loaded;
}

bool credentials_load(struct credentials *credentials, const struct access *access,
                      struct credential_cache *cache, struct cancel cancel, struct error *error)
{
    if (!secret_read_pem(access->authority, &credentials->authority, error)) {
        return false;
    }
    if (access->plugin) {
        return load_from_plugin(credentials, access->plugin, cache, cancel, error);
    }
    return read_identity(credentials, access->token, access->certificate, access->key, error);
}

void credentials_refused(const struct credentials *credentials, struct credential_cache *cache)
{
    pthread_mutex_lock(&cache->lock);
    if (credentials->generation == cache->generation) {
        cache->current.renew_at_ms = INT64_MIN;
    }
    pthread_mutex_unlock(&cache->lock);
}

void credentials_free(struct credentials *credentials)
{
    buffer_free(&credentials->authority);
    buffer_free(&credentials->token);
    buffer_free(&credentials->certificate);
    buffer_free(&credentials->key);
}
