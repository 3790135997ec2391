/* CEL's tokens. */
#ifndef SLICEWISE_POLICY_MODEL_CEL_LEXER_H
#define SLICEWISE_POLICY_MODEL_CEL_LEXER_H

#include <stddef.h>

enum token_type {
    TOKEN_END,
    TOKEN_NAME,
    TOKEN_NUMBER, /* of any type */
    TOKEN_STRING,
    TOKEN_SYMBOL,
    TOKEN_UNREAD, /* a string that does not end, or has a numeric escape */
};

struct token {
    enum token_type type;
    const char *text; /* points into the source, and includes any quotes */
    size_t length;
};

/* The first token of the text, after white space and comments. */
struct token cel_token_at(const char *text);

/* Writes what a TOKEN_STRING stands for, which with its NUL is no longer than the token. */
void cel_unquote(struct token token, char *out);

#endif
