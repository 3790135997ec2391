/* Contents are compared, not inodes or times: that follows a ConfigMap's symlink swap, an editor's
 * rename and a write in place alike. */
#include "reload.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "source.h"

/* Standard input and pipes can be read only once. */
static bool can_be_followed(const char *path)
{
    struct stat status;

    return path && !same_text(path, "-") && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const struct config *reloader_start(struct reloader *reloader, const char *path)
{
    struct error ignored;

    *reloader = (struct reloader){.seen.limit = CONFIG_FILE_LIMIT};
    if (can_be_followed(path)) {
        /* Looked at first, so that an edit in between is caught by the next check. */
        reloader->path = path;
        file_read_text(path, &reloader->seen, &ignored);
    }
    return load_config_or_report(path);
}

static void log_problems(struct buffer *problems)
{
    char *rest = NULL;

    for (char *line = problems->data ? strtok_r(problems->data, "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        LOG(LOG_ERROR, "config rejected", LOG_TEXT("error", line));
    }
}

static bool apply(const struct reloader *reloader, struct cache *cache)
{
    struct buffer problems = {0};
    const struct config *config =
        config_parse(reloader->path, buffer_span(&reloader->seen), &problems);

    if (config) {
        const struct config *previous = cache_config(cache);
        const char *restart_key = config_restart_key(previous, config);

        cache_set_config(cache, config);
        LOG(LOG_INFO, "config reloaded", LOG_TEXT("path", reloader->path));
        if (config->warning) {
            LOG(LOG_WARN, "a setting is ignored", LOG_TEXT("why", config->warning));
        }
        if (restart_key) {
            LOG(LOG_WARN, "a changed setting needs a restart", LOG_TEXT("key", restart_key));
        }
        config_release(previous);
        config_release(config);
    }
    log_problems(&problems);
    buffer_free(&problems);
    return config != NULL;
}

void reloader_check(struct reloader *reloader, struct cache *cache, struct metrics *metrics,
                    bool forced)
{
    struct buffer found = {.limit = CONFIG_FILE_LIMIT};
    struct error error;

    if (!reloader->path) {
        if (forced) {
            LOG(LOG_WARN, "there is no config file to reload");
        }
        return;
    }
    bool readable = file_read_text(reloader->path, &found, &error);
    if (!readable) {
        buffer_clear(&found);
        buffer_puts(&found, error.text);
    }
    bool changed = found.length != reloader->seen.length ||
                   memcmp(buffer_text(&found), buffer_text(&reloader->seen), found.length) != 0;
    buffer_free(&reloader->seen);
    reloader->seen = found;

    if (!changed && !forced) {
        return;
    }
    if (!readable) {
        LOG(LOG_ERROR, "config rejected", LOG_TEXT("error", error.text));
    }
    metrics_count_reload(metrics, RELOAD_CONFIG, readable && apply(reloader, cache));
}

void reloader_stop(struct reloader *reloader)
{
    buffer_free(&reloader->seen);
}
