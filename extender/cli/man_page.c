/* Prints slicewise(1), for `make install`, from the same tables as the help. */
#include "command.h"

static const char closing_sections[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B KUBECONFIG\nThe kubeconfig files to use when no flag names a cluster.\n"
    ".SH EXIT STATUS\n"
    "0 on success, 1 on failure, and 2 for a mistake on the command line.\n"
    ".SH SEE ALSO\n"
    ".BR kubectl (1).\n"
    "The manual and the default settings are in share/doc/slicewise, under the prefix that\n"
    "slicewise is installed in.\n";

/* Escapes what roff would act on, and what it would typeset so that it could not be pasted. */
static void put_text(struct buffer *page, struct span text)
{
    static const char special[] = "\\-'`~^\"";
    static const char *const escapes[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(ti", "\\(ha", "\\(dq"};

    for (size_t i = 0; i < text.length; i++) {
        const char *found = strchr(special, text.start[i]);

        if (i == 0 && text.start[i] == '.') {
            buffer_puts(page, "\\&");
        }
        if (found) {
            buffer_puts(page, escapes[found - special]);
        } else {
            buffer_putc(page, text.start[i]);
        }
    }
}

static void put_flag(struct buffer *page, const struct flag *flag)
{
    buffer_puts(page, ".TP\n");
    if (flag->letter) {
        buffer_printf(page, "\\fB\\-%c\\fR, ", flag->letter);
    }
    buffer_puts(page, "\\fB\\-\\-");
    put_text(page, span_of(flag->name));
    if (flag->argument) {
        buffer_puts(page, " \\fI");
        put_text(page, span_of(flag->argument));
    }
    buffer_puts(page, "\\fR\n");
    put_text(page, span_of(flag->help));
    buffer_putc(page, '\n');
}

static void put_flags(const struct flag *flags, void *page)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        put_flag(page, flag);
    }
}

/* Prose is filled. Indented lines are examples or tables, and keep their layout. */
static void put_details(struct buffer *page, const char *text)
{
    buffer_puts(page, ".PP\n");
    while (*text) {
        struct span line = {text, strcspn(text, "\n")};

        if (line.length == 0) {
            buffer_puts(page, ".PP\n");
        } else {
            buffer_puts(page, *text == ' ' ? ".nf\n" : "");
            put_text(page, line);
            buffer_puts(page, *text == ' ' ? "\n.fi\n" : "\n");
        }
        text += line.length + (text[line.length] == '\n');
    }
}

static void put_command(struct buffer *page, const struct invocation *invocation,
                        const struct command *command)
{
    buffer_puts(page, ".SS slicewise ");
    put_text(page, span_of(command->name));
    buffer_puts(page, " [flags]");
    if (command->most_operands > 0) {
        buffer_putc(page, ' ');
        put_text(page, span_of(command->operands));
    }
    buffer_putc(page, '\n');
    put_text(page, span_of(command->summary));
    buffer_puts(page, ".\n");
    visit_flags(invocation, command, put_flags, page);
    put_details(page, command->details);
}

static enum exit_code run(struct invocation *invocation)
{
    struct buffer page = {0};

    buffer_puts(&page, ".TH SLICEWISE 1 \"\" \"slicewise " SLICEWISE_VERSION "\"\n.nh\n.ad l\n"
                       ".SH NAME\nslicewise \\- " PROGRAM_SUMMARY "\n"
                       ".SH SYNOPSIS\n"
                       "\\fBslicewise\\fR \\fICOMMAND\\fR [flags]\n.br\n"
                       "\\fBkubectl slicewise\\fR \\fICOMMAND\\fR [flags]\n"
                       ".SH OPTIONS\n");
    put_flag(&page, &(struct flag){"help", NULL, "show the help, or a command's", .letter = 'h'});
    put_flag(&page, &(struct flag){"version", .help = "show the version"});
    buffer_puts(&page, ".SH COMMANDS\n");
    for (const struct command *const *command = invocation->commands; *command; command++) {
        if ((*command)->summary) {
            put_command(&page, invocation, *command);
        }
    }
    buffer_puts(&page, closing_sections);
    return print_output(&page);
}

const struct command man_page_command = {.name = "__man-page", .run = run};
