#include "base/signals.h"

#include <signal.h>
#include <stddef.h>

static sigset_t taken_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    return signals;
}

void signals_block(void)
{
    const sigset_t signals = taken_signals();

    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    signal(SIGPIPE, SIG_IGN);
}

int signal_wait(int64_t milliseconds)
{
    const struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    const sigset_t signals = taken_signals();

    return sigtimedwait(&signals, NULL, &timeout);
}

bool is_stop_signal(int number)
{
    return number == SIGTERM || number == SIGINT;
}
