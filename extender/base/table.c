#include "base/table.h"

#include <assert.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "policy/model/memory.h"

enum {
    COLUMN_GAP = 2,
};

struct cell {
    size_t start; /* in the table's text */
    size_t length;
    size_t width;
    size_t column;
    enum table_style style;
};

bool stream_takes_colour(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");

    return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

/* One column for each UTF-8 character: Kubernetes names have no wide ones. */
static size_t width_of(const char *text)
{
    size_t width = 0;

    for (; *text; text++) {
        width += ((unsigned char)*text & 0xC0) != 0x80;
    }
    return width;
}

void table_cell(struct table *table, enum table_style style, const char *format, ...)
{
    struct cell cell = {.start = table->text.length, .column = table->column, .style = style};
    char *text = NULL;
    va_list arguments;

    assert(cell.column < TABLE_MAX_COLUMNS);
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) {
        out_of_memory();
    }
    va_end(arguments);
    buffer_put_printable(&table->text, text);
    free(text);

    cell.length = table->text.length - cell.start;
    cell.width = width_of(buffer_text(&table->text) + cell.start);
    if (cell.width > table->widths[cell.column]) {
        table->widths[cell.column] = cell.width;
    }
    buffer_append(&table->cells, &cell, sizeof cell);
    table->column++;
}

void table_end_row(struct table *table)
{
    table->column = 0;
}

static void put_styled(const struct table *table, const struct cell *cell, struct buffer *output)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",     [STYLE_DIM] = "2",  [STYLE_GOOD] = "32",
        [STYLE_WARNING] = "33", [STYLE_BAD] = "31",
    };
    bool styled = table->colour && cell->style != STYLE_PLAIN;

    if (styled) {
        buffer_printf(output, "\033[%sm", codes[cell->style]);
    }
    buffer_append(output, buffer_text(&table->text) + cell->start, cell->length);
    if (styled) {
        buffer_puts(output, "\033[0m");
    }
}

void table_finish(struct table *table, struct buffer *output)
{
    size_t count = table->cells.length / sizeof(struct cell);
    size_t spaces = 0; /* owed until more text follows, so that no line ends in them */

    for (size_t i = 0; i < count; i++) {
        struct cell cell;

        memcpy(&cell, table->cells.data + i * sizeof cell, sizeof cell);
        if (cell.column == 0 && i > 0) {
            buffer_putc(output, '\n');
            spaces = 0;
        }
        size_t padding = table->widths[cell.column] - cell.width;
        bool aligns_right = table->aligns_right[cell.column];
        spaces += aligns_right ? padding : 0;
        if (cell.length > 0) {
            buffer_printf(output, "%*s", (int)spaces, "");
            put_styled(table, &cell, output);
            spaces = 0;
        }
        spaces += (aligns_right ? 0 : padding) + COLUMN_GAP;
    }
    buffer_puts(output, count > 0 ? "\n" : "");
    buffer_free(&table->text);
    buffer_free(&table->cells);
}

struct table headed_table(bool colour, const char *const *headings)
{
    struct table table = {.colour = colour};

    for (; *headings; headings++) {
        table_cell(&table, STYLE_BOLD, "%s", *headings);
    }
    table_end_row(&table);
    return table;
}
