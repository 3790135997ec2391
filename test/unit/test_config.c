#include "../../extender/config/reader.h"
#include "base/file.h"
#include "fixtures.h"
#include "suite.h"

#define HEAD "apiVersion: slicewise/v1\n"

static const struct {
    const char *text;
    const char *problem;
} bad[] = {
    {"", "c.yaml:1: expected apiVersion: slicewise/v1"},
    {"apiVersion: v2", "c.yaml:1: apiVersion: expected slicewise/v1, found \"v2\""},
    {HEAD "weights:\n  footprnt: 1",
     "c.yaml:3: weights.footprnt: unknown key; expected one of fragmentation, footprint,"},
    {HEAD "weights: 3", "c.yaml:2: weights: expected a map"},
    {HEAD "weights: {health: -1}",
     "weights.health: expected a number from 0 to 1000, found \"-1\""},
    {HEAD "weights: {health: nan}", "expected a number"},
    {HEAD "weights: {health: 0x10}", "expected a number"},
    {HEAD "weights: {health: }", "found nothing"},
    {HEAD "limits: {shapes: 1.9}", "expected a whole number"},
    {HEAD "limits: {requestBytes: 1GB}", "expected a size from 1Ki to 4Gi"},
    {HEAD "timeouts: {settle: 5}", "expected a duration with its unit"},
    {HEAD "severalReplicas: flase", "expected auto or allow or refuse"},
    {HEAD "pressureCurve: [{sharers: 1, cost: 0}]", "expected at least two points"},
    {HEAD "pressureCurve:\n- {sharers: 2, cost: 0}\n- {sharers: 2, cost: 1}",
     "c.yaml:4: pressureCurve: expected more sharers"},
    {HEAD "pressureCurve: [{sharers: 1}, {sharers: 2}]", "both sharers and cost"},
    {HEAD "podRules: {match: {}}", "podRules: expected a list"},
    {HEAD "podRules:\n- {}\n- defaults: {accept: [hole]}",
     "c.yaml:4: podRules[1].defaults.accept: expected one or more of whole"},
    {HEAD "podRules: [{defaults: {movable: 2w}}]",
     "podRules[0].defaults.movable: expected \"true\", \"false\" or a duration such as 30m or 2h"},
    {HEAD "podRules: [{defaults: {movable: 30}}]", "or a duration such as"},
    {HEAD "podRules: [{match: {namespaces: []}}]", "expected one or more names"},
    {HEAD "podRules: [{match: {namespaces: [team-*]}}]", "without wildcards"},
    {HEAD "podRules: [{match: {labels: a=b}}]", "expected a map of labels"},
    {HEAD "podRules: [{defaults: {accept: mig}, bounds: {accept: whole}}]",
     "that bounds.accept allows"},
    {HEAD
     "podRules: [{defaults: {accept: mig}, bounds: {accept: whole, minSharers: 4, maxSharers: 2}}]",
     "bounds.maxSharers to be no less"},
    {HEAD "nodeRules: [{mode: [whole, mig]}]", "expected one of whole"},
    {HEAD "nodeRules: [{mode: whole, replicas: 2}]", "expected mode time-sliced or mps"},
    {HEAD "nodeRules: [{resource: gpu}]", "with its domain"},
    {HEAD "nodeRules: [{failRequestsGreaterThanOne: 2}]", "expected true or false"},
    {HEAD "---\nweights: {}", "c.yaml:3: expected one YAML document"},
    {HEAD "\"\\e[2J\": 1", "\\u001b[2J: unknown key"},
};

TEST_LOOP(a_problem_names_its_place_and_what_was_expected, LENGTH(bad))
{
    struct buffer problems = {0};

    ck_assert_ptr_null(config_parse("c.yaml", span_of(bad[_i].text), &problems));
    ck_assert_contains(buffer_text(&problems), bad[_i].problem);
    buffer_free(&problems);
}

TEST(every_problem_is_reported)
{
    struct buffer problems = {0};

    config_parse("c.yaml", span_of(HEAD "a: 1\nscoreStep: x\nlimits: {b: 1}"), &problems);
    ck_assert_contains(buffer_text(&problems), "c.yaml:2: a: unknown key");
    ck_assert_contains(buffer_text(&problems), "\nc.yaml:3: scoreStep: expected");
    ck_assert_contains(buffer_text(&problems), "\nc.yaml:4: limits.b: unknown key");
    buffer_free(&problems);
}

TEST(values_are_read_over_the_defaults)
{
    const struct config *config =
        given_config("weights: {pressure: '2.5'}\ntimeouts: {idle: 1m30s, settle: 0}\nlimits: "
                     "{requestBytes: 1Mi}\npodRules:\n");

    ck_assert_double_eq(config->settings.weights[TERM_PRESSURE], 2.5);
    ck_assert_double_eq(config->settings.weights[TERM_FRAGMENTATION], 1);
    ck_assert_int_eq(config->timeouts.idle_ms, 90000);
    ck_assert_int_eq(config->timeouts.settle_ms, 0);
    ck_assert_int_eq(config->limits.request_bytes, 1 << 20);
    ck_assert_str_eq(config_restart_key(given_config(""), config), "timeouts.idle");
    ck_assert_ptr_null(config_restart_key(given_config(""), given_config("scoreStep: 1")));
}

static void check_documented(const struct field *fields, const struct yaml_node *map,
                             const char *text)
{
    for (const struct field *field = fields; field->key && !field->is_retired; field++) {
        const struct yaml_node *value = yaml_get(map, field->key);

        /* The keys of a list's items appear in an example. */
        ck_assert_msg(map ? value != NULL : strstr(text, field->key) != NULL, "%s is missing",
                      field->key);
        if (field->members) {
            check_documented(field->members, field->read == read_map ? value : NULL, text);
        }
    }
}

TEST(the_example_file_shows_every_key)
{
    struct arena arena = {0};
    struct buffer text = {0};
    struct error error;

    ck_assert(file_read_text("config/slicewise.yaml", &text, &error));
    const struct yaml_node *root = yaml_load(&arena, "", buffer_span(&text), &error)->first;
    check_documented(config_schema.members, root, buffer_text(&text));
    for (enum term term = 0; term < TERM_COUNT; term++) {
        ck_assert_ptr_nonnull(yaml_get(yaml_get(root, "weights"), term_name(term)));
    }
    buffer_free(&text);
    arena_free(&arena);
}
