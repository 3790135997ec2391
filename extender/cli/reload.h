/* Follows the config file while the server runs. */
#ifndef SLICEWISE_CLI_RELOAD_H
#define SLICEWISE_CLI_RELOAD_H

#include "metrics.h"

struct reloader {
    const char *path;   /* NULL if there is no file to follow */
    struct buffer seen; /* what the last look found: the text, or why it could not be read */
};

/* Returns the first config, or NULL after printing what is wrong with it. */
const struct config *reloader_start(struct reloader *reloader, const char *path);

/* Applies the file if it has changed, or in any case if `forced`. A bad one is logged once, and the
 * last good config stays in force. */
void reloader_check(struct reloader *reloader, struct cache *cache, struct metrics *metrics,
                    bool forced);

void reloader_stop(struct reloader *reloader);

#endif
