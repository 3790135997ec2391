/* The parts that a proposal's wording is built from. */
#include "wording.h"

enum {
    LINE_COLUMNS = 96,
};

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

void put_paragraph(struct buffer *output, const char *marker, const char *text)
{
    size_t indent = strlen(marker);
    size_t column = indent;

    buffer_puts(output, marker);
    while (*text) {
        size_t length = strcspn(text, " ");

        if (column > indent && column + 1 + length > LINE_COLUMNS) {
            buffer_printf(output, "\n%*s", (int)indent, "");
            column = indent;
        } else if (column > indent) {
            buffer_putc(output, ' ');
            column++;
        }
        buffer_append(output, text, length);
        column += length;
        text += length + strspn(text + length, " ");
    }
    buffer_putc(output, '\n');
}

void put_block(struct buffer *output, const char *lines)
{
    while (*lines) {
        size_t length = strcspn(lines, "\n");

        buffer_printf(output, "       %.*s\n", (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
}

void put_pod_name(struct buffer *line, const struct pod *pod)
{
    buffer_put_printable(line, pod->namespace_name);
    buffer_putc(line, '/');
    buffer_put_printable(line, pod->name);
}

void end_paragraph(struct buffer *output, const char *marker, struct buffer *text)
{
    put_paragraph(output, marker, buffer_text(text));
    buffer_free(text);
}
