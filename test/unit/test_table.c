#include <string.h>

#include "base/table.h"
#include "suite.h"

static void expect(struct table *table, const char *expected)
{
    struct buffer output = {0};

    table_finish(table, &output);
    ck_assert(!output.failed);
    ck_assert_str_eq(buffer_text(&output), expected);
    buffer_free(&output);
}

TEST(columns_align_by_characters_and_no_line_ends_in_spaces)
{
    static const char *const rows[][3] = {{"name", "n", "note"}, {"±1", "100", ""}};
    struct table table = {.aligns_right[1] = true};

    for (int row = 0; row < LENGTH(rows); row++) {
        for (int column = 0; column < LENGTH(rows[row]); column++) {
            table_cell(&table, STYLE_BAD, "%s", rows[row][column]);
        }
        table_end_row(&table);
    }
    expect(&table, "name    n  note\n"
                   "±1    100\n");
}

TEST(colour_takes_no_width)
{
    struct table table = {.colour = true};

    table_cell(&table, STYLE_BOLD, "a");
    table_cell(&table, STYLE_PLAIN, "b");
    table_end_row(&table);
    table_cell(&table, STYLE_PLAIN, "ccc");
    expect(&table, "\033[1ma\033[0m    b\nccc\n");
}

TEST(a_cell_cannot_control_the_terminal)
{
    struct table table = {0};
    struct buffer output = {0};

    table_cell(&table, STYLE_PLAIN, "%s", "a\033[2J\nb");
    table_finish(&table, &output);
    ck_assert_contains(buffer_text(&output), "[2J");
    ck_assert_uint_eq(strcspn(buffer_text(&output), "\033\n"), output.length - 1);
    buffer_free(&output);
}
