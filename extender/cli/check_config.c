#include "source.h"

static enum exit_code run(struct invocation *invocation)
{
    const struct flag flags[] = {{0}};
    struct buffer output = {0};

    if (!parse_flags(invocation, flags)) {
        return invocation->status;
    }
    if (invocation->operands.count == 0) {
        return report_usage(invocation, "expected the file to check");
    }
    const char *path = invocation->operands.items[0];
    const struct config *config = load_config_or_report(path);
    if (!config) {
        return EXIT_FAILED;
    }
    config_release(config);
    buffer_put_printable(&output, path);
    buffer_puts(&output, ": ok\n");
    return print_output(&output);
}

const struct command check_config_command = {
    .name = "check-config",
    .operands = "FILE",
    .most_operands = 1,
    .summary = "Report every error in a config file",
    .details = "Exits with 0 if the file is good, and with 1 if it is not.\n\n"
               "Examples:\n"
               "  slicewise check-config config/slicewise.yaml\n"
               "  generate-config | slicewise check-config -\n",
    .run = run,
};
