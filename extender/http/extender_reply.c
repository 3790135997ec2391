#include "extender_reply.h"

#include <inttypes.h>

enum {
    MOST_NOT_CHOSEN = 32,
};

static void put_separator(struct buffer *reply, size_t *written)
{
    if ((*written)++ > 0) {
        buffer_putc(reply, ',');
    }
}

static void put_span(struct buffer *reply, struct span text)
{
    buffer_append(reply, text.start, text.length);
}

/* kube-scheduler reads only the form that it sent, and scores the Nodes that we return. */
static void put_passed(struct buffer *reply, const struct extender_args *args)
{
    const struct decision *decision = &args->decision;
    bool has_whole_nodes = decision->fetch_node != NULL;
    const struct span *texts = has_whole_nodes ? args->node_texts : args->name_texts;
    size_t written = 0;

    buffer_puts(reply, has_whole_nodes ? "\"Nodes\":{\"items\":[" : "\"NodeNames\":[");
    for (size_t i = 0; i < decision->count; i++) {
        struct span run = texts[i];

        if (decision->candidates[i].refusal != REFUSAL_NONE) {
            continue;
        }
        /* Neighbours in the request go out in one piece, with their commas. */
        while (i + 1 < decision->count && decision->candidates[i + 1].refusal == REFUSAL_NONE &&
               texts[i + 1].start == run.start + run.length + 1 && run.start[run.length] == ',') {
            run.length += 1 + texts[++i].length;
        }
        put_separator(reply, &written);
        put_span(reply, run);
    }
    buffer_puts(reply, has_whole_nodes ? "]}" : "]");
}

/* kube-scheduler ends a nomination only if it is told that preemption cannot help there. */
static bool is_resolvable(const struct decision *decision, const struct candidate *candidate)
{
    return refusal_is_load(candidate->refusal) && candidate != decision->lost_nomination;
}

/* Refusal texts need no escaping. kube-scheduler pays for each node that is named, and drops those
 * that are not. Of the nodes that were merely not chosen, a few are enough for the pod's events. */
static void put_refused(struct buffer *reply, const struct extender_args *args, bool resolvable)
{
    const struct decision *decision = &args->decision;
    size_t written = 0;
    size_t not_chosen = 0;

    buffer_putc(reply, '{');
    for (size_t i = 0; decision->passed < decision->count && i < decision->count; i++) {
        enum refusal refusal = decision->candidates[i].refusal;

        if (refusal == REFUSAL_NOT_CHOSEN && ++not_chosen > MOST_NOT_CHOSEN) {
            continue;
        }
        if (refusal != REFUSAL_NONE &&
            is_resolvable(decision, &decision->candidates[i]) == resolvable) {
            put_separator(reply, &written);
            put_span(reply, args->name_texts[i]);
            buffer_puts(reply, ":\"");
            buffer_puts(reply, refusal_text(refusal));
            buffer_putc(reply, '"');
        }
    }
    buffer_putc(reply, '}');
}

void write_filter(struct buffer *reply, const struct extender_args *args)
{
    buffer_putc(reply, '{');
    put_passed(reply, args);
    buffer_puts(reply, ",\"FailedNodes\":");
    put_refused(reply, args, true);
    buffer_puts(reply, ",\"FailedAndUnresolvableNodes\":");
    put_refused(reply, args, false);
    buffer_puts(reply, ",\"Error\":\"\"}\n");
}

/* Sets how many nodes of each score to list. kube-scheduler pays for each, and gives 0 to those
 * left out. The best few hundred are enough, unless a preference that we could not read may
 * favour any node. All that tie at the top are listed, since kube-scheduler spreads over them. */
static void allot_places(const struct decision *decision, size_t places[SCORE_TOP + 1])
{
    size_t left = decision->has_unread_preferences ? decision->count : SHORT_REPLY_NODES;

    for (size_t i = 0; i < decision->count; i++) {
        places[decision->candidates[i].score]++;
    }
    for (int score = SCORE_TOP; score >= 0; score--) {
        if (places[score] > left && score < SCORE_TOP) {
            places[score] = left;
        }
        left -= places[score] < left ? places[score] : left;
    }
}

void write_prioritize(struct buffer *reply, const struct extender_args *args)
{
    static const char *const endings[SCORE_TOP + 1] = {
        "0}", "1}", "2}", "3}", "4}", "5}", "6}", "7}", "8}", "9}", "10}",
    };
    const struct decision *decision = &args->decision;
    size_t places[SCORE_TOP + 1] = {0};
    size_t written = 0;

    if (!decision->no_opinion) {
        allot_places(decision, places);
    }
    buffer_putc(reply, '[');
    for (size_t i = 0; i < decision->count; i++) {
        int score = decision->candidates[i].score;

        if (places[score] > 0) {
            places[score]--;
            put_separator(reply, &written);
            buffer_puts(reply, "{\"Host\":");
            put_span(reply, args->name_texts[i]);
            buffer_puts(reply, ",\"Score\":");
            buffer_puts(reply, endings[score]);
        }
    }
    buffer_puts(reply, "]\n");
}

static void put_victims(struct buffer *reply, const struct victims *victims)
{
    buffer_puts(reply, "{\"Pods\":[");
    for (size_t i = 0; i < victims->uids.count; i++) {
        buffer_puts(reply, i > 0 ? ",{\"UID\":" : "{\"UID\":");
        buffer_put_json(reply, victims->uids.items[i]);
        buffer_putc(reply, '}');
    }
    buffer_printf(reply, "],\"NumPDBViolations\":%" PRId64 "}", victims->budget_violations);
}

/* Leaving a node out vetoes it. kube-scheduler takes a node without victims for an error. */
void write_preempt(struct buffer *reply, const struct extender_args *args)
{
    const struct decision *decision = &args->decision;
    size_t written = 0;

    buffer_puts(reply, "{\"NodeNameToMetaVictims\":{");
    for (size_t i = 0; i < decision->count; i++) {
        if (decision->candidates[i].refusal == REFUSAL_NONE &&
            decision->victims[i].uids.count > 0) {
            put_separator(reply, &written);
            buffer_put_json(reply, decision->candidates[i].name);
            buffer_putc(reply, ':');
            put_victims(reply, &decision->victims[i]);
        }
    }
    buffer_puts(reply, "}}\n");
}
