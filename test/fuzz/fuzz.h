/* What the fuzz targets share. Each defines fuzz_one, and checks more than that nothing crashes. */
#ifndef SLICEWISE_TEST_FUZZ_H
#define SLICEWISE_TEST_FUZZ_H

#include "base/buffer.h"

/* The input has no NUL after it, so that reading past its end shows. */
void fuzz_one(struct span input);

_Noreturn void fuzz_fail(const char *format, ...) PRINTF_LIKE(1, 2);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : fuzz_fail("%s:%d: not true: %s", __FILE__, __LINE__, #condition))

/* The input up to its first NUL, from malloc. */
char *fuzz_string(struct span input);

/* The path of a new file in memory, which lasts until the next input. */
const char *fuzz_file(struct span contents);

/* Judged by YAJL, which shares no code with the program's own readers and writers. */
void require_json(struct span text);

#endif
