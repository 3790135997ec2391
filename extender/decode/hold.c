#include "decode/hold.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/json_writer.h"
#include "decoder.h"

struct decoded_hold {
    struct node_hold hold;
    const char *text;
    struct arena arena;
};

void hold_encode(const struct node_hold *hold, struct buffer *text)
{
    struct json_writer json = {.output = text};

    json_begin_object(&json, NULL);
    json_put_string(&json, "for", hold->reason);
    json_put_string(&json, "until", clock_format(hold->until).text);
    json_put_integer(&json, "priority", hold->priority);
    json_begin_array(&json, "pods");
    for (size_t i = 0; i < hold->uids.count; i++) {
        json_put_string(&json, NULL, hold->uids.items[i]);
    }
    json_end_array(&json);
    if (hold->workload != 0) {
        buffer_printf(json_begin_value(&json, "workload"), "\"%" PRIx64 "\"", hold->workload);
    }
    if (hold->check_id) {
        json_begin_object(&json, "check");
        json_put_string(&json, "id", hold->check_id);
        json_put_string(&json, "namespace", hold->next_victim.namespace_name);
        json_put_string(&json, "name", hold->next_victim.name);
        json_put_string(&json, "uid", hold->next_victim.uid);
        json_put_string(&json, "scheduler", pod_scheduler(&hold->next_victim));
        json_end_object(&json);
    }
    json_end_object(&json);
}

static void read_check(const cJSON *check, struct node_hold *hold)
{
    struct pod *pod = &hold->next_victim;

    pod->namespace_name = json_string(check, "namespace");
    pod->name = json_string(check, "name");
    pod->uid = json_string(check, "uid");
    pod->scheduler_name = json_string(check, "scheduler");
    hold->check_id = pod->namespace_name && pod->name && pod->uid ? json_string(check, "id") : NULL;
}

static void destroy(void *object)
{
    arena_free(&((struct decoded_hold *)object)->arena);
}

const struct node_hold *hold_decode(const char *text)
{
    if (!text) {
        return NULL;
    }
    struct decoded_hold *decoded = counted_new(sizeof *decoded, destroy);
    struct error error;
    const cJSON *json = json_parse(&decoded->arena, span_of(text), &error);
    const char *reason = json_string(json, "for");
    const char *workload = json_string(json, "workload");

    decoded->text = arena_strdup(&decoded->arena, text);
    decoded->hold = (struct node_hold){
        .reason = reason ? reason : "",
        .until = json_time(json, "until"),
        .priority = (int32_t)json_integer(json, "priority", 0),
        .uids = names_decode(&decoded->arena, json_array(json, "pods")),
        .workload = workload ? strtoull(workload, NULL, 16) : 0,
    };
    read_check(json_object(json, "check"), &decoded->hold);
    return &decoded->hold;
}

bool hold_equal(const struct node_hold *a, const struct node_hold *b)
{
    return a && b ? same_text(((const struct decoded_hold *)a)->text,
                              ((const struct decoded_hold *)b)->text)
                  : a == b;
}
