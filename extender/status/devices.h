/* The devices that DRA offers on a node, and who holds each. */
#ifndef SLICEWISE_STATUS_DEVICES_H
#define SLICEWISE_STATUS_DEVICES_H
#include "base/json_writer.h"
#include "status.h"

/* `namespace_name` limits the holders that are named, unless it is NULL. */
void devices_gather(struct status *status, struct status_node *report, const struct node_info *node,
                    const char *namespace_name);
void devices_write_json(const struct status_node *node, struct json_writer *json);
void devices_write_text(const struct status_node *node, bool colour, struct buffer *text);

#endif
