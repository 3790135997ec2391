/* Tells the user of each step. */
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/signals.h"
#include "rebalancer.h"

void tell_step(struct rebalancer *rebalancer, const char *code, const char *format, ...)
{
    char text[2 * sizeof rebalancer->error.text];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    rebalancer->wiring.on_step(rebalancer->wiring.context,
                               &(struct rebalance_step){time(NULL), code, text},
                               &rebalancer->counts);
}

const char *plan_purpose(const struct plan *plan, struct arena *arena)
{
    static const char *const words[] = {
        [FOR_WAITING_POD] = "reconfiguration", /* that an earlier run began */
        [FOR_CONSOLIDATION] = "consolidation",
        [FOR_WHOLE_GPU] = "a whole GPU",
    };

    return plan->pod ? arena_printf(arena, "%s/%s", plan->pod->namespace_name, plan->pod->name)
                     : words[plan->purpose];
}

/* SIGHUP too: the terminal has gone. */
bool rebalancer_rest(struct rebalancer *rebalancer, int64_t milliseconds)
{
    rebalancer->is_interrupted = rebalancer->is_interrupted || signal_wait(milliseconds) > 0;
    return !rebalancer->is_interrupted || STOP(rebalancer, "a signal said to stop");
}
