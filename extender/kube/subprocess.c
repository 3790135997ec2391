#include "subprocess.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "policy/model/memory.h"

enum {
    /* Its pipes do not tell when a program ends: it may leave a daemon that holds them open. */
    EXIT_CHECK_MS = 10,
    PIPE_BYTES = 64 * 1024,
};

struct pipe {
    int ours;
    int theirs;
};

struct child {
    pid_t pid;
    struct pipe output;
    struct pipe diagnostics;
};

static size_t count_strings(const char *const *strings)
{
    size_t count = 0;

    while (strings[count]) {
        count++;
    }
    return count;
}

static bool is_set_in(const char *const *settings, const char *setting)
{
    size_t name_length = strcspn(setting, "=") + 1;

    for (; *settings; settings++) {
        if (strncmp(*settings, setting, name_length) == 0) {
            return true;
        }
    }
    return false;
}

/* The last setting of a name wins. The caller frees the array but not its strings. */
static const char **merge_environment(const char *const *added)
{
    const char *const *own = (const char *const *)environ;
    const char **merged = NEW(const char *, count_strings(own) + count_strings(added) + 1);
    size_t count = 0;

    for (; *own; own++) {
        if (!is_set_in(added, *own)) {
            merged[count++] = *own;
        }
    }
    for (; *added; added++) {
        if (!is_set_in(added + 1, *added)) {
            merged[count++] = *added;
        }
    }
    return merged;
}

static bool open_pipe(struct pipe *pipe)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0) {
        return false;
    }
    *pipe = (struct pipe){.ours = ends[0], .theirs = ends[1]};
    return fcntl(pipe->ours, F_SETFL, O_NONBLOCK) == 0;
}

static void close_pipe(struct pipe pipe)
{
    if (pipe.ours >= 0) {
        close(pipe.ours);
        close(pipe.theirs);
    }
}

static bool plan_descriptors(posix_spawn_file_actions_t *actions, const struct child *child,
                             bool interactive)
{
    if (!interactive &&
        (posix_spawn_file_actions_adddup2(actions, child->diagnostics.theirs, STDERR_FILENO) ||
         posix_spawn_file_actions_addopen(actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0))) {
        return false;
    }
    /* libcurl's sockets are not all closed on exec. */
    return !posix_spawn_file_actions_adddup2(actions, child->output.theirs, STDOUT_FILENO) &&
           !posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
}

/* A child would inherit the signals that our threads block or ignore. It leads a process group,
 * so that its own children die with it; but only the foreground group may use the terminal. */
static void plan_signals(posix_spawnattr_t *attributes, bool interactive)
{
    const short reset = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
    sigset_t signals;

    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes,
                             (short)(reset | (interactive ? 0 : POSIX_SPAWN_SETPGROUP)));
}

/* Returns 0 or an errno. */
static int spawn(const struct subprocess *process, struct child *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;

    if (!open_pipe(&child->output) || !open_pipe(&child->diagnostics)) {
        return errno;
    }
    const char **environment = merge_environment(process->environment);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    plan_signals(&attributes, process->interactive);
    if (!plan_descriptors(&actions, child, process->interactive)) {
        out_of_memory();
    }
    int cause = posix_spawnp(&child->pid, process->arguments[0], &actions, &attributes,
                             (char *const *)process->arguments, (char *const *)environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    return cause;
}

/* One read empties a pipe, and a program that never stops writing cannot keep us here. */
static void drain(struct pipe pipe, struct buffer *text)
{
    char chunk[PIPE_BYTES];
    ssize_t length = read(pipe.ours, chunk, sizeof chunk);

    if (length > 0) {
        buffer_append(text, chunk, (size_t)length);
    }
}

static bool judge_exit(int status, struct error *error)
{
    if (WIFSIGNALED(status)) {
        return FAIL(error, "was killed by signal %d", WTERMSIG(status));
    }
    return WEXITSTATUS(status) == 0 || FAIL(error, "exited with status %d", WEXITSTATUS(status));
}

/* Clears child->pid once the child is gone. */
static bool supervise(struct subprocess *process, struct child *child, struct cancel cancel,
                      struct error *error)
{
    int64_t deadline_ms = clock_monotonic_ms() + process->timeout_ms;
    struct pollfd watched[] = {
        {.fd = child->output.ours, .events = POLLIN},
        {.fd = child->diagnostics.ours, .events = POLLIN},
    };

    while (clock_monotonic_ms() < deadline_ms) {
        int status = 0;

        poll(watched, sizeof watched / sizeof *watched, EXIT_CHECK_MS);
        if (waitpid(child->pid, &status, WNOHANG) != 0) {
            child->pid = 0;
        }
        drain(child->output, &process->output);
        drain(child->diagnostics, &process->diagnostics);
        if (process->output.failed) {
            return FAIL(error, "printed more than %zu bytes", process->output.limit);
        }
        if (child->pid == 0) {
            return judge_exit(status, error);
        }
        if (cancel_requested(cancel)) {
            return FAIL(error, "was cancelled");
        }
    }
    return FAIL(error, "did not finish within %g s", (double)process->timeout_ms / 1000);
}

bool subprocess_run(struct subprocess *process, struct cancel cancel, struct error *error)
{
    struct child child = {.output = {-1, -1}, .diagnostics = {-1, -1}};
    int cause = spawn(process, &child);
    bool succeeded = cause == 0 ? supervise(process, &child, cancel, error)
                                : FAIL(error, "cannot be run: %s", strerror(cause));

    process->not_found = cause == ENOENT;
    if (cause == 0 && child.pid > 0) {
        kill(process->interactive ? child.pid : -child.pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child.pid, NULL, 0));
    }
    close_pipe(child.output);
    close_pipe(child.diagnostics);
    return succeeded;
}
