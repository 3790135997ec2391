/* Files for one test, in a folder that goes when the test's process ends. */
#ifndef SLICEWISE_TEST_SCRATCH_H
#define SLICEWISE_TEST_SCRATCH_H

#include <stddef.h>

#include "base/error.h"

const char *scratch_directory(void);

/* Each returns a string that lasts as long as the test. Folders in a name are created. */
const char *scratch_path(const char *name);
const char *scratch_write(const char *name, const char *text);
const char *scratch_write_bytes(const char *name, const void *bytes, size_t length);
const char *scratch_read(const char *name); /* "" if there is no such file */
const char *scratch_format(const char *format, ...) PRINTF_LIKE(1, 2);

#endif
