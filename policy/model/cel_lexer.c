#include "cel_lexer.h"

#include <stdbool.h>
#include <string.h>

#define DIGITS "0123456789"
#define NAME_CHARACTERS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char escapes[] = "abfnrtv\\'\"`?";
static const char escaped[] = "\a\b\f\n\r\t\v\\'\"`?";

static bool is_among(char character, const char *set)
{
    return character != '\0' && strchr(set, character);
}

static const char *skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n\f");
        if (strncmp(text, "//", 2) != 0) {
            return text;
        }
        text += strcspn(text, "\n");
    }
}

static bool is_raw(const char *text)
{
    return is_among(*text, "rR");
}

static size_t quote_length(const char *quote)
{
    return quote[1] == quote[0] && quote[2] == quote[0] ? 3 : 1;
}

static struct token string_at(const char *text)
{
    const char *quote = text + is_raw(text);
    size_t quotes = quote_length(quote);
    const char *at = quote + quotes;

    for (; strncmp(at, quote, quotes) != 0; at++) {
        bool is_escape = *at == '\\' && !is_raw(text);

        at += is_escape;
        if (*at == '\0' || *at == '\r' || (*at == '\n' && quotes == 1) ||
            (is_escape && !is_among(*at, escapes))) {
            return (struct token){TOKEN_UNREAD, text, 0};
        }
    }
    return (struct token){TOKEN_STRING, text, (size_t)(at - text) + quotes};
}

static size_t number_length(const char *text)
{
    size_t length = strspn(text, NAME_CHARACTERS);

    if (text[length] == '.' && is_among(text[length + 1], DIGITS)) {
        length += 1 + strspn(text + length + 1, NAME_CHARACTERS);
    }
    return length;
}

struct token cel_token_at(const char *text)
{
    text = skip_blanks(text);
    if (*text == '\0') {
        return (struct token){TOKEN_END, text, 0};
    }
    if (is_among(text[is_raw(text)], "'\"")) {
        return string_at(text);
    }
    if (is_among(*text, DIGITS)) {
        return (struct token){TOKEN_NUMBER, text, number_length(text)};
    }
    if (is_among(*text, NAME_CHARACTERS)) {
        return (struct token){TOKEN_NAME, text, strspn(text, NAME_CHARACTERS)};
    }
    bool is_pair =
        (is_among(*text, "=!<>") && text[1] == '=') || (is_among(*text, "&|") && text[1] == *text);
    return (struct token){TOKEN_SYMBOL, text, is_pair ? 2 : 1};
}

void cel_unquote(struct token token, char *out)
{
    const char *quote = token.text + is_raw(token.text);
    const char *end = token.text + token.length - quote_length(quote);

    for (const char *at = quote + quote_length(quote); at < end; at++) {
        if (*at == '\\' && !is_raw(token.text)) {
            *out++ = escaped[strchr(escapes, *++at) - escapes];
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
}
