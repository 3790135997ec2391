/* The parts that a proposal's wording is built from. */
#include "wording.h"

void put_word(struct buffer *command, const char *word)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";
    struct buffer printable = {0};

    if (*word && word[strspn(word, plain)] == '\0') {
        buffer_puts(command, word);
        return;
    }
    buffer_put_printable(&printable, word);
    buffer_putc(command, '\'');
    for (const char *at = buffer_text(&printable); *at; at++) {
        if (*at == '\'') {
            buffer_puts(command, "'\\'");
        }
        buffer_putc(command, *at);
    }
    buffer_putc(command, '\'');
    buffer_free(&printable);
}

struct step *add_step(struct wording *wording, const char *text)
{
    struct step *step = &wording->steps[wording->step_count++];

    buffer_puts(&step->text, text);
    return step;
}

struct buffer *add_caveat(struct wording *wording, const char *text)
{
    struct buffer *caveat = &wording->caveats[wording->caveat_count++];

    buffer_puts(caveat, text);
    return caveat;
}
