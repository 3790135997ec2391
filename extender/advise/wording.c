#include "wording.h"

#include "kube/client.h"

static const struct {
    const char *code;
    const char *text;
} skipped[SKIP_COUNT] = {
    [SKIP_UNKNOWN_CARD] = {"unknown_card",
                           "slicewise does not know the card's MIG geometry, or cannot tell "
                           "which card it is"},
    [SKIP_UNCLEAR_LAYOUT] = {"unclear_layout",
                             "the MIG layout failed, has unhealthy devices, or does not agree "
                             "with the labels"},
    [SKIP_SINGLE_STRATEGY] = {"single_strategy",
                              "the MIG strategy is single, but only mixed offers "
                              "nvidia.com/mig-* resources"},
    [SKIP_BUDGET] = {"disruption_budget", "a PodDisruptionBudget forbids an eviction"},
    [SKIP_IMMOVABLE_PODS] = {"immovable_pods", "the pods in the way cannot be moved"},
    [SKIP_NO_PLACE] = {"no_other_node", "the pods in the way have nowhere to go"},
    [SKIP_PROTECTED_PODS] = {"protected_pods", "the pods in the way are protected"},
    [SKIP_UNWANTED_PART] = {"unwanted_part",
                            "a waiting pod without slicewise/accept would get part of a card"},
    [SKIP_CHANGED_RECENTLY] =
        {"changed_recently", "it was reconfigured within --cooldown, or that failed within a day"},
    [SKIP_MAY_REBOOT] = {"may_reboot", "turning MIG on or off could reboot it under other pods"},
    [SKIP_LAST_OF_KIND] = {"last_of_kind", "it has the last devices of a kind that pods use"},
};

const char *passed_over_code(enum skip_reason reason)
{
    return skipped[reason].code;
}

const char *passed_over_text(enum skip_reason reason)
{
    return skipped[reason].text;
}

static void put_node_command(struct step *step, const char *verb, const struct proposal *proposal)
{
    buffer_printf(&step->commands, "kubectl %s node/", verb);
    put_word(&step->commands, proposal->node);
}

/* kubectl has no verb for it, and `kubectl delete` would ignore the budgets. */
static void put_eviction(struct buffer *commands, const struct pod *pod)
{
    struct buffer body = {0};

    buffer_puts(&body,
                "{\"apiVersion\":\"policy/v1\",\"kind\":\"Eviction\",\"metadata\":{\"name\":");
    buffer_put_json(&body, pod->name);
    buffer_puts(&body, "}}");
    buffer_puts(commands, "echo ");
    put_word(commands, buffer_text(&body));
    buffer_puts(commands, " | kubectl create -f - --raw /api/v1/namespaces/");
    kube_url_escape(commands, pod->namespace_name);
    buffer_puts(commands, "/pods/");
    kube_url_escape(commands, pod->name);
    buffer_puts(commands, "/eviction\n");
    buffer_free(&body);
}

static const char *eviction_text(const struct plan *plan, const struct proposal *proposal)
{
    if (plan->purpose == FOR_HIGHER_PRIORITY) {
        return "Evict these pods of lower priority, which kube-scheduler cannot preempt for a need "
               "on a shared GPU. Wait until they are gone.";
    }
    return proposal->kind == PROPOSAL_MOVES
               ? "Evict these pods in turn. Wait for each replacement to have a node."
               : "Evict the node's GPU pods, and wait until they are gone.";
}

static void add_evictions(struct wording *wording, const struct plan *plan,
                          const struct proposal *proposal)
{
    const struct proposal *last = &plan->proposals[plan->count - 1];
    struct step *step = add_step(
        wording, proposal == last ? "Keep new pods off the node."
                                  : "Keep new pods off the node, and off those that follow.");

    for (const struct proposal *next = proposal; next <= last; next++) {
        put_node_command(step, "cordon", next);
        buffer_putc(&step->commands, '\n');
    }

    step = add_step(wording, eviction_text(plan, proposal));
    if (proposal_has_cost(proposal, COST_NO_CONTROLLER)) {
        buffer_puts(&step->text, " First save the manifests of those without a controller: nothing "
                                 "will bring them back.");
    }
    for (size_t i = 0; i < proposal->evicted.count; i++) {
        put_eviction(&step->commands, proposal->evicted.items[i].pod);
    }
}

static void add_steps(struct wording *wording, const struct advice_report *report,
                      const struct proposal *proposal)
{
    add_operator_steps(wording, report, proposal);
    if (proposal->evicted.count > 0) {
        add_evictions(wording, &report->advice->plans[proposal->plan], proposal);
    }
    if (proposal->label.key) {
        struct step *step = add_step(wording, "");
        add_operand_restart(step, report, proposal);
        buffer_puts(&step->text, "Label the node, and wait until it advertises the new devices.");
        put_node_command(step, "label", proposal);
        buffer_printf(&step->commands, " %s=", proposal->label.key);
        put_word(&step->commands, proposal->label.value);
        buffer_puts(&step->commands, " --overwrite\n");
    }
    if (proposal->evicted.count > 0) {
        struct step *step = add_step(wording, "Open the node again.");
        put_node_command(step, "uncordon", proposal);
        buffer_putc(&step->commands, '\n');
    }
    if (proposal_has_cost(proposal, COST_NO_CONTROLLER)) {
        add_step(wording, "Create the pods without a controller again.");
    }
}

static void add_mig_caveats(struct wording *wording, const struct mig_change *mig)
{
    if (mig->is_inferred) {
        buffer_printf(add_caveat(wording, "No label names the node's cards."),
                      " Its profiles are those of the %s, and need at least %d of them.",
                      mig->card->model, mig->before.card_count);
    }
    if (mig->before.card_count > 1) {
        add_caveat(wording,
                   "Nothing in Kubernetes shows which card an instance or a pod is on, so the card "
                   "numbers are a guess and every GPU pod on the node counts as disrupted. Compare "
                   "with nvidia-smi -L: the MIG manager skips a card that already has its layout.");
    }
    add_caveat(wording, "The MIG manager neither cordons the node nor evicts your pods, and cannot "
                        "change a card that is in use. It restarts the node's device plugin, GPU "
                        "Feature Discovery and DCGM, and no GPU pod starts there meanwhile.");
    if (mig_layout_total(&mig->before).whole != mig_layout_total(&mig->after).whole) {
        add_caveat(wording, "Switching MIG on or off resets the card, and may need a reboot.");
    }
}

static bool has_unchecked_pod(const struct placements *placements)
{
    for (size_t i = 0; i < placements->count; i++) {
        if (placements->items[i].is_in_doubt) {
            return true;
        }
    }
    return false;
}

static void add_caveats(struct wording *wording, const struct advice_report *report,
                        const struct proposal *proposal)
{
    const struct plan *plan = &report->advice->plans[proposal->plan];
    const size_t first = (size_t)(plan->proposals - report->advice->proposals) + 1;

    if (plan->count > 1) {
        buffer_printf(add_caveat(wording, ""),
                      "Proposals %zu to %zu help only if you carry out all of them.", first,
                      first + plan->count - 1);
    }
    if (proposal_has_cost(proposal, COST_JOB_AT_RISK)) {
        add_caveat(wording, "To check the Jobs, run this with the right to list jobs, or on a "
                            "snapshot from " ADVISE_DUMP_COMMAND ".");
    }
    if (proposal->kind == PROPOSAL_MIG_LAYOUT) {
        add_mig_caveats(wording, &proposal->mig);
    }
    if (proposal->kind == PROPOSAL_SHARE && !proposal->sharing.renames) {
        add_caveat(wording, "A pod that asks for nvidia.com/gpu without slicewise/accept may then "
                            "get a share of a card there.");
    }
    if (has_unchecked_pod(&proposal->served) || has_unchecked_pod(&proposal->evicted)) {
        add_caveat(wording, "Some of these pods have volumes, resource claims or rules that were "
                            "not evaluated in full: see slicewise explain.");
    }
    if (report->budget_problem && proposal->evicted.count > 0) {
        struct buffer *caveat = add_caveat(wording, "Disruption budgets were not checked: ");
        buffer_put_printable(caveat, report->budget_problem);
        buffer_puts(caveat, ". The API server refuses an eviction that would break one.");
    }
}

static void put_title(struct buffer *title, const struct proposal *proposal)
{
    static const char *const verbs[] = {
        [PROPOSAL_MIG_LAYOUT] = "Repartition ",
        [PROPOSAL_SHARE] = "Time-slice ",
        [PROPOSAL_STOP_SHARING] = "Stop time-slicing ",
        [PROPOSAL_MOVES] = "Move ",
    };
    size_t moves = proposal->evicted.count;
    const bool preempts = moves > 0 && proposal->evicted.items->eviction.order == ORDER_PREEMPTED;

    buffer_puts(title, preempts ? "Evict " : verbs[proposal->kind]);
    if (proposal->kind == PROPOSAL_MOVES) {
        buffer_printf(title, "%zu pod%s %s ", moves, moves == 1 ? "" : "s",
                      preempts ? "of lower priority from" : "off");
    }
    buffer_put_printable(title, proposal->node);
    if (proposal->kind == PROPOSAL_MIG_LAYOUT) {
        struct mig_devices total = mig_layout_total(&proposal->mig.after);
        buffer_puts(title, " into ");
        put_devices(title, proposal->mig.card, &total);
    } else if (proposal->kind == PROPOSAL_SHARE) {
        buffer_printf(title, ", %d ways", proposal->sharing.replicas);
    }
}

void wording_build(struct wording *wording, const struct advice_report *report,
                   const struct proposal *proposal)
{
    *wording = (struct wording){0};
    put_title(&wording->title, proposal);
    if (report->advice->plans[proposal->plan].purpose == FOR_FULL_CARD) {
        buffer_puts(&wording->title, ", where a shared card is nearly out of memory");
    }
    add_steps(wording, report, proposal);
    add_caveats(wording, report, proposal);
}

void wording_free(struct wording *wording)
{
    buffer_free(&wording->title);
    for (size_t i = 0; i < wording->step_count; i++) {
        buffer_free(&wording->steps[i].text);
        buffer_free(&wording->steps[i].config);
        buffer_free(&wording->steps[i].commands);
    }
    for (size_t i = 0; i < wording->caveat_count; i++) {
        buffer_free(&wording->caveats[i]);
    }
}
