#include "base/json.h"
#include "command.h"

static const struct command *const commands[] = {
    &serve_command,
    &check_config_command,
    &scheduler_config_command,
    &simulate_command,
    NULL,
};

static enum exit_code print_overview(void)
{
    struct buffer help = {0};

    buffer_puts(&help,
                "slicewise places pods on whole, MIG-partitioned and time-sliced GPUs, as an\n"
                "extender of kube-scheduler.\n\n"
                "Usage:\n  slicewise COMMAND [flags]\n\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++) {
        buffer_printf(&help, "  %-18s%s\n", (*command)->name, (*command)->summary);
    }
    buffer_puts(&help, "\nFlags:\n"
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

    if (!name) {
        return report_usage(invocation, "expected a command");
    }
    if (same_text(name, "--help") || same_text(name, "-h") || same_text(name, "help")) {
        return print_overview();
    }
    if (same_text(name, "--version") || same_text(name, "version")) {
        return print_version();
    }
    for (const struct command *const *command = commands; *command; command++) {
        if (same_text((*command)->name, name)) {
            invocation->command = *command;
            return (*command)->run(invocation);
        }
    }
    return report_usage(
        invocation, *name == '-' ? "expected a command before %s" : "unknown command \"%s\"", name);
}

int main(int argc, char **argv)
{
    struct arena arena = {0};
    struct invocation invocation = {.argc = argc - 1, .argv = argv + 1, .arena = &arena};

    if (argc < 1) {
        return EXIT_USAGE;
    }
    json_init();
    enum exit_code status = dispatch(&invocation);
    arena_free(&arena);
    return (int)status;
}
