/* Reading the files that people hand us. */
#ifndef SLICEWISE_BASE_FILE_H
#define SLICEWISE_BASE_FILE_H

#include "base/buffer.h"
#include "base/error.h"

/* Replaces `text` with the file's contents as UTF-8, which it must be unless a byte order mark says
 * UTF-16. The path "-" is standard input. Fails if the file is larger than text->limit. Errors name
 * the path. */
bool file_read_text(const char *path, struct buffer *text, struct error *error);

/* What to add to the message that a path does not exist; usually "". */
const char *file_path_hint(const char *path);

#endif
