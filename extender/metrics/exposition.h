/* Prometheus's text format. Names get the prefix "slicewise_". Only put_escaped takes text that
 * is not a constant of the program. */
#ifndef SLICEWISE_METRICS_EXPOSITION_H
#define SLICEWISE_METRICS_EXPOSITION_H

#include "base/buffer.h"
#include "policy/model/objects.h"

/* A metric whose heading has been written, and whose samples come next. */
struct family {
    struct buffer *text;
    const char *name;
};

struct family begin_counter(struct buffer *text, const char *name, const char *help);
struct family begin_gauge(struct buffer *text, const char *name, const char *help);
struct family begin_histogram(struct buffer *text, const char *name, const char *help);

void put_value(struct family family, double value);
void put_labelled(struct family family, const char *label, const char *label_value, double value);

void put_escaped(struct family family, const struct label *labels, size_t count, double value);

/* `format` gives what stands between the name and the value: a suffix, labels, or both. */
void put_sample(struct family family, double value, const char *format, ...) PRINTF_LIKE(3, 4);

#endif
