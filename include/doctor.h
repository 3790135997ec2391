/* Checks of a cluster and of slicewise's installation in it. They only read. */
#ifndef SLICEWISE_DOCTOR_H
#define SLICEWISE_DOCTOR_H

#include "base/yaml_edit.h"
#include "config.h"
#include "kube/client.h"
#include "load.h"

/* What to examine. Either the client or the snapshots are set. */
struct doctor_request {
    struct kube_client *client;
    struct names snapshots;
    const char *namespace_name; /* of the installation; NULL to look in all */

    const struct config *config;
    bool config_is_given; /* else an installed one takes its place */

    const struct yaml_node *recommended;    /* a KubeSchedulerConfiguration */
    const struct yaml_file *scheduler_file; /* the user's; NULL to find the chart's */

    const struct prometheus_flags *prometheus;
    struct kube_client *proxy; /* beside snapshots, for SERVICE_SCHEME; may be NULL */

    const char *server;          /* NULL if none was named */
    const char *metrics;         /* its /metrics; NULL if they could not be read */
    const char *metrics_failure; /* why not */
};

/* From best to worst. */
enum outcome {
    OUTCOME_PASSED,
    OUTCOME_SKIPPED,
    OUTCOME_WARNING,
    OUTCOME_ERROR,
    OUTCOME_COUNT,
};

struct subject {
    const char *name;
    struct subject *next;
};

/* One fault, with all the nodes, pods or files that have it. */
struct finding {
    enum outcome severity; /* a warning or an error */
    const char *code;      /* stable, for scripts */
    const char *message;
    const char *fix;
    struct subject *subjects;
    struct subject *last_subject;
    size_t subject_count;
    struct finding *next;
};

struct check {
    const char *name;
    enum outcome outcome;
    const char *summary; /* what was seen if it passed, and why not if it was skipped */
    const char *enable;  /* how to make a skipped check possible */
    struct finding *findings;
    struct arena *arena;
};

struct diagnosis {
    struct check *checks;
    size_t check_count;
    size_t totals[OUTCOME_COUNT]; /* of checks */
};

/* The diagnosis lives in the arena. Fails only if there is no cluster to examine: the API server
 * does not answer or admit us, or a snapshot is bad. */
bool doctor_examine(struct arena *arena, const struct doctor_request *request,
                    struct diagnosis *diagnosis, struct error *error);

void diagnosis_write_text(const struct diagnosis *diagnosis, bool colour, struct buffer *output);
void diagnosis_write_json(const struct diagnosis *diagnosis, struct buffer *output);

#endif
