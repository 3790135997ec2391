#include "exchange.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->request, MHD_HEADER_KIND, name);
}

const char *exchange_query(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->request, MHD_GET_ARGUMENT_KIND, name);
}

void exchange_fail(struct exchange *exchange, enum http_status status, const char *format, ...)
{
    struct error cause;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);

    exchange->failed = true;
    exchange->status = status;
    exchange->content_type = CONTENT_JSON;
    buffer_clear(&exchange->reply);
    buffer_puts(&exchange->reply, "{\"Error\":");
    buffer_put_json(&exchange->reply, cause.text);
    buffer_puts(&exchange->reply, "}\n");
}
