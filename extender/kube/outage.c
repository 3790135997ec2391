#include "outage.h"

#include "base/clock.h"

bool outage_add(struct outage *outage, const struct failure *failure)
{
    if (outage->failures++ == 0) {
        outage->since_ms = clock_monotonic_ms();
    }
    for (size_t i = 0; i < outage->cause_count; i++) {
        if (outage->causes[i].kind == failure->kind && outage->causes[i].code == failure->code) {
            return false;
        }
    }
    if (outage->cause_count == OUTAGE_CAUSES) {
        return false;
    }
    outage->causes[outage->cause_count].kind = failure->kind;
    outage->causes[outage->cause_count].code = failure->code;
    outage->cause_count++;
    return true;
}

int64_t outage_duration_ms(const struct outage *outage)
{
    return outage->failures > 0 ? clock_monotonic_ms() - outage->since_ms : 0;
}
