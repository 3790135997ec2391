#include "base/embed.h"
#include "command.h"

/* The scripts know no commands or flags: they ask the program, in complete.c. */
EMBED(bash_completion, "deploy/packaging/completion.bash");
EMBED(zsh_completion, "deploy/packaging/completion.zsh");
EMBED(fish_completion, "deploy/packaging/completion.fish");

static const struct {
    const char *shell;
    const char *text;
} scripts[] = {{"bash", bash_completion}, {"zsh", zsh_completion}, {"fish", fish_completion}};

static enum exit_code run(struct invocation *invocation)
{
    const struct flag flags[] = {{0}};
    struct buffer output = {0};

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
        if (names_contain(&invocation->operands, scripts[i].shell)) {
            buffer_puts(&output, scripts[i].text);
            return print_output(&output);
        }
    }
    return report_usage(invocation, "expected bash, zsh or fish");
}

const struct command completion_command = {
    .name = "completion",
    .operands = "bash|zsh|fish",
    .most_operands = 1,
    .summary = "Print a shell's completion script",
    .details = "The .deb and make install put these scripts where the shells look for them.\n\n"
               "Examples:\n"
               "  source <(slicewise completion bash)\n"
               "  slicewise completion fish | source\n",
    .run = run,
};
