#include "cancel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"

bool cancel_open(struct cancel *cancel, struct error *error)
{
    cancel->fd = eventfd(0, EFD_CLOEXEC);
    return cancel->fd >= 0 || FAIL(error, "cannot create an eventfd: %s", strerror(errno));
}

void cancel_close(struct cancel cancel)
{
    if (cancel.fd >= 0) {
        close(cancel.fd);
    }
}

void cancel_request(struct cancel cancel)
{
    eventfd_write(cancel.fd, 1);
}

bool cancel_requested(struct cancel cancel)
{
    return !cancel_sleep(cancel, 0);
}

bool cancel_sleep(struct cancel cancel, int64_t duration_ms)
{
    struct pollfd watched = {.fd = cancel.fd, .events = POLLIN};
    int64_t deadline_ms = clock_monotonic_ms() + duration_ms;

    do {
        if (poll(&watched, 1, (int)duration_ms) > 0) {
            return false;
        }
        duration_ms = deadline_ms - clock_monotonic_ms();
    } while (duration_ms > 0);
    return true;
}
