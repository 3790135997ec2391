#include "base/json_writer.h"
#include "policy/model/memory.h"
#include "wording.h"

static void put_words(struct json_writer *json, const struct placement *pod,
                      void (*word)(struct buffer *, const struct placement *))
{
    struct buffer text = {0};

    word(&text, pod);
    json_put_nonempty(json, "text", buffer_text(&text));
    buffer_free(&text);
}

static void put_eviction(struct json_writer *json, const struct placement *pod)
{
    const struct eviction *eviction = &pod->eviction;

    json_put_string(json, "class", eviction_class(eviction) == EVICTION_SAFE ? "safe" : "costly");
    json_begin_array(json, "costs");
    for (enum eviction_cost cost = 0; cost < COST_COUNT; cost++) {
        if (eviction_has_cost(eviction, cost)) {
            json_put_string(json, NULL, cost_code(cost));
        }
    }
    json_end_array(json);
    if (eviction_has_cost(eviction, COST_WORK) && eviction->work_seconds == 0) {
        json_put_null(json, "workLostSeconds");
    } else {
        json_put_integer(json, "workLostSeconds", eviction->work_seconds);
    }
    put_words(json, pod, put_costs);
    if (eviction->order != ORDER_BY_HAND) {
        json_put_bool(json, "startsFirst", eviction->order == ORDER_STARTS_FIRST);
        json_put_bool(json, "preempted", eviction->order == ORDER_PREEMPTED);
        json_put_string(json, "remedy", move_remedy(pod));
    }
}

static void put_reason(struct json_writer *json, const struct placement *pod)
{
    json_put_nonempty(json, "reason", stay_code(pod));
    put_words(json, pod, put_stay_reason);
    json_put_string(json, "remedy", move_remedy(pod));
}

static void put_prospects(struct json_writer *json, const struct placement *pod)
{
    if (pod->outlook.moves_needed > 0) {
        json_put_unsigned(json, "movesNeeded", pod->outlook.moves_needed);
    }
    if (pod->outlook.peers > 1) {
        json_put_unsigned(json, "gangPods", pod->outlook.peers);
        json_put_unsigned(json, "gangPodsPlaceable", pod->outlook.peers_placed);
    }
    put_words(json, pod, put_outlook);
}

/* `put_more` may be NULL. */
static void put_placements(struct json_writer *json, const char *key,
                           const struct placements *placements,
                           void (*put_more)(struct json_writer *, const struct placement *))
{
    json_begin_array(json, key);
    for (size_t i = 0; i < placements->count; i++) {
        const struct pod *pod = placements->items[i].pod;

        json_begin_object(json, NULL);
        json_put_nonempty(json, "namespace", pod->namespace_name);
        json_put_nonempty(json, "name", pod->name);
        json_put_nonempty(json, "ownerKind", pod->owner_kind);
        json_put_nonempty(json, "ownerName", pod->owner_name);
        json_put_nonempty(json, "node", placements->items[i].node);
        if (put_more) {
            put_more(json, &placements->items[i]);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_layout(struct json_writer *json, const char *key, const struct gpu_card *card,
                       const struct mig_layout *layout)
{
    json_begin_array(json, key);
    for (int32_t i = 0; i < layout->card_count; i++) {
        json_begin_object(json, NULL);
        json_put_bool(json, "migEnabled", !layout->cards[i].whole);
        json_begin_object(json, "instances");
        for (size_t profile = 0; profile < card->profile_count; profile++) {
            if (layout->cards[i].instances[profile] > 0) {
                json_put_integer(json, card->profiles[profile].name,
                                 layout->cards[i].instances[profile]);
            }
        }
        json_end_object(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_change(struct json_writer *json, const struct proposal *proposal)
{
    const struct mig_change *mig = &proposal->mig;
    const struct sharing_change *sharing = &proposal->sharing;

    if (proposal->label.key) {
        json_begin_object(json, "label");
        json_put_nonempty(json, "key", proposal->label.key);
        json_put_nonempty(json, "value", proposal->label.value);
        json_end_object(json);
    }
    if (mig->card) {
        json_begin_object(json, "mig");
        json_put_string(json, "model", mig->card->model);
        json_put_bool(json, "modelInferred", mig->is_inferred);
        put_layout(json, "presumedCards", mig->card, &mig->before);
        put_layout(json, "proposedCards", mig->card, &mig->after);
        json_end_object(json);
    }
    if (sharing->replicas > 0) {
        json_begin_object(json, "sharing");
        json_put_integer(json, "replicas", sharing->replicas);
        json_put_bool(json, "renamed", sharing->renames);
        if (sharing->crowded_before > 0) {
            json_put_integer(json, "crowdedPercentBefore", sharing->crowded_before);
            json_put_integer(json, "crowdedPercentAfter", sharing->crowded_after);
        }
        json_end_object(json);
    }
}

void proposal_write_effects_json(const struct proposal *proposal, struct json_writer *json)
{
    put_change(json, proposal);
    put_placements(json, "serves", &proposal->served, NULL);
    put_placements(json, "disrupts", &proposal->evicted, put_eviction);
}

static void put_step(struct json_writer *json, const struct step *step)
{
    json_begin_object(json, NULL);
    json_put_nonempty(json, "text", buffer_text(&step->text));
    json_put_nonempty(json, "config", buffer_text(&step->config));
    json_put_nonempty(json, "commands", buffer_text(&step->commands));
    json_end_object(json);
}

static void put_proposal(struct json_writer *json, const struct advice_report *report,
                         const struct proposal *proposal)
{
    static const char *const kinds[] = {
        [PROPOSAL_MIG_LAYOUT] = "mig_layout",
        [PROPOSAL_SHARE] = "share",
        [PROPOSAL_STOP_SHARING] = "stop_sharing",
        [PROPOSAL_MOVES] = "moves",
    };
    struct wording wording;

    wording_build(&wording, report, proposal);
    json_begin_object(json, NULL);
    json_put_string(json, "kind", kinds[proposal->kind]);
    json_put_nonempty(json, "node", proposal->node);
    json_put_nonempty(json, "title", buffer_text(&wording.title));
    json_put_unsigned(json, "plan", proposal->plan + 1);
    proposal_write_effects_json(proposal, json);
    json_put_bool(json, "costly", proposal_is_costly(proposal));
    json_begin_array(json, "steps");
    for (size_t i = 0; i < wording.step_count; i++) {
        put_step(json, &wording.steps[i]);
    }
    json_end_array(json);
    json_begin_array(json, "caveats");
    for (size_t i = 0; i < wording.caveat_count; i++) {
        json_put_string(json, NULL, buffer_text(&wording.caveats[i]));
    }
    json_end_array(json);
    json_end_object(json);
    wording_free(&wording);
}

static void put_protected_pods(struct json_writer *json, const struct placements *in_the_way)
{
    struct placements pods = {.items = NEW(struct placement, in_the_way->count)};

    for (size_t i = 0; i < in_the_way->count; i++) {
        if (in_the_way->items[i].stays == STAY_PROTECTED) {
            pods.items[pods.count++] = in_the_way->items[i];
        }
    }
    put_placements(json, "protectedPods", &pods, put_reason);
    free(pods.items);
}

static void put_pinned(struct json_writer *json, const struct advice *advice)
{
    json_begin_array(json, "pinnedByKueue");
    for (size_t i = 0; i < advice->pinned_count; i++) {
        const struct kueue_pin *pin = &advice->pinned[i];

        json_begin_object(json, NULL);
        json_put_string(json, "namespace", pin->pod->namespace_name);
        json_put_string(json, "name", pin->pod->name);
        json_put_string(json, "reason", kueue_pin_code(pin->kind));
        json_put_string(json, "text", pin->cause);
        json_put_string(json, "fix", pin->fix);
        json_end_object(json);
    }
    json_end_array(json);
}

void advice_write_obstacles_json(const struct advice *advice, struct json_writer *json)
{
    put_placements(json, "fitAlready", &advice->fitting, NULL);
    put_placements(json, "stillWaiting", &advice->unserved, put_prospects);
    json_put_unsigned(json, "gatedPods", advice->gated);
    json_put_unsigned(json, "queuedPods", advice->queued);
    put_pinned(json, advice);
    json_begin_array(json, "passedOver");
    for (enum skip_reason reason = 0; reason < SKIP_COUNT; reason++) {
        for (size_t i = 0; i < advice->skipped[reason].count; i++) {
            json_begin_object(json, NULL);
            json_put_nonempty(json, "node", advice->skipped[reason].items[i]);
            json_put_nonempty(json, "reason", passed_over_code(reason));
            json_end_object(json);
        }
    }
    json_end_array(json);
    put_protected_pods(json, &advice->in_the_way);
    put_placements(json, "podsInTheWay", &advice->in_the_way, put_reason);
    json_put_bool(json, "searchCutShort", advice->cut_short);
}

void advice_write_json(const struct advice_report *report, struct buffer *output)
{
    const struct advice *advice = report->advice;
    struct json_writer json = {.output = output};

    json_begin_object(&json, NULL);
    json_begin_array(&json, "proposals");
    for (size_t i = 0; i < advice->proposal_count; i++) {
        put_proposal(&json, report, &advice->proposals[i]);
    }
    json_end_array(&json);
    advice_write_obstacles_json(advice, &json);
    json_put_bool(&json, "budgetsKnown", !report->budget_problem);
    usage_write_json(report, &json);
    json_end_object(&json);
    buffer_putc(output, '\n');
}
