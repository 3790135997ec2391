#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    HELP_COLUMN = 30,

    /* getopt_long returns this plus the index for a flag without a letter. */
    FIRST_LONG_ONLY = 256,
};

static void print_message(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

static void print_message(const char *format, va_list arguments)
{
    struct error message;
    struct buffer line = {0};

    vsnprintf(message.text, sizeof message.text, format, arguments);
    buffer_put_printable(&line, message.text);
    fprintf(stderr, "slicewise: %s\n", line.failed ? "out of memory" : buffer_text(&line));
    buffer_free(&line);
}

void report_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

enum exit_code report_failure(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    return EXIT_FAILED;
}

enum exit_code report_usage(const struct invocation *invocation, const char *format, ...)
{
    const struct command *command = invocation->command;
    va_list arguments;

    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See 'slicewise %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    return EXIT_USAGE;
}

enum exit_code print_output(struct buffer *output)
{
    enum exit_code status = EXIT_OK;

    if (output->failed) {
        status = report_failure("out of memory");
    } else if (fwrite(buffer_text(output), 1, output->length, stdout) != output->length ||
               fflush(stdout) != 0) {
        status = report_failure("cannot write the output: %s", strerror(errno));
    }
    buffer_free(output);
    return status;
}

static void put_flag_help(struct buffer *help, const struct flag *flag)
{
    size_t line_start = help->length;

    if (flag->letter) {
        buffer_printf(help, "  -%c, --%s", flag->letter, flag->name);
    } else {
        buffer_printf(help, "      --%s", flag->name);
    }
    if (flag->argument) {
        buffer_printf(help, " %s", flag->argument);
    }
    int padding = HELP_COLUMN - (int)(help->length - line_start);
    buffer_printf(help, "%*s%s\n", padding > 2 ? padding : 2, "", flag->help);
}

static enum exit_code print_help(const struct command *command, const struct flag *flags)
{
    struct buffer help = {0};

    buffer_printf(&help, "%s.\n\nUsage:\n  slicewise %s [flags]%s%s\n\nFlags:\n", command->summary,
                  command->name, command->operands ? " " : "",
                  command->operands ? command->operands : "");
    for (const struct flag *flag = flags; flag->name; flag++) {
        put_flag_help(&help, flag);
    }
    put_flag_help(&help, &(struct flag){"help", NULL, "show this help", .letter = 'h'});
    buffer_printf(&help, "\n%s", command->details);
    return print_output(&help);
}

static int code_of(const struct flag *flags, const struct flag *flag)
{
    return flag->letter ? flag->letter : FIRST_LONG_ONLY + (int)(flag - flags);
}

struct getopt_tables {
    struct option *options;
    char *letters;
};

static bool build_tables(struct arena *arena, const struct flag *flags,
                         struct getopt_tables *tables)
{
    size_t count = 0;

    while (flags[count].name) {
        count++;
    }
    tables->options = ARENA_NEW(arena, struct option, count + 2);
    tables->letters = ARENA_NEW(arena, char, 2 * count + sizeof ":h");
    if (!tables->options || !tables->letters) {
        return false;
    }
    char *letter = stpcpy(tables->letters, ":h");
    for (size_t i = 0; i < count; i++) {
        int has_argument = flags[i].argument ? required_argument : no_argument;

        tables->options[i] =
            (struct option){flags[i].name, has_argument, NULL, code_of(flags, &flags[i])};
        if (flags[i].letter) {
            *letter++ = flags[i].letter;
            letter = stpcpy(letter, flags[i].argument ? ":" : "");
        }
    }
    tables->options[count] = (struct option){"help", no_argument, NULL, 'h'};
    return true;
}

static void append(struct invocation *invocation, struct names *list, const char *text)
{
    if (!list->items) {
        list->items = ARENA_NEW(invocation->arena, const char *, (size_t)invocation->argc);
    }
    if (list->items) {
        list->items[list->count++] = text;
    }
}

static enum exit_code take_flag(struct invocation *invocation, const struct flag *flags, int code)
{
    const struct flag *flag = flags;

    while (flag->name && code_of(flags, flag) != code) {
        flag++;
    }
    if (!flag->name) {
        return report_usage(invocation, code == ':' ? "%s needs a value" : "unknown flag %s",
                            invocation->argv[optind - 1]);
    }
    if (flag->text) {
        *flag->text = optarg;
    } else if (flag->list) {
        append(invocation, flag->list, optarg);
    } else {
        *flag->enabled = true;
    }
    return EXIT_OK;
}

static enum exit_code take_operands(struct invocation *invocation)
{
    for (int i = optind; i < invocation->argc; i++) {
        if (invocation->operands.count == invocation->command->most_operands) {
            return report_usage(invocation, "unexpected argument \"%s\"", invocation->argv[i]);
        }
        append(invocation, &invocation->operands, invocation->argv[i]);
    }
    return invocation->arena->exhausted ? report_failure("out of memory") : EXIT_OK;
}

bool parse_flags(struct invocation *invocation, const struct flag *flags)
{
    struct getopt_tables tables;

    if (!build_tables(invocation->arena, flags, &tables)) {
        invocation->status = report_failure("out of memory");
        return false;
    }
    while (invocation->status == EXIT_OK) {
        int code =
            getopt_long(invocation->argc, invocation->argv, tables.letters, tables.options, NULL);

        if (code == 'h') {
            invocation->status = print_help(invocation->command, flags);
            return false;
        }
        if (code == -1) {
            invocation->status = take_operands(invocation);
            break;
        }
        invocation->status = take_flag(invocation, flags, code);
    }
    return invocation->status == EXIT_OK;
}
