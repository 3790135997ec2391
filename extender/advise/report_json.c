#include <inttypes.h>

#include "wording.h"

static const char *boolean(bool value)
{
    return value ? "true" : "false";
}

static void put_member(struct buffer *json, const char *key, const char *text)
{
    buffer_printf(json, "\"%s\":", key);
    if (text && *text) {
        buffer_put_json(json, text);
    } else {
        buffer_puts(json, "null");
    }
}

static void put_next_member(struct buffer *json, const char *key, const char *text)
{
    buffer_putc(json, ',');
    put_member(json, key, text);
}

static void put_clause(struct buffer *json, const char *key, const struct eviction *eviction,
                       void (*put_words)(struct buffer *, const struct eviction *))
{
    struct buffer text = {0};

    put_words(&text, eviction);
    put_next_member(json, key, buffer_text(&text));
    json->failed |= text.failed;
    buffer_free(&text);
}

static void put_eviction(struct buffer *json, const struct eviction *eviction)
{
    const char *separator = "";

    put_next_member(json, "class", eviction_class(eviction) == EVICTION_SAFE ? "safe" : "costly");
    buffer_puts(json, ",\"costs\":[");
    for (enum eviction_cost cost = 0; cost < COST_COUNT; cost++) {
        if (eviction_has_cost(eviction, cost)) {
            buffer_printf(json, "%s\"%s\"", separator, cost_code(cost));
            separator = ",";
        }
    }
    buffer_puts(json, "],\"workLostSeconds\":");
    if (eviction_has_cost(eviction, COST_WORK) && eviction->work_seconds == 0) {
        buffer_puts(json, "null");
    } else {
        buffer_printf(json, "%" PRId64, eviction->work_seconds);
    }
    put_clause(json, "text", eviction, put_costs);
}

static void put_reason(struct buffer *json, const struct eviction *eviction)
{
    put_next_member(json, "reason", protection_code(eviction->protection));
    put_clause(json, "text", eviction, put_protection);
}

/* `put_more` may be NULL. */
static void put_placements(struct buffer *json, const char *key,
                           const struct placements *placements,
                           void (*put_more)(struct buffer *, const struct eviction *))
{
    buffer_printf(json, ",\"%s\":[", key);
    for (size_t i = 0; i < placements->count; i++) {
        const struct pod *pod = placements->items[i].pod;

        buffer_puts(json, i > 0 ? ",{" : "{");
        put_member(json, "namespace", pod->namespace_name);
        put_next_member(json, "name", pod->name);
        put_next_member(json, "ownerKind", pod->owner_kind);
        put_next_member(json, "ownerName", pod->owner_name);
        put_next_member(json, "node", placements->items[i].node);
        if (put_more) {
            put_more(json, &placements->items[i].eviction);
        }
        buffer_putc(json, '}');
    }
    buffer_putc(json, ']');
}

static void put_layout(struct buffer *json, const char *key, const struct gpu_card *card,
                       const struct mig_layout *layout)
{
    buffer_printf(json, ",\"%s\":[", key);
    for (int32_t i = 0; i < layout->card_count; i++) {
        const char *separator = "";

        buffer_printf(json, "%s{\"migEnabled\":%s,\"instances\":{", i > 0 ? "," : "",
                      boolean(!layout->cards[i].whole));
        for (size_t profile = 0; profile < card->profile_count; profile++) {
            if (layout->cards[i].instances[profile] > 0) {
                buffer_printf(json, "%s\"%s\":%d", separator, card->profiles[profile].name,
                              layout->cards[i].instances[profile]);
                separator = ",";
            }
        }
        buffer_puts(json, "}}");
    }
    buffer_putc(json, ']');
}

static void put_change(struct buffer *json, const struct proposal *proposal)
{
    const struct mig_change *mig = &proposal->mig;
    const struct sharing_change *sharing = &proposal->sharing;

    if (proposal->label.key) {
        buffer_puts(json, ",\"label\":{");
        put_member(json, "key", proposal->label.key);
        put_next_member(json, "value", proposal->label.value);
        buffer_putc(json, '}');
    }
    if (mig->card) {
        buffer_printf(json, ",\"mig\":{\"model\":\"%s\",\"modelInferred\":%s", mig->card->model,
                      boolean(mig->is_inferred));
        put_layout(json, "presumedCards", mig->card, &mig->before);
        put_layout(json, "proposedCards", mig->card, &mig->after);
        buffer_putc(json, '}');
    }
    if (sharing->replicas > 0) {
        buffer_printf(json, ",\"sharing\":{\"replicas\":%d,\"renamed\":%s", sharing->replicas,
                      boolean(sharing->renames));
        if (sharing->crowded_before > 0) {
            buffer_printf(json, ",\"crowdedPercentBefore\":%d,\"crowdedPercentAfter\":%d",
                          sharing->crowded_before, sharing->crowded_after);
        }
        buffer_putc(json, '}');
    }
}

static void put_step(struct buffer *json, const struct step *step)
{
    put_member(json, "text", buffer_text(&step->text));
    put_next_member(json, "config", buffer_text(&step->config));
    put_next_member(json, "commands", buffer_text(&step->commands));
}

static void put_proposal(struct buffer *json, const struct advice *advice,
                         const struct proposal *proposal)
{
    static const char *const kinds[] = {
        [PROPOSAL_MIG_LAYOUT] = "mig_layout",
        [PROPOSAL_SHARE] = "share",
        [PROPOSAL_STOP_SHARING] = "stop_sharing",
        [PROPOSAL_MOVES] = "moves",
    };
    struct wording wording;

    wording_build(&wording, advice, proposal);
    put_member(json, "kind", kinds[proposal->kind]);
    put_next_member(json, "node", proposal->node);
    put_next_member(json, "title", buffer_text(&wording.title));
    put_change(json, proposal);
    put_placements(json, "serves", &proposal->served, NULL);
    put_placements(json, "disrupts", &proposal->evicted, put_eviction);
    buffer_printf(json, ",\"costly\":%s", boolean(proposal_is_costly(proposal)));
    buffer_puts(json, ",\"steps\":[");
    for (size_t i = 0; i < wording.step_count; i++) {
        buffer_puts(json, i > 0 ? ",{" : "{");
        put_step(json, &wording.steps[i]);
        buffer_putc(json, '}');
    }
    buffer_puts(json, "],\"caveats\":[");
    for (size_t i = 0; i < wording.caveat_count; i++) {
        buffer_puts(json, i > 0 ? "," : "");
        buffer_put_json(json, buffer_text(&wording.caveats[i]));
    }
    buffer_putc(json, ']');
    wording_free(&wording, json);
}

static void put_obstacles(struct buffer *json, const struct advice *advice)
{
    const char *opener = "{";

    buffer_puts(json, ",\"passedOver\":[");
    for (enum skip_reason reason = 0; reason < SKIP_COUNT; reason++) {
        for (size_t i = 0; i < advice->skipped[reason].count; i++) {
            buffer_puts(json, opener);
            put_member(json, "node", advice->skipped[reason].items[i]);
            put_next_member(json, "reason", passed_over_code(reason));
            buffer_putc(json, '}');
            opener = ",{";
        }
    }
    buffer_putc(json, ']');
}

void advice_write_json(const struct advice *advice, struct buffer *output)
{
    buffer_puts(output, "{\"proposals\":[");
    for (size_t i = 0; i < advice->proposal_count; i++) {
        buffer_puts(output, i > 0 ? ",{" : "{");
        put_proposal(output, advice, &advice->proposals[i]);
        buffer_putc(output, '}');
    }
    buffer_putc(output, ']');
    put_placements(output, "fitAlready", &advice->fitting, NULL);
    put_placements(output, "stillWaiting", &advice->unserved, NULL);
    buffer_printf(output, ",\"gatedPods\":%zu", advice->gated);
    put_obstacles(output, advice);
    put_placements(output, "protectedPods", &advice->protected_pods, put_reason);
    buffer_printf(output, ",\"budgetsKnown\":%s,\"searchCutShort\":%s}\n",
                  boolean(!advice->budget_problem), boolean(advice->cut_short));
}
