/* What both the text and the JSON report say beside the figures. */
#ifndef SLICEWISE_SIMULATE_FINDINGS_H
#define SLICEWISE_SIMULATE_FINDINGS_H

#include "simulate/report.h"

enum {
    MAX_IGNORED = 16,
    MINUTE = 60,
};

/* Something in the input that a replay does not honour. */
struct ignored {
    const char *what;
    const char *unit; /* in the singular */
    size_t count;
};

/* Returns how many it found. */
size_t find_ignored(const struct study *study, struct ignored found[MAX_IGNORED]);

/* Appends sentences, each ending in a newline, on what each slicewise config gains or loses against
 * the better of stock and tuned. Nothing if the study lacks either side. Then one on what
 * right-sizing every pod gains, if a policy does that. */
void write_verdict(const struct study *study, const struct comparison *comparison,
                   struct buffer *output);

#endif
