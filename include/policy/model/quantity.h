/* Kubernetes quantities, and sums that saturate where they would overflow. */
#ifndef SLICEWISE_POLICY_MODEL_QUANTITY_H
#define SLICEWISE_POLICY_MODEL_QUANTITY_H

#include <stdbool.h>
#include <stdint.h>

#define MEBIBYTE (INT64_C(1) << 20)
#define GIBIBYTE (INT64_C(1) << 30)

/* Read "12Gi", "1.5", "1e3" and the rest of the grammar, in units or in thousandths. As in
 * Kubernetes, the result is rounded away from zero and held within plus or minus INT64_MAX. */
bool quantity_parse(const char *text, int64_t *units);
bool quantity_parse_milli(const char *text, int64_t *thousandths);

/* Reads decimal digits and nothing else. Fails above INT32_MAX. */
bool count_parse(const char *text, int32_t *count);

/* Reads a duration as Go writes it, without a sign: "1.5s", "1m30s", or "0". It also takes
 * Prometheus's days, as in "7d". */
bool duration_parse(const char *text, double *milliseconds);

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* These take amounts that are not negative. */

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

static inline int64_t saturating_multiply(int64_t a, int64_t b)
{
    return b != 0 && a > INT64_MAX / b ? INT64_MAX : a * b;
}

#endif
