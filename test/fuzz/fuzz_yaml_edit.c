/* The editor behind scheduler-config. What it writes must mean what it held, and be stable. */
#include "fuzz.h"
#include "schedconfig.h"

static bool means_the_same(const struct yaml_node *a, const struct yaml_node *b)
{
    for (; a && b; a = a->next, b = b->next) {
        if (a->kind != b->kind || !same_text(a->key, b->key) ||
            (a->kind == YAML_SCALAR && !same_text(a->text, b->text)) ||
            !means_the_same(a->first, b->first)) {
            return false;
        }
    }
    return !a && !b;
}

/* Writes `file`, and replaces it with what reads back. */
static const char *save_and_load(struct arena *arena, struct yaml_file *file)
{
    const struct yaml_node *before = file->root;
    struct buffer output = {0};
    struct error error;

    yaml_file_write(file, &output);
    const char *text = arena_strdup(arena, buffer_text(&output));
    buffer_free(&output);
    if (!yaml_file_read(arena, "written", span_of(text), file, &error)) {
        fuzz_fail("%s in:\n%s", error.text, text);
    }
    if (!means_the_same(before, file->root)) {
        fuzz_fail("the meaning changed in:\n%s", text);
    }
    return text;
}

static void require_same(const char *first, const char *second)
{
    if (!same_text(first, second)) {
        fuzz_fail("a second pass changed:\n%s\nto:\n%s", first, second);
    }
}

static void ignore_note(const char *format, ...)
{
    (void)format;
}

static void merge_twice_and_remove(struct arena *arena, struct yaml_file *file)
{
    static const struct scheduler_wishes wishes = {0};
    struct error error;

    if (!scheduler_file_merge(arena, file, &wishes, ignore_note, &error)) {
        return;
    }
    save_and_load(arena, file);
    REQUIRE(scheduler_file_merge(arena, file, &wishes, ignore_note, &error));
    save_and_load(arena, file);
    REQUIRE(scheduler_file_remove(arena, file, &wishes, ignore_note, &error));
    save_and_load(arena, file);
}

void fuzz_one(struct span input)
{
    struct arena arena = {0};
    struct yaml_file file;
    struct error error;

    if (yaml_file_read(&arena, "fuzzed", input, &file, &error)) {
        const char *first = save_and_load(&arena, &file);

        require_same(first, save_and_load(&arena, &file));
        merge_twice_and_remove(&arena, &file);
    }
    arena_free(&arena);
}
