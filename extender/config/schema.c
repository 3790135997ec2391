/* Every key of the config file, with its type and range. config/slicewise.yaml has the defaults. */
#include "base/json.h"
#include "config.h"
#include "policy/gpu/mig.h"
#include "policy/model/pod_request.h"
#include "policy/model/quantity.h"
#include "reader.h"

#define KIB 1024.0
#define MIB ((double)MEBIBYTE)
#define GIB ((double)GIBIBYTE)
#define SECOND 1000.0
#define HOUR (3600 * SECOND)

#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})
#define IN_CONFIG(member) .offset = offsetof(struct config, member)
#define IN_POINT(member) .offset = offsetof(struct curve_point, member)
#define IN_POD_RULE(member) .offset = offsetof(struct pod_rule, member)
#define IN_NODE_RULE(member) .offset = offsetof(struct node_rule, member)
#define WEIGHT(term) read_number, IN_CONFIG(settings.weights[term]), .min = 0, .max = 1000

static void read_version(struct reader *reader, const struct yaml_node *node,
                         const struct field *field, void *target)
{
    (void)field;
    (void)target;
    if (!same_text(node->text, CONFIG_API_VERSION)) {
        reader_expected(reader, node, CONFIG_API_VERSION);
    }
}

static void check_curve(struct reader *reader, const struct yaml_node *node,
                        const struct curve *curve)
{
    const struct curve_point *point = curve->points;

    if (curve->count < 2) {
        reader_report(reader, node->line, "expected at least two points");
        return;
    }
    YAML_FOR_EACH(item, node) {
        if (!yaml_get(item, "sharers") || !yaml_get(item, "cost")) {
            reader_report(reader, item->line, "expected a point with both sharers and cost");
        } else if (point > curve->points &&
                   (point->sharers <= point[-1].sharers || point->cost < point[-1].cost)) {
            reader_report(reader, item->line,
                          "expected more sharers than the point before, and no lower cost");
        }
        point++;
    }
}

static void read_curve(struct reader *reader, const struct yaml_node *node,
                       const struct field *field, void *target)
{
    struct curve *curve = target;
    size_t problems_before = reader->problem_count;

    curve->points = read_list(reader, node, field, sizeof *curve->points, &curve->count);
    if (curve->points && reader->problem_count == problems_before) {
        check_curve(reader, node, curve);
    }
}

/* Reports all that would make a rule refuse the very pods that it gives defaults to. */
static void check_pod_rule(struct reader *reader, unsigned line, const struct pod_rule *rule)
{
    const struct preferences *defaults = &rule->defaults;
    const struct pod_bounds *bounds = &rule->bounds;

    if (defaults->accept && bounds->accept && !(defaults->accept & bounds->accept)) {
        reader_report(reader, line, "expected a mode in defaults.accept that bounds.accept allows");
    }
    if (bounds->max_gpu_memory && defaults->gpu_memory > bounds->max_gpu_memory) {
        reader_report(reader, line,
                      "expected defaults.gpuMemory to be no more than bounds.maxGpuMemory");
    }
    if (defaults->max_sharers && defaults->max_sharers < bounds->min_sharers) {
        reader_report(reader, line,
                      "expected defaults.maxSharers to be no less than bounds.minSharers");
    }
    if (bounds->max_sharers && bounds->max_sharers < bounds->min_sharers) {
        reader_report(reader, line,
                      "expected bounds.maxSharers to be no less than bounds.minSharers");
    }
}

static void read_pod_rules(struct reader *reader, const struct yaml_node *node,
                           const struct field *field, void *target)
{
    struct pod_rules *rules = target;
    const struct yaml_node *item = node->first;

    rules->items = read_list(reader, node, field, sizeof *rules->items, &rules->count);
    for (size_t i = 0; i < rules->count; i++, item = item->next) {
        check_pod_rule(reader, item->line, &rules->items[i]);
    }
}

static void read_node_rules(struct reader *reader, const struct yaml_node *node,
                            const struct field *field, void *target)
{
    struct node_rules *rules = target;
    const struct yaml_node *item = node->first;

    rules->items = read_list(reader, node, field, sizeof *rules->items, &rules->count);
    for (size_t i = 0; i < rules->count; i++, item = item->next) {
        struct node_rule *rule = &rules->items[i];

        rule->resource = rule->resource ? rule->resource : NVIDIA_GPU;
        if (!strchr(rule->resource, '/')) {
            reader_report(reader, item->line, "expected a resource with its domain, as in %s",
                          NVIDIA_GPU);
        }
        if (rule->replicas > 1 && (rule->mode & ~MODES_SHARED)) {
            reader_report(reader, item->line, "expected mode time-sliced or mps with replicas");
        }
    }
}

static void read_contention(struct reader *reader, const struct yaml_node *node,
                            const struct field *field, void *target)
{
    (void)field;
    *(const char **)target = arena_printf(
        reader->arena,
        "%s:%u: %s no longer has any effect, so remove it. To let pods use parts of cards, add "
        "a pod rule with defaults: {accept: [whole, mig, time-sliced, mps]}",
        reader->name, node->line, reader->path);
}

/* A nested map keeps offset 0, so that its members are placed in the same struct as it is. */

static const struct field weights[] = {
    {"fragmentation", WEIGHT(TERM_FRAGMENTATION)},
    {"footprint", WEIGHT(TERM_FOOTPRINT)},
    {"shortfall", WEIGHT(TERM_SHORTFALL)},
    {"pressure", WEIGHT(TERM_PRESSURE)},
    {"cardSiblings", WEIGHT(TERM_CARD_SIBLINGS)},
    {"nodeSiblings", WEIGHT(TERM_NODE_SIBLINGS)},
    {"health", WEIGHT(TERM_HEALTH)},
    {"contention", read_contention, IN_CONFIG(warning), .is_retired = true},
    {0},
};

static const struct field curve_point[] = {
    {"sharers", read_count, IN_POINT(sharers), .min = 1, .max = MAX_UNITS},
    {"cost", read_number, IN_POINT(cost), .min = 0, .max = 1000},
    {0},
};

static const struct field device_plugin[] = {
    {"namespace", read_text, IN_CONFIG(plugin_namespace), .min = 1},
    {"configMap", read_text, IN_CONFIG(plugin_config_map)},
    {"defaultKey", read_text, IN_CONFIG(settings.default_plugin_key)},
    {0},
};

static const struct field admission[] = {
    {"rightSize", read_bool, IN_CONFIG(admission.right_size)},
    {"route", read_bool, IN_CONFIG(admission.route)},
    {"pinMode", read_bool, IN_CONFIG(admission.pin_mode)},
    {"schedulerName", read_text, IN_CONFIG(settings.scheduler_name), .min = 1},
    {0},
};

static const struct field pod_match[] = {
    {"namespaces", read_names, IN_POD_RULE(match.namespaces)},
    {"priorityClasses", read_names, IN_POD_RULE(match.priority_classes)},
    {"labels", read_labels, IN_POD_RULE(match.labels)},
    {0},
};

static const struct field pod_defaults[] = {
    {"accept", read_modes, IN_POD_RULE(defaults.accept), .max = MODE_UNKNOWN},
    {"gpuMemory", read_size, IN_POD_RULE(defaults.gpu_memory), .min = MIB, .max = 4096 * GIB},
    {"maxSharers", read_count, IN_POD_RULE(defaults.max_sharers), .min = 1, .max = MAX_UNITS},
    {"sharingPolicy", read_choice, IN_POD_RULE(defaults.sharing), CHOICES("spread", "pack")},
    {"movable", read_movable, IN_POD_RULE(defaults.movable)},
    {"rightSize", read_tristate, IN_POD_RULE(defaults.right_size)},
    {"route", read_tristate, IN_POD_RULE(defaults.route)},
    {"pinMode", read_tristate, IN_POD_RULE(defaults.pin_mode)},
    {0},
};

static const struct field pod_bounds[] = {
    {"accept", read_modes, IN_POD_RULE(bounds.accept), .max = MODE_UNKNOWN},
    {"maxGpuMemory", read_size, IN_POD_RULE(bounds.max_gpu_memory), .min = MIB, .max = 4096 * GIB},
    {"minSharers", read_count, IN_POD_RULE(bounds.min_sharers), .min = 1, .max = MAX_UNITS},
    {"maxSharers", read_count, IN_POD_RULE(bounds.max_sharers), .min = 1, .max = MAX_UNITS},
    {0},
};

static const struct field pod_rule[] = {
    {"match", read_map, .members = pod_match},
    {"defaults", read_map, .members = pod_defaults},
    {"bounds", read_map, .members = pod_bounds},
    {0},
};

static const struct field node_match[] = {
    {"labels", read_labels, IN_NODE_RULE(labels)},
    {0},
};

static const struct field node_rule[] = {
    {"match", read_map, .members = node_match},
    {"resource", read_text, IN_NODE_RULE(resource), .min = 1},
    {"mode", read_modes, IN_NODE_RULE(mode), .max = 1},
    {"replicas", read_count, IN_NODE_RULE(replicas), .min = 1, .max = MAX_UNITS},
    {"deviceMemory", read_size, IN_NODE_RULE(device_memory), .min = MIB, .max = 4096 * GIB},
    {"cardFraction", read_number, IN_NODE_RULE(card_fraction), .min = 0.001, .max = 1},
    {"allocationPolicy", read_choice, IN_NODE_RULE(allocation),
     CHOICES("distributed", "packed", "arbitrary")},
    {"failRequestsGreaterThanOne", read_tristate, IN_NODE_RULE(fails_several_replicas)},
    {0},
};

static const struct field limits[] = {
    {"requestBytes", read_size, IN_CONFIG(limits.request_bytes), .min = KIB, .max = 4 * GIB},
    {"totalRequestBytes", read_size, IN_CONFIG(limits.total_request_bytes), .min = MIB,
     .max = 256 * GIB},
    {"objectBytes", read_size, IN_CONFIG(limits.object_bytes), .min = KIB, .max = GIB},
    {"snapshotBytes", read_size, IN_CONFIG(limits.snapshot_bytes), .min = KIB, .max = 256 * GIB},
    {"nesting", read_count, IN_CONFIG(limits.nesting), .min = 32, .max = JSON_DEEPEST},
    {"connections", read_count, IN_CONFIG(limits.connections), .min = 1, .max = 10000},
    {"shapes", read_count, IN_CONFIG(limits.shapes), .min = 1, .max = 1000000},
    {"reservations", read_count, IN_CONFIG(limits.reservations), .min = 1, .max = 1000000},
    {"parkedPods", read_count, IN_CONFIG(limits.parked_pods), .min = 1, .max = 1000000},
    {0},
};

static const struct field timeouts[] = {
    {"reservation", read_duration, IN_CONFIG(timeouts.reservation_ms), .min = 100, .max = HOUR},
    {"admitted", read_duration, IN_CONFIG(timeouts.admitted_ms), .min = 100, .max = HOUR},
    {"settle", read_duration, IN_CONFIG(timeouts.settle_ms), .min = 0, .max = 30 * SECOND},
    {"confirm", read_duration, IN_CONFIG(timeouts.confirm_ms), .min = 0, .max = 30 * SECOND},
    {"request", read_duration, IN_CONFIG(timeouts.request_ms), .min = SECOND, .max = HOUR},
    {"idle", read_duration, IN_CONFIG(timeouts.idle_ms), .min = SECOND, .max = HOUR},
    {"drain", read_duration, IN_CONFIG(timeouts.drain_ms), .min = 0, .max = HOUR},
    {0},
};

static const struct field prometheus[] = {
    {"url", read_prometheus_url, IN_CONFIG(prometheus.url)},
    {"tokenFile", read_text, IN_CONFIG(prometheus.token_file)},
    {"caFile", read_text, IN_CONFIG(prometheus.ca_file)},
    {"headers", read_headers, IN_CONFIG(prometheus.headers)},
    {"labels", read_series_labels, IN_CONFIG(prometheus.labels)},
    {"window", read_duration, IN_CONFIG(prometheus.window_ms), .min = SECOND, .max = 24 * HOUR},
    {"interval", read_duration, IN_CONFIG(prometheus.interval_ms), .min = 100, .max = 60 * SECOND},
    {"timeout", read_duration, IN_CONFIG(prometheus.timeout_ms), .min = 100, .max = 120 * SECOND},
    {"replyBytes", read_size, IN_CONFIG(prometheus.reply_bytes), .min = KIB, .max = GIB},
    {0},
};

static void read_drivers(struct reader *reader, const struct yaml_node *node,
                         const struct field *field, void *target)
{
    if (node->kind != YAML_LIST || node->first) {
        read_names(reader, node, field, target);
    }
}

static const struct field top_level[] = {
    {"apiVersion", .read = read_version},
    {"observeOnly", read_bool, IN_CONFIG(observe_only)},
    {"wakePods", read_bool, IN_CONFIG(wake_pods)},
    {"spreadServices", read_bool, IN_CONFIG(settings.spread_services)},
    {"weights", read_map, .members = weights},
    {"pressureCurve", read_curve, IN_CONFIG(settings.pressure), .members = curve_point},
    {"scoreStep", read_number, IN_CONFIG(settings.score_step), .min = 0.000001, .max = 1000},
    {"severalReplicas", read_choice, IN_CONFIG(settings.several_replicas),
     CHOICES("auto", "allow", "refuse")},
    {"devicePlugin", read_map, .members = device_plugin},
    {"prometheus", read_map, .members = prometheus},
    {"admission", read_map, .members = admission},
    {"podRules", read_pod_rules, IN_CONFIG(settings.pod_rules), .members = pod_rule},
    {"nodeRules", read_node_rules, IN_CONFIG(settings.node_rules), .members = node_rule},
    {"draDrivers", read_drivers, IN_CONFIG(settings.dra_drivers)},
    {"limits", read_map, .members = limits},
    {"timeouts", read_map, .members = timeouts},
    {0},
};

const struct field config_schema = {.read = read_map, .members = top_level};
