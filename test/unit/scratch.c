#include "scratch.h"

#include <check.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "policy/model/arena.h"

static struct arena strings;
static char *directory;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

static void remove_directory(void)
{
    const int most_open_folders = 8;

    nftw(directory, remove_entry, most_open_folders, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_directory(void)
{
    if (!directory) {
        directory = arena_strdup(&strings, "/tmp/slicewise-test-XXXXXX");
        ck_assert_ptr_nonnull(mkdtemp(directory));
        atexit(remove_directory);
    }
    return directory;
}

const char *scratch_path(const char *name)
{
    char *path = arena_printf(&strings, "%s/%s", scratch_directory(), name);

    for (char *slash = path + strlen(directory); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return path;
}

const char *scratch_write_bytes(const char *name, const void *bytes, size_t length)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wbe");

    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, length, file), length);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

const char *scratch_write(const char *name, const char *text)
{
    return scratch_write_bytes(name, text, strlen(text));
}

const char *scratch_read(const char *name)
{
    struct buffer text = {0};
    struct error ignored;

    file_read_text(scratch_path(name), &text, &ignored);
    const char *copy = arena_strdup(&strings, buffer_text(&text));
    buffer_free(&text);
    return copy;
}

const char *scratch_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    ck_assert_int_ge(length, 0);
    const char *copy = arena_strdup(&strings, text);
    free(text);
    return copy;
}
