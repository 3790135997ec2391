/* Text in aligned columns. */
#ifndef SLICEWISE_BASE_TABLE_H
#define SLICEWISE_BASE_TABLE_H

#include <stdio.h>

#include "base/buffer.h"

enum {
    TABLE_MAX_COLUMNS = 16,
};

enum table_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
};

/* Start from a zeroed table. The first row is no different from the others. */
struct table {
    bool colour; /* else styles are left out */
    bool aligns_right[TABLE_MAX_COLUMNS];
    size_t column; /* of the next cell; to be read only */

    /* The rest is the table's own. */
    struct buffer text;
    struct buffer cells;
    size_t widths[TABLE_MAX_COLUMNS];
};

/* The stream is a terminal, and neither NO_COLOR nor TERM=dumb forbids colour. */
bool stream_takes_colour(FILE *stream);

/* Adds a cell to the current row. Control characters become visible escapes. */
void table_cell(struct table *table, enum table_style style, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* The next cell starts a new row. */
void table_end_row(struct table *table);

/* Appends the table to `output` and frees it. */
void table_finish(struct table *table, struct buffer *output);

/* A table with one row of headings, which end with NULL. */
struct table headed_table(bool colour, const char *const *headings);

#endif
