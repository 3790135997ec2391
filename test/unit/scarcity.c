#include "scarcity.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <yaml.h>

static atomic_long failing_nth;
static atomic_bool is_lasting;
static atomic_long asked;
static _Thread_local bool is_spared;

void scarcity_begin(struct scarcity scarcity)
{
    asked = 0;
    is_lasting = scarcity.is_lasting;
    failing_nth = scarcity.nth;
}

bool scarcity_end(void)
{
    long nth = atomic_exchange(&failing_nth, 0);

    return nth > 0 && asked >= nth;
}

void scarcity_spare_this_thread(void)
{
    is_spared = true;
}

static bool is_granted(void)
{
    long nth = failing_nth;

    if (nth == 0 || is_spared) {
        return true;
    }
    long count = ++asked;
    if (count == nth || (count > nth && is_lasting)) {
        errno = ENOMEM;
        return false;
    }
    return true;
}

/* The linker's names for a function and its stand-in. */
#define WRAP(type, name, parameters)                                                               \
    type real_##name parameters __asm__("__real_" #name);                                          \
    type wrap_##name parameters __asm__("__wrap_" #name);                                          \
    type wrap_##name parameters

WRAP(void *, malloc, (size_t size))
{
    return is_granted() ? real_malloc(size) : NULL;
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return is_granted() ? real_calloc(count, size) : NULL;
}

WRAP(void *, realloc, (void *memory, size_t size))
{
    return is_granted() ? real_realloc(memory, size) : NULL;
}

WRAP(void *, reallocarray, (void *memory, size_t count, size_t size))
{
    return is_granted() ? real_reallocarray(memory, count, size) : NULL;
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t size))
{
    return is_granted() ? real_aligned_alloc(alignment, size) : NULL;
}

WRAP(int, vasprintf, (char **text, const char *format, va_list arguments))
{
    return is_granted() ? real_vasprintf(text, format, arguments) : -1;
}

WRAP(int, yaml_parser_initialize, (yaml_parser_t * parser))
{
    return is_granted() && real_yaml_parser_initialize(parser);
}

WRAP(int, yaml_parser_parse, (yaml_parser_t * parser, yaml_event_t *event))
{
    if (is_granted()) {
        return real_yaml_parser_parse(parser, event);
    }
    parser->error = YAML_MEMORY_ERROR;
    return 0;
}
