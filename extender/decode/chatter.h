/* What gets saved along with kubectl's output by `2>&1`, or by a copy from the terminal. */
#ifndef SLICEWISE_DECODE_CHATTER_H
#define SLICEWISE_DECODE_CHATTER_H

#include "base/buffer.h"

/* If `text` has warnings, log lines, prompts or // lines, points it at a copy in which they are
 * blank. Fails at an error of kubectl's, since objects are then missing. */
bool chatter_remove(const char *path, struct span *text, struct buffer *copy, struct error *error);

#endif
