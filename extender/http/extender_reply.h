/* The replies to kube-scheduler's extender calls, written straight from a decision. */
#ifndef SLICEWISE_HTTP_EXTENDER_REPLY_H
#define SLICEWISE_HTTP_EXTENDER_REPLY_H

#include "extender_args.h"

enum {
    /* A prioritize reply lists every node up to this many. */
    SHORT_REPLY_NODES = 256,
};

void write_filter(struct buffer *reply, const struct extender_args *args);
void write_prioritize(struct buffer *reply, const struct extender_args *args);
void write_preempt(struct buffer *reply, const struct extender_args *args);

#endif
