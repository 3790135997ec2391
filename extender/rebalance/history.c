#include "history.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "policy/gpu/mig.h"
#include "policy/model/memory.h"

enum {
    MOST_KEPT_MOVES = 2000, /* annotations have 256Ki */
    MOST_KEPT_RECONFIGURATIONS = 100,
};

static const char *const state_names[RECONFIGURATION_STATE_COUNT] = {"begun", "restoring", "done",
                                                                     "failed"};

void history_add_move(struct history *history, struct past_move move)
{
    history->moves = xreallocarray(history->moves, history->move_count + 1, sizeof move);
    history->moves[history->move_count++] = move;
}

struct reconfiguration *history_add_reconfiguration(struct history *history,
                                                    struct reconfiguration record)
{
    history->reconfigurations =
        xreallocarray(history->reconfigurations, history->reconfiguration_count + 1, sizeof record);
    history->reconfigurations[history->reconfiguration_count] = record;
    return &history->reconfigurations[history->reconfiguration_count++];
}

struct node_setting history_keep_setting(struct history *history, const char *value,
                                         const struct node *node)
{
    struct arena *arena = &history->arena;
    struct node_setting setting = {
        value ? arena_strdup(arena, value) : NULL,
        {.resources = ARENA_NEW(arena, struct resource_supply, node->resource_count)}};

    for (size_t i = 0; i < node->resource_count; i++) {
        const struct resource_supply *supply = &node->resources[i];

        if (is_nvidia_resource(supply->resource) && supply->allocatable > 0) {
            setting.devices.resources[setting.devices.resource_count++] = (struct resource_supply){
                arena_strdup(arena, supply->resource), .allocatable = supply->allocatable};
        }
    }
    return setting;
}

struct reconfiguration *history_unfinished(const struct history *history)
{
    for (size_t i = 0; i < history->reconfiguration_count; i++) {
        if (history->reconfigurations[i].state < RECONFIGURATION_DONE) {
            return &history->reconfigurations[i];
        }
    }
    return NULL;
}

void history_free(struct history *history)
{
    free(history->moves);
    free(history->reconfigurations);
    arena_free(&history->arena);
    *history = (struct history){0};
}

/* Reading */

static uint64_t read_workload(const cJSON *item)
{
    const char *workload = json_string(item, "workload");

    return workload ? strtoull(workload, NULL, 16) : 0;
}

static void read_move(struct history *history, const cJSON *item)
{
    history_add_move(history, (struct past_move){json_time(item, "time"),
                                                 {read_workload(item), json_string(item, "uid")}});
}

static void read_unreplaced(struct history *history, const cJSON *item)
{
    history->unreplaced = (struct unreplaced_pod){
        json_time(item, "time"),
        json_string(item, "pod"),
        read_workload(item),
        json_string(item, "ownerKind"),
        {json_string(item, "namespace"), .name = json_string(item, "ownerName")}};
}

static struct node_setting read_setting(struct arena *arena, const cJSON *json)
{
    const cJSON *devices = json_object(json, "devices");
    const cJSON *member = NULL;
    struct node_setting setting = {
        json_string(json, "value"),
        {.resources = ARENA_NEW(arena, struct resource_supply, json_size(devices))}};

    cJSON_ArrayForEach(member, devices) {
        setting.devices.resources[setting.devices.resource_count++] = (struct resource_supply){
            member->string, .allocatable = json_integer(devices, member->string, 0)};
    }
    return setting;
}

/* Whoever may write the Lease must not be able to have other labels written. */
static void read_reconfiguration(struct history *history, const cJSON *item)
{
    struct reconfiguration record = {
        .time = json_time(item, "time"),
        .node = json_string(item, "node"),
        .key = json_string(item, "label"),
        .before = read_setting(&history->arena, json_object(item, "before")),
        .after = read_setting(&history->arena, json_object(item, "after")),
    };

    while (record.state < RECONFIGURATION_FAILED &&
           !json_string_is(item, "state", state_names[record.state])) {
        record.state++;
    }
    if (record.node && record.after.value &&
        (same_text(record.key, MIG_CONFIG_LABEL) || same_text(record.key, PLUGIN_CONFIG_LABEL))) {
        history_add_reconfiguration(history, record);
    }
}

/* Writing */

static void begin_item(struct json_writer *json, int64_t time)
{
    json_begin_object(json, NULL);
    json_put_string(json, "time", clock_format(time).text);
}

static void put_workload(struct json_writer *json, uint64_t workload)
{
    buffer_printf(json_begin_value(json, "workload"), "\"%" PRIx64 "\"", workload);
}

static void put_moves(const struct history *history, struct json_writer *json, int64_t now)
{
    for (size_t i = 0; i < history->move_count; i++) {
        const struct past_move *past = &history->moves[i];

        if (now - past->time < LONGEST_COOLDOWN && history->move_count - i <= MOST_KEPT_MOVES) {
            begin_item(json, past->time);
            put_workload(json, past->move.workload);
            json_put_optional(json, "uid", past->move.uid);
            json_end_object(json);
        }
    }
}

static void put_unreplaced(const struct history *history, struct json_writer *json, int64_t now)
{
    const struct unreplaced_pod *pod = &history->unreplaced;

    (void)now;
    if (pod->name) {
        begin_item(json, pod->time);
        json_put_string(json, "pod", pod->name);
        put_workload(json, pod->workload);
        json_put_string(json, "namespace", pod->owner.namespace_name);
        json_put_string(json, "ownerKind", pod->owner_kind);
        json_put_string(json, "ownerName", pod->owner.name);
        json_end_object(json);
    }
}

static void put_setting(struct json_writer *json, const char *key,
                        const struct node_setting *setting)
{
    json_begin_object(json, key);
    json_put_optional(json, "value", setting->value);
    json_begin_object(json, "devices");
    for (size_t i = 0; i < setting->devices.resource_count; i++) {
        const struct resource_supply *supply = &setting->devices.resources[i];

        json_put_integer(json, supply->resource, supply->allocatable);
    }
    json_end_object(json);
    json_end_object(json);
}

static void put_reconfigurations(const struct history *history, struct json_writer *json,
                                 int64_t now)
{
    for (size_t i = 0; i < history->reconfiguration_count; i++) {
        const struct reconfiguration *record = &history->reconfigurations[i];
        const bool is_recent = now - record->time < LONGEST_COOLDOWN &&
                               history->reconfiguration_count - i <= MOST_KEPT_RECONFIGURATIONS;

        if (is_recent || record->state < RECONFIGURATION_DONE) {
            begin_item(json, record->time);
            json_put_string(json, "state", state_names[record->state]);
            json_put_string(json, "node", record->node);
            json_put_string(json, "label", record->key);
            put_setting(json, "before", &record->before);
            put_setting(json, "after", &record->after);
            json_end_object(json);
        }
    }
}

/* Each is a JSON array. */
static const struct {
    const char *key;
    void (*read_item)(struct history *history, const cJSON *item);
    void (*put_items)(const struct history *history, struct json_writer *json, int64_t now);
} parts[] = {
    {"rebalance.slicewise/moves", read_move, put_moves},
    {"rebalance.slicewise/unreplaced", read_unreplaced, put_unreplaced},
    {"rebalance.slicewise/reconfigurations", read_reconfiguration, put_reconfigurations},
};

bool history_read(struct history *history, const cJSON *annotations, struct error *error)
{
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        const char *text = json_string(annotations, parts[i].key);
        struct error cause = {"expected an array"};
        const cJSON *items = json_parse(&history->arena, span_of(text ? text : "[]"), &cause);
        const cJSON *item = NULL;

        if (!cJSON_IsArray(items)) {
            return FAIL(error, "annotation %s: %s", parts[i].key, cause.text);
        }
        cJSON_ArrayForEach(item, items) {
            parts[i].read_item(history, item);
        }
    }
    return true;
}

void history_write(const struct history *history, struct json_writer *json, int64_t now)
{
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        struct buffer text = {0};
        struct json_writer array = {.output = &text};

        json_begin_array(&array, NULL);
        parts[i].put_items(history, &array, now);
        json_end_array(&array);
        json_put_string(json, parts[i].key, buffer_text(&text));
        buffer_free(&text);
    }
}
