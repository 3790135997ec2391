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

static void put_room(struct json_writer *json, const struct held_room *room)
{
    json_begin_object(json, "room");
    json_put_optional(json, "resource", room->resource);
    json_put_integer(json, "units", room->units);
    json_put_integer(json, "milliCPU", room->load.cpu_milli);
    json_put_integer(json, "memoryBytes", room->load.memory_bytes);
    json_end_object(json);
}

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
    json_begin_array(&json, "workloads");
    for (size_t i = 0; i < hold->workload_count; i++) {
        buffer_printf(json_begin_value(&json, NULL), "\"%" PRIx64 "\"", hold->workloads[i]);
    }
    json_end_array(&json);
    if (hold->is_partial) {
        put_room(&json, &hold->room);
    }
    if (hold->check_id) {
        json_begin_object(&json, "check");
        json_put_string(&json, "id", hold->check_id);
        json_put_string(&json, "namespace", hold->checked_pod.namespace_name);
        json_put_string(&json, "name", hold->checked_pod.name);
        json_put_string(&json, "uid", hold->checked_pod.uid);
        json_put_string(&json, "scheduler", pod_scheduler(&hold->checked_pod));
        json_end_object(&json);
    }
    json_end_object(&json);
}

static void read_check(const cJSON *check, struct node_hold *hold)
{
    struct pod *pod = &hold->checked_pod;

    pod->namespace_name = json_string(check, "namespace");
    pod->name = json_string(check, "name");
    pod->uid = json_string(check, "uid");
    pod->scheduler_name = json_string(check, "scheduler");
    hold->check_id = pod->namespace_name && pod->name && pod->uid ? json_string(check, "id") : NULL;
}

static void read_workloads(struct arena *arena, const cJSON *array, struct node_hold *hold)
{
    const struct names ids = names_decode(arena, array);

    hold->workloads = ARENA_NEW(arena, uint64_t, ids.count);
    for (size_t i = 0; i < ids.count; i++) {
        hold->workloads[hold->workload_count] = strtoull(ids.items[i], NULL, 16);
        hold->workload_count += hold->workloads[hold->workload_count] != 0;
    }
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
    const cJSON *room = json_object(json, "room");

    decoded->text = arena_strdup(&decoded->arena, text);
    decoded->hold = (struct node_hold){
        .reason = reason ? reason : "",
        .until = json_time(json, "until"),
        .priority = (int32_t)json_integer(json, "priority", 0),
        .uids = names_decode(&decoded->arena, json_array(json, "pods")),
        .is_partial = room != NULL,
        .room = {json_string(room, "resource"),
                 json_integer(room, "units", 0),
                 {json_integer(room, "milliCPU", 0), json_integer(room, "memoryBytes", 0)}},
    };
    read_workloads(&decoded->arena, json_array(json, "workloads"), &decoded->hold);
    read_check(json_object(json, "check"), &decoded->hold);
    return &decoded->hold;
}

bool hold_equal(const struct node_hold *a, const struct node_hold *b)
{
    return a && b ? same_text(((const struct decoded_hold *)a)->text,
                              ((const struct decoded_hold *)b)->text)
                  : a == b;
}
