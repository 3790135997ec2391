#include "exchange.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/json_writer.h"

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
    struct json_writer json = {.output = &exchange->reply};
    struct error cause;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);

    exchange->failed = true;
    exchange->status = status;
    exchange->content_type = CONTENT_JSON;
    buffer_clear(&exchange->reply);
    json_begin_object(&json, NULL);
    json_put_string(&json, "Error", cause.text);
    json_end_object(&json);
    buffer_putc(&exchange->reply, '\n');
}
