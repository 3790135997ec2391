#include "command.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

enum {
    /* getopt_long returns this plus the index for a flag without a letter. */
    FIRST_LONG_ONLY = 256,
};

const struct flag help_flag = {"help", NULL, "show this help", .letter = 'h'};

const char *program_name(void)
{
    const char *name = program_invocation_short_name;

    return same_text(name, "kubectl-slicewise") ? "kubectl slicewise" : name;
}

const struct command *find_command(const struct invocation *invocation, struct span name)
{
    for (const struct command *const *command = invocation->commands; *command; command++) {
        if (span_equals(name, (*command)->name)) {
            return *command;
        }
    }
    return NULL;
}

static void print_message(const char *format, va_list arguments) PRINTF_LIKE(1, 0);

static void print_message(const char *format, va_list arguments)
{
    struct error message;
    struct buffer line = {0};

    vsnprintf(message.text, sizeof message.text, format, arguments);
    buffer_put_printable(&line, message.text);
    fprintf(stderr, "%s: %s\n", program_name(), buffer_text(&line));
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
    fprintf(stderr, "See '%s %s%s--help'.\n", program_name(), command ? command->name : "",
            command ? " " : "");
    return EXIT_USAGE;
}

enum exit_code print_output(struct buffer *output)
{
    enum exit_code status = EXIT_OK;

    if (fwrite(buffer_text(output), 1, output->length, stdout) != output->length ||
        fflush(stdout) != 0) {
        status = report_failure("cannot write the output: %s", strerror(errno));
    }
    buffer_free(output);
    return status;
}

void put_help_text(struct buffer *help, const struct invocation *invocation, const char *text)
{
    static const char usual_name[] = "slicewise ";
    const char *rest = text;

    for (const char *at = strstr(rest, usual_name); at; at = strstr(rest, usual_name)) {
        const char *next = at + strlen(usual_name);
        struct span word = {next, strspn(next, "abcdefghijklmnopqrstuvwxyz-")};
        bool starts_word = at == text || strchr(" \n('`", at[-1]);

        buffer_append(help, rest, (size_t)(at - rest));
        buffer_printf(help, "%s ",
                      starts_word && find_command(invocation, word) ? program_name() : "slicewise");
        rest = next;
    }
    buffer_puts(help, rest);
}

/* Of the flag's name and argument. */
static size_t flag_width(const struct flag *flag)
{
    return strlen(flag->name) + (flag->argument ? 1 + strlen(flag->argument) : 0);
}

static void put_flag_help(struct buffer *help, const struct flag *flag, size_t widest)
{
    if (flag->letter) {
        buffer_printf(help, "  -%c, --%s", flag->letter, flag->name);
    } else {
        buffer_printf(help, "      --%s", flag->name);
    }
    if (flag->argument) {
        buffer_printf(help, " %s", flag->argument);
    }
    buffer_printf(help, "%*s  %s\n", (int)(widest - flag_width(flag)), "", flag->help);
}

static enum exit_code print_help(const struct invocation *invocation, const struct flag *flags)
{
    const struct command *command = invocation->command;
    struct buffer help = {0};
    size_t widest = flag_width(&help_flag);

    buffer_printf(&help, "%s.\n\nUsage:\n  %s %s [flags]", command->summary, program_name(),
                  command->name);
    if (command->most_operands > 0) {
        buffer_printf(&help, " %s", command->operands);
    }
    buffer_puts(&help, "\n\nFlags:\n");
    for (const struct flag *flag = flags; flag->name; flag++) {
        widest = flag_width(flag) > widest ? flag_width(flag) : widest;
    }
    for (const struct flag *flag = flags; flag->name; flag++) {
        put_flag_help(&help, flag, widest);
    }
    put_flag_help(&help, &help_flag, widest);
    buffer_putc(&help, '\n');
    put_help_text(&help, invocation, command->details);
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

static struct getopt_tables build_tables(struct arena *arena, const struct flag *flags)
{
    size_t count = 0;

    while (flags[count].name) {
        count++;
    }
    const struct getopt_tables tables = {ARENA_NEW(arena, struct option, count + 2),
                                         ARENA_NEW(arena, char, 2 * count + sizeof ":h")};
    char *letter = stpcpy(tables.letters, ":h");
    for (size_t i = 0; i < count; i++) {
        int has_argument = flags[i].argument ? required_argument : no_argument;

        tables.options[i] =
            (struct option){flags[i].name, has_argument, NULL, code_of(flags, &flags[i])};
        if (flags[i].letter) {
            *letter++ = flags[i].letter;
            letter = stpcpy(letter, flags[i].argument ? ":" : "");
        }
    }
    tables.options[count] = (struct option){"help", no_argument, NULL, 'h'};
    return tables;
}

static void append(struct invocation *invocation, struct names *list, const char *text)
{
    if (!list->items) {
        list->items = ARENA_NEW(invocation->arena, const char *, (size_t)invocation->argc);
    }
    list->items[list->count++] = text;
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
    return EXIT_OK;
}

bool parse_flags(struct invocation *invocation, const struct flag *flags)
{
    if (invocation->visitor) {
        invocation->visitor(flags, invocation->visitor_context);
        return false;
    }
    const struct getopt_tables tables = build_tables(invocation->arena, flags);
    while (invocation->status == EXIT_OK) {
        int code =
            getopt_long(invocation->argc, invocation->argv, tables.letters, tables.options, NULL);

        if (code == 'h') {
            invocation->status = print_help(invocation, flags);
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

void visit_flags(const struct invocation *invocation, const struct command *command,
                 void (*visitor)(const struct flag *flags, void *context), void *context)
{
    struct invocation visit = {
        .commands = invocation->commands,
        .command = command,
        .arena = invocation->arena,
        .visitor = visitor,
        .visitor_context = context,
    };

    command->run(&visit);
}
