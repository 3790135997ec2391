/* What the commands share: flags, help, messages and exit codes. */
#ifndef SLICEWISE_CLI_COMMAND_H
#define SLICEWISE_CLI_COMMAND_H

#include "base/buffer.h"
#include "policy/model/arena.h"
#include "policy/model/objects.h"

enum exit_code {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_PROBLEM = 3, /* it ran, and found something wrong with the cluster */
};

/* Exactly one of the three targets is set. A table of flags ends with one that has no name.
 *
 * The help, the man page and completion are all made from these tables. An argument named FILE or
 * DIR is completed as one, and a help such as "text (default) or json" gives the values to offer.
 */
struct flag {
    const char *name;
    const char *argument; /* its name in the help, such as "FILE"; NULL for a switch */
    const char *help;
    char letter;
    const char **text;
    struct names *list; /* for a flag that may be repeated */
    bool *enabled;
};

struct invocation {
    const struct command *const *commands; /* all of them, up to a NULL */
    const struct command *command;
    int argc;
    char **argv;           /* from the command's name on */
    struct arena *arena;   /* lasts until the command returns */
    struct names operands; /* set by parse_flags */
    enum exit_code status; /* what to return when parse_flags says to stop */

    /* Set by visit_flags. */
    void (*visitor)(const struct flag *flags, void *context);
    void *visitor_context;
};

struct command {
    const char *name;
    const char *operands; /* for the usage line */
    size_t most_operands;
    const char *summary; /* NULL for a command that is not meant for people */
    const char *details; /* further help, with examples */
    enum exit_code (*run)(struct invocation *invocation);
};

/* Returns false, having printed the help or a usage error, if the command should stop. A command
 * must have no effect before this call, which is as far as visit_flags runs it. */
bool parse_flags(struct invocation *invocation, const struct flag *flags);

/* Shows `visitor` another command's table of flags. Each command also takes help_flag. */
void visit_flags(const struct invocation *invocation, const struct command *command,
                 void (*visitor)(const struct flag *flags, void *context), void *context);
extern const struct flag help_flag;

/* NULL if there is none of that name. */
const struct command *find_command(const struct invocation *invocation, struct span name);

/* What the user typed to start the program: "slicewise", or "kubectl slicewise" for the plugin. */
const char *program_name(void);

/* Appends help, with the program's name in place of "slicewise" wherever a command follows it. */
void put_help_text(struct buffer *help, const struct invocation *invocation, const char *text);

/* Each prints a message on standard error, and returns its exit code. */
enum exit_code report_usage(const struct invocation *invocation, const char *format, ...)
    PRINTF_LIKE(2, 3);
enum exit_code report_failure(const char *format, ...) PRINTF_LIKE(1, 2);

/* Tells the user, on standard error, of something that is no failure. */
void report_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Writes the text to standard output and frees it. Fails if either went wrong. */
enum exit_code print_output(struct buffer *output);

#define PROGRAM_SUMMARY                                                                            \
    "places pods on whole, MIG-partitioned and time-sliced GPUs, as an\nextender of "              \
    "kube-scheduler"

extern const struct command completion_command;
extern const struct command complete_command;
extern const struct command man_page_command;
extern const struct command serve_command;
extern const struct command check_config_command;
extern const struct command doctor_command;
extern const struct command scheduler_config_command;
extern const struct command status_command;
extern const struct command top_command;
extern const struct command explain_command;
extern const struct command simulate_command;
extern const struct command advise_command;
extern const struct command rebalance_command;

#endif
