#include <errno.h>

#include "base/json.h"
#include "command.h"

static const struct command *const commands[] = {
    &serve_command,
    &check_config_command,
    &scheduler_config_command,
    &status_command,
    &top_command,
    &explain_command,
    &doctor_command,
    &advise_command,
    &rebalance_command,
    &simulate_command,
    &completion_command,
    &complete_command,
    &man_page_command,
    NULL,
};

static enum exit_code print_overview(const struct invocation *invocation)
{
    struct buffer help = {0};

    buffer_printf(&help,
                  "slicewise " PROGRAM_SUMMARY ".\n\nUsage:\n  %s COMMAND [flags]\n\nCommands:\n",
                  program_name());
    for (const struct command *const *command = commands; *command; command++) {
        if ((*command)->summary) {
            buffer_printf(&help, "  %-18s%s\n", (*command)->name, (*command)->summary);
        }
    }
    put_help_text(&help, invocation,
                  "\nFlags:\n"
                  "  -h, --help        show this help, or a command's\n"
                  "      --version     show the version\n\n"
                  "Examples:\n"
                  "  slicewise serve --kubeconfig ~/.kube/config\n"
                  "  slicewise check-config slicewise.yaml\n");
    return print_output(&help);
}

static enum exit_code print_version(void)
{
    struct buffer version = {0};

    buffer_puts(&version, "slicewise " SLICEWISE_VERSION "\n");
    return print_output(&version);
}

static enum exit_code dispatch(struct invocation *invocation)
{
    const char *name = invocation->argv[0];

    /* kubectl completes a plugin's arguments by running a program of this name. */
    if (same_text(program_invocation_short_name, "kubectl_complete-slicewise")) {
        invocation->argc++;
        invocation->argv--;
        return complete_command.run(invocation);
    }
    if (!name) {
        return report_usage(invocation, "expected a command");
    }
    if (same_text(name, "help") && invocation->argc > 1) {
        name = invocation->argv[0] = invocation->argv[1];
        invocation->argv[1] = "--help";
    }
    if (same_text(name, "--help") || same_text(name, "-h") || same_text(name, "help")) {
        return print_overview(invocation);
    }
    if (same_text(name, "--version") || same_text(name, "version")) {
        return print_version();
    }
    invocation->command = find_command(invocation, span_of(name));
    if (invocation->command) {
        return invocation->command->run(invocation);
    }
    return report_usage(
        invocation, *name == '-' ? "expected a command before %s" : "unknown command \"%s\"", name);
}

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct invocation invocation = {
        .commands = commands, .argc = argc - 1, .argv = argv + 1, .arena = &arena};

    if (argc < 1) {
        return EXIT_USAGE;
    }
    json_init();
    enum exit_code status = dispatch(&invocation);
    arena_free(&arena);
    return (int)status;
}
