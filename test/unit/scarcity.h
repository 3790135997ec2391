/* Allocation failure on demand. The Makefile has the linker send the project's allocations here,
 * and with them those of cJSON, uthash and the arenas. libyaml fails call by call. */
#ifndef SLICEWISE_TEST_SCARCITY_H
#define SLICEWISE_TEST_SCARCITY_H

#include <stdbool.h>

struct scarcity {
    long nth;        /* the allocation that fails, counted from 1 over all threads; 0 for none */
    bool is_lasting; /* so do all after it */
};

/* Check's assertions allocate, so make none between these two. The end tells whether any
 * allocation failed. */
void scarcity_begin(struct scarcity scarcity);
bool scarcity_end(void);

/* For a thread that plays the other side. */
void scarcity_spare_this_thread(void);

#endif
