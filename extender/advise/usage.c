/* The advice from measured use, in text and in JSON. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "base/table.h"
#include "base/units.h"
#include "wording.h"

#define ANY_MODE "whole, mig, time-sliced, mps"

enum {
    MOST_NAMES = 3,
    MOST_RULES = 10, /* in text, like the next */
    MOST_FINDINGS = 20,
};

static void put_pods(struct buffer *text, const struct located_pods *pods)
{
    for (size_t i = 0; i < pods->count && i < MOST_NAMES; i++) {
        buffer_puts(text, i == 0 ? "" : i + 1 == pods->count ? " and " : ", ");
        put_pod_name(text, pods->items[i].info->pod);
    }
    if (pods->count > MOST_NAMES) {
        buffer_printf(text, " and %zu more", pods->count - MOST_NAMES);
    }
}

static void put_rule_title(struct buffer *text, const struct rule_advice *rule)
{
    buffer_printf(text, "Let %zu %s%s use parts of cards", rule->pods.count,
                  rule->is_guess ? "notebook" : "pod", rule->pods.count == 1 ? "" : "s");
    if (rule->freed_gpus > 0) {
        buffer_printf(text, ", and free %zu ", rule->freed_gpus);
        buffer_put_printable(text, rule->freed_model ? rule->freed_model : "whole");
        buffer_puts(text, rule->freed_gpus == 1 ? " GPU" : " GPUs");
    }
}

static void put_evidence(struct buffer *text, const struct rule_advice *rule)
{
    put_pods(text, &rule->pods);
    if (rule->is_guess) {
        buffer_puts(
            text,
            ": notebooks seldom need a whole GPU, but this is a guess. One that needs "
            "more memory than its part has will crash, unless it states " ANNOTATION_GPU_MEMORY
            ". With --prometheus, the advice is measured.");
        return;
    }
    buffer_printf(text, " peaked at %s, and %s at most %.0f%% busy on average. That rests on ",
                  size_text(rule->peak_memory).text, rule->pods.count == 1 ? "was" : "were",
                  fmax(ceil(100 * (double)rule->busy - 1e-4), 1));
    buffer_printf(text, "%s of samples", duration_text(rule->history_seconds).text);
    if (rule->measured_pods < rule->pods.count) {
        buffer_printf(text, " for %zu of them; the rest have less than a day", rule->measured_pods);
    }
    buffer_putc(text, '.');
}

static void put_gain(struct buffer *text, const struct rule_advice *rule)
{
    buffer_puts(text, "It takes effect as pods are created again, and moves none. ");
    if (rule->freed_gpus == 0) {
        buffer_puts(text,
                    "In a simulation all got whole GPUs again, since no part that they can "
                    "reach has room. It pays once some nodes are partitioned or time-sliced.");
    } else {
        buffer_printf(text, "In a simulation, %zu of %zu then left a whole GPU for a part.",
                      rule->freed_gpus, rule->pods.count);
    }
}

/* Helm would turn these into true, false or null. */
static bool is_yaml_word(const char *text)
{
    static const char *const words[] = {"null", "true", "false", "yes", "no",
                                        "on",   "off",  "y",     "n"};

    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(text, words[i]) == 0) {
            return true;
        }
    }
    return false;
}

/* Plain, unless YAML could take it for something else. */
static void put_scalar(struct buffer *yaml, const char *text)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./";

    if (isalpha((unsigned char)*text) && !text[strspn(text, plain)] && !is_yaml_word(text)) {
        buffer_puts(yaml, text);
    } else {
        buffer_put_json(yaml, text);
    }
}

static void put_config(struct buffer *yaml, const struct rule_advice *rule)
{
    const int64_t gibibytes = rule->gpu_memory / GIBIBYTE;

    if (!rule->label.key) {
        buffer_printf(yaml,
                      "annotations:\n  " ANNOTATION_ACCEPT ": " ANY_MODE
                      "\n  " ANNOTATION_GPU_MEMORY ": %" PRId64 "Gi\n",
                      gibibytes);
        return;
    }
    buffer_puts(yaml, "podRules:\n  - match:\n      namespaces: [");
    for (size_t i = 0; i < rule->namespaces.count; i++) {
        buffer_puts(yaml, i > 0 ? ", " : "");
        put_scalar(yaml, rule->namespaces.items[i]);
    }
    buffer_puts(yaml, "]\n      labels: {");
    put_scalar(yaml, rule->label.key);
    buffer_puts(yaml, ": ");
    put_scalar(yaml, rule->label.value ? rule->label.value : "*");
    buffer_puts(yaml, "}\n    defaults:\n      accept: [" ANY_MODE "]\n");
    if (gibibytes > 0) {
        buffer_printf(yaml, "      gpuMemory: %" PRId64 "Gi\n", gibibytes);
    }
}

static void put_instruction(struct buffer *text, const struct rule_advice *rule)
{
    const struct pod *pod = rule->pods.items->info->pod;

    if (rule->label.key) {
        buffer_puts(text, "Add this to the config file, after any pod rules that it has.");
    } else if (pod->owner_kind && pod->owner_name) {
        buffer_puts(text, "Add this to the pod template of ");
        buffer_put_printable(text, pod->owner_kind);
        buffer_putc(text, '/');
        buffer_put_printable(text, pod->owner_name);
        buffer_putc(text, '.');
    } else {
        buffer_puts(text, "Add this to the pod's manifest.");
    }
    buffer_puts(text, rule->is_guess ? "" : " Its memory is at least a quarter above the peak.");
}

static const struct proposal *relief_of(const struct advice *advice, const struct node_info *node)
{
    for (size_t i = 0; i < advice->plan_count; i++) {
        if (advice->plans[i].purpose == FOR_FULL_CARD &&
            same_text(advice->plans[i].proposals->node, node->object->name)) {
            return advice->plans[i].proposals;
        }
    }
    return NULL;
}

static void put_full_card(struct buffer *text, const struct advice *advice,
                          const struct usage_finding *finding)
{
    const struct measured_device *device = finding->device;
    const struct proposal *relief = relief_of(advice, finding->node);

    buffer_printf(text, "Shared card %d of ", device->card);
    buffer_put_printable(text, finding->node->object->name);
    buffer_printf(text, " peaked at %s of %s. ", size_text(device->recent_peak).text,
                  size_text(device->capacity).text);
    if (relief) {
        buffer_printf(text, "Proposal %td relieves it.", relief - advice->proposals + 1);
    } else if (device->units > 1) {
        buffer_puts(text, "No move is sure to relieve it, for ");
        put_pods(text, &finding->pods);
        buffer_putc(text, '.');
    } else {
        buffer_printf(text, "%s pod is on it, and new pods avoid it.",
                      device->units == 1 ? "Only one" : "No");
    }
}

static void put_finding(struct buffer *text, const struct advice *advice,
                        const struct usage_finding *finding)
{
    if (finding->kind == FINDING_CARD_NEARLY_FULL) {
        put_full_card(text, advice, finding);
    } else if (finding->kind == FINDING_OVER_GPU_MEMORY) {
        put_pods(text, &finding->pods);
        buffer_printf(text,
                      " peaked at %s, but its " ANNOTATION_GPU_MEMORY " is %s. Raise it to %s.",
                      size_text(finding->peak_memory).text,
                      size_text(finding->pods.items->info->request->gpu_memory).text,
                      size_text(with_headroom(finding->peak_memory)).text);
    } else {
        buffer_puts(text, finding->waiting->is_stand_in ? "A pod of " : "");
        put_pod_name(text, finding->waiting);
        buffer_puts(text, " waits, and would fit ");
        buffer_put_printable(text, finding->node->object->name);
        buffer_puts(text, " without ");
        put_pods(text, &finding->pods);
        buffer_printf(text,
                      ", which %s been idle for an hour or more. Ask %s; nothing is evicted for "
                      "being idle.",
                      finding->pods.count == 1 ? "has" : "have",
                      finding->pods.count == 1 ? "its owner" : "their owners");
    }
}

static void write_rule(struct buffer *output, const struct rule_advice *rule, bool colour)
{
    struct table title = {.colour = colour};
    struct buffer text = {0};

    put_rule_title(&text, rule);
    table_cell(&title, STYLE_BOLD, "%s%s: %s", rule->label.key ? "Pod rule" : "Annotations",
               rule->is_guess ? " (a guess)" : "", buffer_text(&text));
    table_end_row(&title);
    buffer_putc(output, '\n');
    table_finish(&title, output);
    buffer_putc(output, '\n');
    buffer_clear(&text);
    put_evidence(&text, rule);
    end_paragraph(output, "  ", &text);
    put_instruction(&text, rule);
    end_paragraph(output, "  ", &text);
    put_config(&text, rule);
    put_block(output, buffer_text(&text));
    buffer_clear(&text);
    put_gain(&text, rule);
    end_paragraph(output, "  ", &text);
}

static void put_rest(struct buffer *output, size_t count, size_t most)
{
    if (count > most) {
        buffer_printf(output, "  - %zu more, which -o json lists.\n", count - most);
    }
}

void usage_write_text(const struct advice_report *report, bool colour, struct buffer *output)
{
    const struct usage_advice *usage = report->usage;
    struct buffer text = {0};
    size_t count = 0;

    for (const struct rule_advice *rule = usage->rules; rule; rule = rule->next) {
        if (count++ < MOST_RULES) {
            write_rule(output, rule, colour);
        }
    }
    put_rest(output, count, MOST_RULES);
    if (usage->unproven_pods > 0) {
        buffer_printf(output, "\n%zu pod%s small so far, but a rule needs a day of history.\n",
                      usage->unproven_pods, usage->unproven_pods == 1 ? " looks" : "s look");
    }
    buffer_puts(output, usage->findings ? "\nMeasured:\n" : "");
    count = 0;
    for (const struct usage_finding *finding = usage->findings; finding; finding = finding->next) {
        if (count++ < MOST_FINDINGS) {
            put_finding(&text, report->advice, finding);
            end_paragraph(output, "  - ", &text);
        }
    }
    put_rest(output, count, MOST_FINDINGS);
}

static void put_pods_json(struct json_writer *json, const struct located_pods *pods)
{
    json_begin_array(json, "pods");
    for (size_t i = 0; i < pods->count; i++) {
        json_begin_object(json, NULL);
        json_put_string(json, "namespace", pods->items[i].info->pod->namespace_name);
        json_put_string(json, "name", pods->items[i].info->name);
        json_end_object(json);
    }
    json_end_array(json);
}

static void put_rule_text(struct json_writer *json, const char *key, const struct rule_advice *rule,
                          void (*put)(struct buffer *, const struct rule_advice *))
{
    struct buffer text = {0};

    put(&text, rule);
    json_put_string(json, key, buffer_text(&text));
    buffer_free(&text);
}

static void put_rule_json(struct json_writer *json, const struct rule_advice *rule)
{
    const double unless_guess = rule->is_guess ? NAN : 1;

    json_begin_object(json, NULL);
    json_put_string(json, "kind", rule->label.key ? "pod_rule" : "annotations");
    json_put_bool(json, "guess", rule->is_guess);
    put_rule_text(json, "title", rule, put_rule_title);
    put_rule_text(json, "text", rule, put_evidence);
    put_rule_text(json, "config", rule, put_config);
    put_pods_json(json, &rule->pods);
    json_put_fixed(json, "peakMemoryBytes", unless_guess * (double)rule->peak_memory, 0);
    json_put_fixed(json, "meanBusy", unless_guess * rule->busy, 4);
    json_put_fixed(json, "historySeconds", unless_guess * (double)rule->history_seconds, 0);
    json_put_unsigned(json, "freedGpus", rule->freed_gpus);
    json_end_object(json);
}

void usage_write_json(const struct advice_report *report, struct json_writer *json)
{
    static const char *const kinds[] = {
        [FINDING_OVER_GPU_MEMORY] = "over_gpu_memory",
        [FINDING_CARD_NEARLY_FULL] = "card_nearly_full",
        [FINDING_IDLE_IN_THE_WAY] = "idle_in_the_way",
    };
    const struct usage_advice *usage = report->usage;

    json_begin_array(json, "podRules");
    for (const struct rule_advice *rule = usage->rules; rule; rule = rule->next) {
        put_rule_json(json, rule);
    }
    json_end_array(json);
    json_begin_array(json, "usageFindings");
    for (const struct usage_finding *finding = usage->findings; finding; finding = finding->next) {
        struct buffer text = {0};

        put_finding(&text, report->advice, finding);
        json_begin_object(json, NULL);
        json_put_string(json, "kind", kinds[finding->kind]);
        json_put_string(json, "node", finding->node->object->name);
        put_pods_json(json, &finding->pods);
        json_put_string(json, "text", buffer_text(&text));
        json_end_object(json);
        buffer_free(&text);
    }
    json_end_array(json);
}
