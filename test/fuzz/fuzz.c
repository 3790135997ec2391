#include "fuzz.h"

#include <sanitizer/common_interface_defs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <yajl/yajl_parse.h>

#include "base/json.h"
#include "base/log.h"

enum {
    MAX_FILES = 16,
};

static struct {
    int descriptor;
    char path[32];
} files[MAX_FILES];
static size_t file_count;
static size_t input_count;

/* Standard error is closed while fuzzing, but the sanitizers keep a copy. */
static void say(const char *line)
{
    __sanitizer_report_error_summary(line);
}

void fuzz_fail(const char *format, ...)
{
    char line[4096];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    say(line);
    abort();
}

char *fuzz_string(struct span input)
{
    char *text = strndup(input.start, input.length);

    REQUIRE(text);
    return text;
}

const char *fuzz_file(struct span contents)
{
    int descriptor = memfd_create("fuzz", MFD_CLOEXEC);

    REQUIRE(descriptor >= 0 && file_count < MAX_FILES);
    REQUIRE(write(descriptor, contents.start, contents.length) == (ssize_t)contents.length);
    files[file_count].descriptor = descriptor;
    snprintf(files[file_count].path, sizeof files->path, "/proc/self/fd/%d", descriptor);
    return files[file_count++].path;
}

void require_json(struct span text)
{
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);

    REQUIRE(parser);
    if (yajl_parse(parser, (const unsigned char *)text.start, text.length) != yajl_status_ok ||
        yajl_complete_parse(parser) != yajl_status_ok) {
        fuzz_fail("not JSON: %.*s", (int)text.length, text.start);
    }
    yajl_free(parser);
}

static void report_effort(void)
{
    char line[128];

    snprintf(line, sizeof line, "fuzzed %zu inputs in %.0f s of CPU", input_count,
             (double)clock() / CLOCKS_PER_SEC);
    say(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (input_count++ == 0) {
        json_init();
        log_configure(LOG_DEBUG, LOG_AS_JSON);
        REQUIRE(atexit(report_effort) == 0);
    }
    fuzz_one((struct span){(const char *)data, size});
    while (file_count > 0) {
        close(files[--file_count].descriptor);
    }
    return 0;
}
