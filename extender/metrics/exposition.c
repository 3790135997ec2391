#include "exposition.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LABELS_BYTES = 256,
};

static struct family begin(struct buffer *text, const char *type, const char *name,
                           const char *help)
{
    buffer_printf(text, "# HELP slicewise_%s %s\n", name, help);
    buffer_printf(text, "# TYPE slicewise_%s %s\n", name, type);
    return (struct family){text, name};
}

struct family begin_counter(struct buffer *text, const char *name, const char *help)
{
    return begin(text, "counter", name, help);
}

struct family begin_gauge(struct buffer *text, const char *name, const char *help)
{
    return begin(text, "gauge", name, help);
}

struct family begin_histogram(struct buffer *text, const char *name, const char *help)
{
    return begin(text, "histogram", name, help);
}

void put_sample(struct family family, double value, const char *format, ...)
{
    char labels[LABELS_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(labels, sizeof labels, format, arguments);
    va_end(arguments);

    /* Twelve digits keep counts exact, and hide the rounding in sums of fractions of a card. */
    buffer_printf(family.text, "slicewise_%s%s %.12g\n", family.name, labels, value);
}

void put_value(struct family family, double value)
{
    put_sample(family, value, "%s", "");
}

void put_labelled(struct family family, const char *label, const char *label_value, double value)
{
    put_sample(family, value, "{%s=\"%s\"}", label, label_value);
}

/* Made printable first, since one invalid byte would void the whole scrape. */
static void put_label_value(struct buffer *text, const char *value)
{
    struct buffer printable = {0};

    buffer_put_printable(&printable, value);
    for (const char *at = buffer_text(&printable); *at; at++) {
        if (*at == '"' || *at == '\\') {
            buffer_putc(text, '\\');
        }
        buffer_putc(text, *at);
    }
    buffer_free(&printable);
}

void put_escaped(struct family family, const struct label *labels, size_t count, double value)
{
    buffer_printf(family.text, "slicewise_%s{", family.name);
    for (size_t i = 0; i < count; i++) {
        buffer_printf(family.text, "%s%s=\"", i > 0 ? "," : "", labels[i].key);
        put_label_value(family.text, labels[i].value);
        buffer_putc(family.text, '"');
    }
    buffer_printf(family.text, "} %.12g\n", value);
}
