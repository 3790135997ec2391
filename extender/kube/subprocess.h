/* Runs another program to its end and collects what it prints. */
#ifndef SLICEWISE_KUBE_SUBPROCESS_H
#define SLICEWISE_KUBE_SUBPROCESS_H

#include "base/buffer.h"
#include "cancel.h"

struct subprocess {
    const char *const *arguments;   /* the command comes first; ends with NULL */
    const char *const *environment; /* NAME=value, on top of our own; ends with NULL */
    bool interactive;               /* it shares our standard input and standard error */
    int64_t timeout_ms;

    /* Results. The caller sets the limits and frees the buffers. */
    struct buffer output;      /* to pass its limit is a failure */
    struct buffer diagnostics; /* standard error, up to its limit */
    bool not_found;
};

/* True if it exited with status 0. It is killed on time-out or cancellation. An error completes a
 * sentence that begins with the program's name. */
bool subprocess_run(struct subprocess *process, struct cancel cancel, struct error *error);

#endif
