/* Completes the last of its arguments, for the shells' scripts and for kubectl. It answers in
 * kubectl's format: a line of "WORD<tab>DESCRIPTION" for each candidate, then ":DIRECTIVE". */
#include "command.h"

enum directive {
    OFFER_FILES = 0,
    OFFER_NOTHING_ELSE = 4,
    OFFER_FOLDERS = 16,
};

struct completion {
    const struct command *command;
    const char *previous; /* the word before */
    const char *typed;    /* the word so far */
    enum directive directive;
    struct buffer output;
};

static void offer(struct completion *completion, const char *prefix, struct span word,
                  const char *description)
{
    struct buffer candidate = {0};

    buffer_puts(&candidate, prefix);
    buffer_append(&candidate, word.start, word.length);
    if (text_starts_with(buffer_text(&candidate), completion->typed)) {
        buffer_printf(&completion->output, "%s%s%s\n", buffer_text(&candidate),
                      description ? "\t" : "", description ? description : "");
    }
    buffer_free(&candidate);
}

/* Takes the next value of "a, b (default) or c" or "a|b". It is empty if something else follows. */
static struct span take_choice(const char **text)
{
    struct span choice = {*text, strspn(*text, "abcdefghijklmnopqrstuvwxyz0123456789-")};
    const char *end = text_without_prefix(*text + choice.length, " (default)");

    *text = text_without_prefix(text_without_prefix(text_without_prefix(end, ", "), " or "), "|");
    return *text != end || *end == '\0' ? choice : (struct span){0};
}

/* Offers nothing unless the whole text is a list of values. */
static void offer_choices(struct completion *completion, const char *text)
{
    for (const char *rest = text; *rest;) {
        if (take_choice(&rest).length == 0) {
            return;
        }
    }
    while (*text) {
        offer(completion, "", take_choice(&text), NULL);
    }
}

static void offer_values(struct completion *completion, const char *kind, const char *choices)
{
    if (strstr(kind, "FILE")) {
        completion->directive = OFFER_FILES;
    } else if (strstr(kind, "DIR")) {
        completion->directive = OFFER_FOLDERS;
    } else {
        offer_choices(completion, choices);
    }
}

/* The flag that `word` names, if it takes a value. */
static const struct flag *flag_with_value(const struct flag *flags, struct span word)
{
    for (const struct flag *flag = flags; flag->name && word.length >= 2; flag++) {
        const char letter[] = {'-', flag->letter, '\0'};
        struct span name = {word.start + 2, word.length - 2};
        bool is_long = text_starts_with(word.start, "--") && span_equals(name, flag->name);

        if (flag->argument && (is_long || span_equals(word, letter))) {
            return flag;
        }
    }
    return NULL;
}

static void offer_arguments(const struct flag *flags, void *context)
{
    struct completion *completion = context;
    const struct command *command = completion->command;
    const struct flag *open = flag_with_value(flags, span_of(completion->previous));
    size_t name_length = strcspn(completion->typed, "=");

    if (!open && completion->typed[name_length] == '=') {
        open = flag_with_value(flags, (struct span){completion->typed, name_length});
        completion->typed += open ? name_length + 1 : 0;
    }
    if (open) {
        offer_values(completion, open->argument, open->help);
    } else if (command->most_operands > 0 && *completion->typed != '-') {
        offer_values(completion, command->operands, command->operands);
    } else {
        for (const struct flag *flag = flags; flag->name; flag++) {
            offer(completion, "--", span_of(flag->name), flag->help);
        }
        offer(completion, "--", span_of(help_flag.name), help_flag.help);
    }
}

static void offer_commands(struct completion *completion, const struct command *const *commands)
{
    for (const struct command *const *command = commands; *command; command++) {
        if ((*command)->summary) {
            offer(completion, "", span_of((*command)->name), (*command)->summary);
        }
    }
    if (*completion->typed == '-') {
        offer(completion, "--", span_of(help_flag.name), help_flag.help);
        offer(completion, "--", span_of("version"), "show the version");
    }
}

static enum exit_code run(struct invocation *invocation)
{
    int last = invocation->argc - 1;
    struct completion completion = {
        .command = last > 1 ? find_command(invocation, span_of(invocation->argv[1])) : NULL,
        .previous = last > 1 ? invocation->argv[last - 1] : "",
        .typed = last > 0 ? invocation->argv[last] : "",
        .directive = OFFER_NOTHING_ELSE,
    };

    if (last <= 1 || (last == 2 && same_text(completion.previous, "help"))) {
        offer_commands(&completion, invocation->commands);
    } else if (completion.command && completion.command->summary) {
        visit_flags(invocation, completion.command, offer_arguments, &completion);
    }
    buffer_printf(&completion.output, ":%d\n", (int)completion.directive);
    return print_output(&completion.output);
}

const struct command complete_command = {.name = "__complete", .run = run};
