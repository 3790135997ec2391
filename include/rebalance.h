/* Plans moves for waiting pods, and carries them out. */
#ifndef SLICEWISE_REBALANCE_H
#define SLICEWISE_REBALANCE_H
#include "advise.h"
#include "cache/cache.h"
#include "policy/plan/rebalance.h"

enum {
    LONGEST_COOLDOWN = 24 * 3600,
    MOST_MOVES_PER_HOUR = 1000,
};

struct rebalance_settings {
    struct rebalance_options planning; /* but for the time and the recent moves */
    int64_t cooldown;                  /* seconds, like the next two */
    int64_t hold;
    int64_t timeout;
    int32_t moves_per_hour;
};

/* A plan, and what it was made from. */
struct rebalance_report {
    const struct snapshot *snapshot;
    struct advice advice;
    bool knows_budgets;
    struct error budget_problem;
    const char *unreplaced; /* NAMESPACE/POD, if no pod may stop first because of it; else NULL */
};

enum rebalance_outcome {
    REBALANCE_DONE,
    REBALANCE_STOPPED, /* by what it found in the cluster, by a limit or by a signal */
    REBALANCE_FAILED,  /* by the API server */
    REBALANCE_OUTCOME_COUNT,
};

struct rebalance_counts {
    uint64_t moves;
    uint64_t plans[REBALANCE_OUTCOME_COUNT];
    int64_t last_round; /* seconds since the epoch: when it last looked at the cluster */
};

struct rebalance_step {
    int64_t time;
    const char *code;
    const char *text;
};

struct rebalancer;

struct rebalancer_wiring {
    struct cache
        *cache; /* in full detail, with Deployments; to carry plans out, it must be watching */
    struct kube_client *client; /* NULL for a dump */
    struct budgets *dumped_budgets;
    const struct mig_configs *dumped_mig_configs;
    void (*on_step)(void *context, const struct rebalance_step *step,
                    const struct rebalance_counts *counts);
    void *context;
};

struct rebalancer *rebalancer_new(const struct rebalance_settings *settings,
                                  struct rebalancer_wiring wiring);
void rebalancer_free(struct rebalancer *rebalancer);

/* Changes nothing. */
void rebalancer_report(struct rebalancer *rebalancer, struct rebalance_report *report);
void rebalance_report_free(struct rebalance_report *report);

/* Carries out safe plans until none is left or one does not succeed. Signals must be blocked. */
enum rebalance_outcome rebalancer_run(struct rebalancer *rebalancer);

/* Returns false as soon as a signal says to stop, and from then on. */
bool rebalancer_rest(struct rebalancer *rebalancer, int64_t milliseconds);

const struct rebalance_counts *rebalancer_counts(const struct rebalancer *rebalancer);

void rebalance_write_text(const struct rebalance_report *report, bool colour,
                          struct buffer *output);

/* The members of an object that the caller begins and ends. */
void rebalance_write_json(const struct rebalance_report *report, struct json_writer *json);
void rebalance_write_step_json(const struct rebalance_step *step, struct json_writer *json);

#endif
