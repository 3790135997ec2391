/* A study's results, for people and for programs. */
#ifndef SLICEWISE_SIMULATE_REPORT_H
#define SLICEWISE_SIMULATE_REPORT_H

#include "simulate/study.h"

enum {
    CURVE_POINTS = 9,
};

struct report {
    const struct study *study;
    bool replays_own_pods;
    size_t
        sampled_from; /* the nodes of the whole cluster, if the study has only a sample; else 0 */
    struct comparison asked;
    struct comparison at_full_load;        /* its load is 0 if it was not run */
    struct comparison curve[CURVE_POINTS]; /* by rising load; likewise */
};

void report_write_text(const struct report *report, bool colour, struct buffer *output);
void report_write_json(const struct report *report, struct buffer *output);

/* Refused request against load, from the curve. */
void report_write_svg(const struct report *report, struct buffer *output);

#endif
