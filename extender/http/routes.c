#include "exchange.h"
#include "http.h"

static const struct route routes[] = {
    {"POST", "/filter", handle_filter, ROUTES_SCHEDULER, VERB_FILTER, false},
    {"POST", "/prioritize", handle_prioritize, ROUTES_SCHEDULER, VERB_PRIORITIZE, false},
    {"POST", "/preempt", handle_preempt, ROUTES_SCHEDULER, VERB_PREEMPT, false},
    {"POST", "/unlisted/filter", handle_filter, ROUTES_SCHEDULER, VERB_FILTER, true},
    {"POST", "/unlisted/prioritize", handle_prioritize, ROUTES_SCHEDULER, VERB_PRIORITIZE, true},
    {"POST", "/unlisted/preempt", handle_preempt, ROUTES_SCHEDULER, VERB_PREEMPT, true},
    {"POST", "/mutate", handle_mutate, ROUTES_ADMISSION, VERB_MUTATE, false},
    {"GET", "/api/explain", handle_explain, ROUTES_SCHEDULER, VERB_OTHER, false},
    {"GET", "/api/decisions", handle_decisions, ROUTES_SCHEDULER, VERB_OTHER, false},
    {"GET", "/healthz", handle_healthz, ROUTES_MONITORING, VERB_OTHER, false},
    {"GET", "/readyz", handle_readyz, ROUTES_MONITORING, VERB_OTHER, false},
    {"GET", "/metrics", handle_metrics, ROUTES_MONITORING, VERB_OTHER, false},
    {"GET", "/", handle_page, ROUTES_SCHEDULER, VERB_OTHER, false},
    {"GET", "/api/status", handle_status, ROUTES_SCHEDULER, VERB_OTHER, false},
    {"GET", "/api/pods", handle_pods, ROUTES_SCHEDULER, VERB_OTHER, false},
};

const struct route *route_find(unsigned groups, const char *path)
{
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        if ((routes[i].group & groups) && strcmp(routes[i].path, path) == 0) {
            return &routes[i];
        }
    }
    return NULL;
}
