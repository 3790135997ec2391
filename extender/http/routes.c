#include <stdarg.h>
#include <stdio.h>

#include "exchange.h"

static const struct route routes[] = {
    {"POST", "/filter", handle_filter},   {"POST", "/prioritize", handle_prioritize},
    {"POST", "/preempt", handle_preempt}, {"GET", "/healthz", handle_healthz},
    {"GET", "/readyz", handle_readyz},
};

const struct route *route_find(const char *path)
{
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        if (strcmp(routes[i].path, path) == 0) {
            return &routes[i];
        }
    }
    return NULL;
}

void exchange_fail(struct exchange *exchange, enum http_status status, const char *format, ...)
{
    struct error cause;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);

    exchange->status = status;
    exchange->content_type = CONTENT_JSON;
    buffer_clear(&exchange->reply);
    buffer_puts(&exchange->reply, "{\"Error\":");
    buffer_put_json(&exchange->reply, cause.text);
    buffer_puts(&exchange->reply, "}\n");
}
