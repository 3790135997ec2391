/* A request to stop, which any wait can watch for. Thread-safe. */
#ifndef SLICEWISE_KUBE_CANCEL_H
#define SLICEWISE_KUBE_CANCEL_H

#include <stdint.h>

#include "base/error.h"

struct cancel {
    int fd; /* readable for ever once cancelled */
};

/* poll ignores a negative descriptor. */
#define CANCEL_NEVER ((struct cancel){.fd = -1})

bool cancel_open(struct cancel *cancel, struct error *error);
void cancel_close(struct cancel cancel);

void cancel_request(struct cancel cancel);
bool cancel_requested(struct cancel cancel);

/* Returns false, at once, when cancelled. */
bool cancel_sleep(struct cancel cancel, int64_t duration_ms);

#endif
