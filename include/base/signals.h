/* SIGHUP, SIGINT and SIGTERM, taken when the program asks for them. */
#ifndef SLICEWISE_BASE_SIGNALS_H
#define SLICEWISE_BASE_SIGNALS_H
#include <stdbool.h>
#include <stdint.h>

/* Threads inherit the mask, so call it before starting any. */
void signals_block(void);

/* Returns the signal, or -1 if none came in time. */
int signal_wait(int64_t milliseconds);
bool is_stop_signal(int number);

#endif
