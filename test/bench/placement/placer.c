/* slicewise's store, reading and ranking, on a clock that the benchmark sets. Each line of input is
 * a JSON object with one of these keys:
 *
 *   node, pod   a Kubernetes object, as the watch would show it
 *   delete      a pod's UID
 *   samples     what Prometheus would answer at the time `now`
 *   place       a waiting pod; the answer is a line with its node's name, or an empty one */
#include <stdio.h>

#include "../../../extender/load/reading.h"
#include "cache/store.h"
#include "decode/decode.h"
#include "policy/model/memory.h"
#include "policy/schedule/scheduler.h"

static _Noreturn void give_up(const char *why)
{
    fprintf(stderr, "placer: %s\n", why);
    exit(EXIT_FAILURE);
}

static const struct pod_info *put_pod(struct store *store, const cJSON *json)
{
    struct error error;
    const struct pod *pod = pod_decode(json, DETAIL_FULL, &error);

    if (!pod) {
        give_up(error.text);
    }
    store_put_pod(store, pod);
    const struct pod_info *info = store_place_of(store, pod->uid).info;

    pod_release(pod);
    return info;
}

static void put_node(struct store *store, const cJSON *json)
{
    struct error error;
    const struct node *node = node_decode(json, &error);

    if (!node) {
        give_up(error.text);
    }
    store_put_node(store, node);
    node_release(node);
}

static void measure(struct store *store, const cJSON *samples, int64_t now)
{
    const struct snapshot *view = store_view(store);
    struct reading reading = reading_begin(view, view->measurements, now,
                                           store_config(store)->prometheus.window_ms / 1000, false);
    const cJSON *json = NULL;

    cJSON_ArrayForEach(json, samples) {
        const struct sample sample = {
            json_is_true(json, "isPeak") ? FIGURE_PEAK_MEMORY : FIGURE_MEMORY,
            json_number(json_get(json, "bytes")),
            json_string(json, "node"),
            (int32_t)json_integer(json, "card", 0),
            .instance = -1,
            .namespace_name = "default",
            .pod = json_string(json, "pod"),
        };

        reading_add(&reading, &sample);
    }
    const struct measurements *measurements = reading_end(&reading, NULL);

    store_set_measurements(store, measurements);
    counted_release(measurements);
}

static void place(struct store *store, const cJSON *json)
{
    const struct pod_info *info = put_pod(store, json);
    const struct snapshot *snapshot = store_snapshot(store);
    uint32_t *positions = NEW(uint32_t, snapshot->positions);
    struct overlay overlay;
    struct scheduler scheduler = {&overlay, .positions = positions};

    overlay_init(&overlay, snapshot);
    FOR_EACH_NODE(node, snapshot) {
        positions[scheduler.position_count++] = node->position;
    }
    const struct node_info *best = scheduler_choose(&scheduler, info);

    puts(best ? best->object->name : "");
    fflush(stdout);
    overlay_free(&overlay);
    free(positions);
    snapshot_release(snapshot);
}

static void obey(struct store *store, const cJSON *line)
{
    if (json_object(line, "node")) {
        put_node(store, json_object(line, "node"));
    } else if (json_object(line, "pod")) {
        put_pod(store, json_object(line, "pod"));
    } else if (json_string(line, "delete")) {
        store_remove_pod(store, json_string(line, "delete"));
    } else if (json_array(line, "samples")) {
        measure(store, json_array(line, "samples"), json_integer(line, "now", 0));
    } else if (json_object(line, "place")) {
        place(store, json_object(line, "place"));
    } else {
        give_up("a line has none of the known keys");
    }
}

/* Its one argument, if any, is a config file. */
int main(int argc, char **argv)
{
    struct buffer problems = {0};
    struct arena arena = {0};
    struct error error;
    char *line = NULL;
    size_t size = 0;

    json_init();
    const struct config *config = config_load(argc > 1 ? argv[1] : NULL, &problems);
    if (!config) {
        give_up(buffer_text(&problems));
    }
    struct store *store = store_new(config, false);

    while (getline(&line, &size, stdin) > 0) {
        obey(store, json_parse(&arena, span_of(line), &error));
        arena_reset(&arena);
    }
    free(line);
    arena_free(&arena);
    store_free(store);
    config_release(config);
    return EXIT_SUCCESS;
}
