/* Reading tokens, keys and certificates. No error here quotes what it read. */
#include <ctype.h>
#include <string.h>

#include "access.h"
#include "base/file.h"

static bool read_secret(struct secret secret, struct buffer *value, struct error *error)
{
    buffer_clear(value);
    value->limit = SECRET_LIMIT_BYTES;
    if (secret.path) {
        return file_read_text(secret.path, value, error);
    }
    buffer_puts(value, secret.text ? secret.text : "");
    return !value->failed ||
           FAIL(error, "the value is larger than the limit of %zu bytes", value->limit);
}

static bool reject(struct secret secret, const char *cause, struct error *error)
{
    return FAIL(error, "%s %s", secret.path ? secret.path : "the value", cause);
}

bool secret_read_pem(struct secret secret, struct buffer *value, struct error *error)
{
    if (!read_secret(secret, value, error)) {
        return false;
    }
    const char *begin = strstr(buffer_text(value), "-----BEGIN ");
    if (secret_is_set(secret) && !(begin && strstr(begin, "-----END "))) {
        return reject(secret, "holds no complete PEM block", error);
    }
    /* OpenSSL would ask for the passphrase on the terminal. */
    if (begin && (strstr(begin, "BEGIN ENCRYPTED ") || strstr(begin, "Proc-Type: 4,ENCRYPTED"))) {
        return reject(secret, "is protected by a passphrase, which is not supported", error);
    }
    return true;
}

static void trim(struct buffer *text)
{
    while (text->length > 0 && isspace((unsigned char)text->data[text->length - 1])) {
        text->data[--text->length] = '\0';
    }
    buffer_consume(text, strspn(buffer_text(text), " \t\r\n"));
}

bool secret_read_token(struct secret secret, struct buffer *value, struct error *error)
{
    if (!read_secret(secret, value, error)) {
        return false;
    }
    trim(value);
    if (secret_is_set(secret) && value->length == 0) {
        return reject(secret, "is empty", error);
    }
    for (size_t i = 0; i < value->length; i++) {
        if (!isgraph((unsigned char)value->data[i])) {
            return reject(secret, "is not one token: it holds a space or a special character",
                          error);
        }
    }
    return true;
}
