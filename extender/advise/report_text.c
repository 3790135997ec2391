#include "base/table.h"
#include "wording.h"

enum {
    MOST_NAMES = 5,
    MOST_ITEMS = 10,
};

static void put_devices_cell(struct table *table, enum table_style style,
                             const struct gpu_card *card, const struct mig_devices *devices)
{
    struct buffer text = {0};

    put_devices(&text, card, devices);
    table_cell(table, style, "%s", text.length > 0 ? buffer_text(&text) : "empty");
    buffer_free(&text);
}

static void put_cards(struct buffer *output, const struct mig_change *mig, bool colour)
{
    struct table table = headed_table(
        colour, (const char *const[]){"  CARD", "MODEL", "NOW (PRESUMED)", "PROPOSED", NULL});

    for (int32_t i = 0; i < mig->after.card_count; i++) {
        bool stays = mig_devices_equal(&mig->before.cards[i], &mig->after.cards[i]);

        table_cell(&table, STYLE_PLAIN, "  %d", i);
        table_cell(&table, STYLE_PLAIN, "%s %dGB", mig->card->model, mig->card->gigabytes);
        put_devices_cell(&table, STYLE_PLAIN, mig->card, &mig->before.cards[i]);
        if (stays) {
            table_cell(&table, STYLE_DIM, "the same");
        } else {
            put_devices_cell(&table, STYLE_BOLD, mig->card, &mig->after.cards[i]);
        }
        table_end_row(&table);
    }
    table_finish(&table, output);
    buffer_putc(output, '\n');
}

static struct table pod_table(bool colour)
{
    return headed_table(colour,
                        (const char *const[]){"  EFFECT", "POD", "CONTROLLER", "GOES TO", NULL});
}

static const char *effect_on(const struct placement *pod, enum table_style style, const char *usual)
{
    if (style == STYLE_GOOD) {
        return pod->pod->node_name ? "makes room for" : usual;
    }
    if (pod->eviction.order == ORDER_PREEMPTED) {
        return "preempts";
    }
    return pod->eviction.order == ORDER_STARTS_FIRST ? "replaces" : usual;
}

static void put_pod_rows(struct table *table, const struct placements *placements,
                         enum table_style style, const char *effect)
{
    for (size_t i = 0; i < placements->count; i++) {
        const struct pod *pod = placements->items[i].pod;

        table_cell(table, style, "  %s", effect_on(&placements->items[i], style, effect));
        table_cell(table, STYLE_PLAIN, "%s/%s", pod->namespace_name, pod->name);
        if (pod->owner_kind) {
            table_cell(table, STYLE_PLAIN, "%s/%s", pod->owner_kind,
                       pod->owner_name ? pod->owner_name : "");
        } else {
            table_cell(table, pod->node_name ? STYLE_BAD : STYLE_PLAIN, "none");
        }
        table_cell(table, STYLE_PLAIN, "%s",
                   placements->items[i].node ? placements->items[i].node : "none");
        table_end_row(table);
    }
}

static void put_effects(struct buffer *output, const struct proposal *proposal, bool colour)
{
    const struct sharing_change *sharing = &proposal->sharing;

    if (sharing->crowded_before > 0) {
        buffer_printf(output,
                      "  %s GPUs are %d%% taken, and this node is idle. They would be %d%%.\n",
                      proposal->kind == PROPOSAL_SHARE ? "Time-sliced" : "Whole",
                      sharing->crowded_before, sharing->crowded_after);
    }
    if (proposal->served.count + proposal->evicted.count > 0) {
        struct table table = pod_table(colour);

        put_pod_rows(&table, &proposal->served, STYLE_GOOD, "serves");
        put_pod_rows(&table, &proposal->evicted, STYLE_WARNING, "disrupts");
        table_finish(&table, output);
    }
    buffer_puts(output, proposal->evicted.count > 0 ? "\n" : "  No running pod is disrupted.\n\n");
}

static void put_remedy(struct buffer *line, const struct placement *pod)
{
    const char *remedy = move_remedy(pod);

    if (remedy) {
        buffer_printf(line, " To allow the move, %s.", remedy);
    }
}

static void put_pod_costs(struct buffer *output, const struct proposal *proposal)
{
    for (size_t i = 0; i < proposal->evicted.count; i++) {
        const struct placement *evicted = &proposal->evicted.items[i];
        struct buffer line = {0};

        if (eviction_class(&evicted->eviction) == EVICTION_COSTLY) {
            buffer_puts(&line, "Evicting ");
            put_pod_name(&line, evicted->pod);
            buffer_putc(&line, ' ');
            put_costs(&line, evicted);
            buffer_putc(&line, '.');
            if (evicted->eviction.order != ORDER_BY_HAND) {
                put_remedy(&line, evicted);
            }
            end_paragraph(output, "  Cost: ", &line);
        }
    }
    buffer_puts(output, proposal_is_costly(proposal) ? "\n" : "");
}

void plan_write_pods_text(const struct plan *plan, bool colour, struct buffer *output)
{
    struct table table = pod_table(colour);

    for (size_t i = 0; i < plan->count; i++) {
        put_pod_rows(&table, &plan->proposals[i].evicted, STYLE_WARNING, "evicts");
        put_pod_rows(&table, &plan->proposals[i].served, STYLE_GOOD, "serves");
    }
    table_finish(&table, output);
    buffer_putc(output, '\n');
    for (size_t i = 0; i < plan->count; i++) {
        put_pod_costs(output, &plan->proposals[i]);
    }
}

static void put_proposal(struct buffer *output, const struct advice_report *report, size_t index,
                         bool colour)
{
    const struct proposal *proposal = &report->advice->proposals[index];
    struct table title = {.colour = colour};
    struct wording wording;

    wording_build(&wording, report, proposal);
    table_cell(&title, STYLE_BOLD, "Proposal %zu%s: %s", index + 1,
               proposal_is_costly(proposal) ? " (costly)" : "", buffer_text(&wording.title));
    table_end_row(&title);
    table_finish(&title, output);
    buffer_putc(output, '\n');
    if (proposal->kind == PROPOSAL_MIG_LAYOUT) {
        put_cards(output, &proposal->mig, colour);
    }
    put_effects(output, proposal, colour);
    put_pod_costs(output, proposal);
    for (size_t i = 0; i < wording.step_count; i++) {
        const char marker[] = {' ', ' ', (char)('1' + i), '.', ' ', '\0'};

        put_paragraph(output, marker, buffer_text(&wording.steps[i].text));
        if (!wording.steps[i].commands_hold_config) {
            put_block(output, buffer_text(&wording.steps[i].config));
        }
        put_block(output, buffer_text(&wording.steps[i].commands));
    }
    for (size_t i = 0; i < wording.caveat_count; i++) {
        buffer_puts(output, i == 0 ? "\n" : "");
        put_paragraph(output, "  - ", buffer_text(&wording.caveats[i]));
    }
    buffer_putc(output, '\n');
    wording_free(&wording);
}

static void put_rest(struct buffer *line, size_t count)
{
    if (count > MOST_NAMES) {
        buffer_printf(line, " and %zu more", count - MOST_NAMES);
    }
}

/* The pods of a queued Workload all have its name. */
static bool is_named_as_the_last(const struct placements *pods, size_t index)
{
    const struct pod *pod = pods->items[index].pod;

    return index > 0 && same_text(pod->name, pods->items[index - 1].pod->name) &&
           same_text(pod->namespace_name, pods->items[index - 1].pod->namespace_name);
}

static void put_pods(struct buffer *output, const struct placements *pods, const char *before,
                     const char *after)
{
    struct buffer line = {0};
    size_t count = 0;

    for (size_t i = 0; i < pods->count; i++) {
        if (!is_named_as_the_last(pods, i) && count++ < MOST_NAMES) {
            buffer_puts(&line, i == 0 ? before : ", ");
            put_pod_name(&line, pods->items[i].pod);
        }
    }
    if (count > 0) {
        put_rest(&line, count);
        buffer_puts(&line, after);
        end_paragraph(output, "", &line);
    }
}

static void put_obstacle(struct buffer *output, const struct names *nodes, enum skip_reason reason)
{
    struct buffer line = {0};

    for (size_t i = 0; i < nodes->count && i < MOST_NAMES; i++) {
        buffer_puts(&line, i == 0 ? "Passed over " : ", ");
        buffer_put_printable(&line, nodes->items[i]);
    }
    if (nodes->count > 0) {
        put_rest(&line, nodes->count);
        buffer_printf(&line, ": %s.", passed_over_text(reason));
        end_paragraph(output, "", &line);
    }
}

/* The first pod of a gang speaks for the rest. */
static bool repeats_the_last(const struct placements *pods, size_t index)
{
    const struct placement *item = &pods->items[index];

    return (item->pod->is_stand_in && is_named_as_the_last(pods, index)) ||
           (index > 0 && item->outlook.peers > 1 &&
            item->pod->traits->workload.id == pods->items[index - 1].pod->traits->workload.id);
}

static void put_items(struct buffer *output, const struct placements *pods,
                      void (*put_words)(struct buffer *, const struct placement *))
{
    size_t count = 0;

    for (size_t i = 0; i < pods->count; i++) {
        const struct placement *item = &pods->items[i];
        struct buffer words = {0};
        struct buffer line = {0};

        put_words(&words, item);
        if (words.length > 0 && !repeats_the_last(pods, i) && count++ < MOST_ITEMS) {
            put_pod_name(&line, item->pod);
            buffer_puts(&line, item->node ? " on " : "");
            buffer_put_printable(&line, item->node ? item->node : "");
            buffer_printf(&line, ": %s.", buffer_text(&words));
            put_remedy(&line, item);
            end_paragraph(output, "  - ", &line);
        }
        buffer_free(&words);
    }
    if (count > MOST_ITEMS) {
        buffer_printf(output, "  - %zu more, which -o json lists.\n", count - MOST_ITEMS);
    }
}

static void put_pinned(struct buffer *output, const struct advice *advice)
{
    for (size_t i = 0; i < advice->pinned_count && i < MOST_ITEMS; i++) {
        const struct kueue_pin *pin = &advice->pinned[i];
        struct buffer line = {0};

        put_pod_name(&line, pin->pod);
        buffer_puts(&line, ": ");
        buffer_put_printable(&line, pin->cause);
        buffer_putc(&line, ' ');
        buffer_put_printable(&line, pin->fix);
        end_paragraph(output, "", &line);
    }
    if (advice->pinned_count > MOST_ITEMS) {
        buffer_printf(output, "%zu more are pinned, which -o json lists.\n",
                      advice->pinned_count - MOST_ITEMS);
    }
}

void advice_write_obstacles_text(const struct advice *advice, struct buffer *output)
{
    if (advice->gated > 0) {
        buffer_printf(output, "Left out: %zu GPU pod%s held by scheduling gates.\n", advice->gated,
                      advice->gated == 1 ? "" : "s");
    }
    if (advice->queued > 0) {
        buffer_printf(output, "Left out: %zu GPU pod%s that Kueue holds back, but not for room.\n",
                      advice->queued, advice->queued == 1 ? "" : "s");
    }
    put_pinned(output, advice);
    put_pods(output, &advice->fitting, "Waiting, though there is room: ", ".");
    put_pods(output, &advice->unserved, "Found no change that would place ",
             ". The explain command says why a pod waits.");
    put_items(output, &advice->unserved, put_outlook);
    for (enum skip_reason reason = 0; reason < SKIP_COUNT; reason++) {
        put_obstacle(output, &advice->skipped[reason], reason);
    }
    put_items(output, &advice->in_the_way, put_stay_reason);
    if (advice->cut_short) {
        buffer_puts(output, "The search stopped at its limit. Run it again after these changes, "
                            "or narrow it with -n or -l.\n");
    }
}

void advice_write_text(const struct advice_report *report, bool colour, struct buffer *output)
{
    const struct advice *advice = report->advice;

    for (size_t i = 0; i < advice->proposal_count; i++) {
        put_proposal(output, report, i, colour);
    }
    if (advice->proposal_count > 1) {
        buffer_puts(output, "Carry these out in order: each was simulated after those before it. "
                            "Nothing was changed.\n");
    } else if (advice->proposal_count == 1) {
        buffer_puts(output,
                    "Where the pods would go was checked by simulation. Nothing was changed.\n");
    } else if (advice->unserved.count + advice->pinned_count == 0) {
        buffer_puts(output, report->usage->rules || report->usage->findings
                                ? "No GPU pod is waiting for room.\n"
                                : "Nothing to change: no GPU pod is waiting for room.\n");
    }
    advice_write_obstacles_text(advice, output);
    usage_write_text(report, colour, output);
}
