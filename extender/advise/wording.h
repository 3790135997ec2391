/* The sentences and commands of the advice, the same in text and in JSON. */
#ifndef SLICEWISE_ADVISE_WORDING_H
#define SLICEWISE_ADVISE_WORDING_H

#include "advise.h"

enum {
    MOST_STEPS = 8,
    MOST_CAVEATS = 12,
};

/* Lines end in a newline. Names from the cluster are already printable. */
struct step {
    struct buffer text; /* one sentence or more, without a newline */
    struct buffer config;
    struct buffer commands;
    bool commands_hold_config;
};

struct wording {
    struct buffer title;
    struct step steps[MOST_STEPS];
    size_t step_count;
    struct buffer caveats[MOST_CAVEATS];
    size_t caveat_count;
};

void wording_build(struct wording *wording, const struct advice_report *report,
                   const struct proposal *proposal);
void wording_free(struct wording *wording);

/* steps.c */

struct step *add_step(struct wording *wording, const char *text);
struct buffer *add_caveat(struct wording *wording, const char *text);

/* Appends one word for a shell. A dump may hold names that no API server would accept. */
void put_word(struct buffer *command, const char *word);

/* Wraps `text` at spaces, with its lines aligned after `marker`. The second also frees it. */
void put_paragraph(struct buffer *output, const char *marker, const char *text);
void end_paragraph(struct buffer *output, const char *marker, struct buffer *text);

/* Indents whole lines. */
void put_block(struct buffer *output, const char *lines);

/* As namespace/name. */
void put_pod_name(struct buffer *line, const struct pod *pod);

/* usage.c */

void usage_write_text(const struct advice_report *report, bool colour, struct buffer *output);
void usage_write_json(const struct advice_report *report, struct json_writer *json);

/* operator_steps.c: what the GPU Operator needs before the proposal's label has any effect. */
void add_operator_steps(struct wording *wording, const struct advice_report *report,
                        const struct proposal *proposal);

/* Has the node's operands read a ConfigMap that those steps changed. */
void add_operand_restart(struct step *step, const struct advice_report *report,
                         const struct proposal *proposal);

/* nvidia_configs.c */

/* For example "4 x 1g.24gb, 2 x 2g.48gb". */
void put_devices(struct buffer *text, const struct gpu_card *card,
                 const struct mig_devices *devices);

/* config.yaml for the MIG manager is this start, and then any number of layouts. */
#define MIG_CONFIG_START "version: v1\nmig-configs:\n"
void put_proposed_layout(struct buffer *yaml, const struct proposal *proposal);

/* all-disabled, all-enabled, and those in use whose contents are known. */
void put_operator_layouts(struct buffer *yaml, const struct mig_manager *manager);

void put_plugin_config(struct buffer *yaml, const struct proposal *proposal);

/* eviction_words.c. Codes are for JSON. */

bool proposal_has_cost(const struct proposal *proposal, enum eviction_cost cost);
bool proposal_is_costly(const struct proposal *proposal);
const char *cost_code(enum eviction_cost cost);
const char *stay_code(const struct placement *pod);

/* The one change that would let rebalance move the pod; NULL if it needs none. */
const char *move_remedy(const struct placement *pod);

/* Each appends a clause: what the eviction costs, why the pod stays, or why it still waits. The
 * last may have nothing to say. */
void put_costs(struct buffer *text, const struct placement *pod);
void put_stay_reason(struct buffer *text, const struct placement *pod);
void put_outlook(struct buffer *text, const struct placement *pod);

const char *passed_over_code(enum skip_reason reason);
const char *passed_over_text(enum skip_reason reason);

#endif
