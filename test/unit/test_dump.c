#include <string.h>

#include "base/json.h"
#include "decode/decode.h"
#include "decode/dump.h"
#include "scratch.h"
#include "suite.h"

static bool list_item(void *context, const struct dump_item *item, struct error *error)
{
    (void)error;
    buffer_printf(context, "%s:%s@%zu ", item->kind, json_string(item->object, "n"), item->line);
    return true;
}

#define JSON_NODE "{\"kind\": \"Node\", \"n\": \"a\"}"

static const struct {
    const char *text;
    const char *result;
} dumps[] = {
    {"{\"items\": [\n{\"kind\": \"Node\", \"n\": \"a\"},\n{\"kind\": \"Pod\", \"n\": \"b\"}], "
     "\"kind\": \"List\"}",
     "Node:a@2 Pod:b@3 "},
    {"{\"kind\": \"PodList\", \"items\": [{\"n\": \"a\"}]}\n{\"kind\": \"Node\", \"n\": \"b\"}",
     "Pod:a@1 Node:b@2 "},
    {"[{\"kind\": \"Node\", \"n\": \"a\"}]", "Node:a@1 "},
    {"{\"kind\": \"List\", \"items\": null}", ""},
    {"kind: NodeList\nitems:\n- n: a\n---\n---\nkind: Pod\nn: 010\n", "Node:a@3 Pod:010@6 "},
    {"items:\n- {kind: Node, n: a}\n- n: b\n- {kind: Job, n: c}\nkind: PodList",
     "Node:a@2 Pod:b@3 Job:c@4 "},
    {"- {kind: Node, n: a}\n- items:\n  - n: b\n  kind: PodList", "Node:a@1 Pod:b@3 "},
    {"items:\n- &a {kind: Node, n: &n a}\n- {kind: Pod, n: b}\n- *a\n- {<<: *a, kind: Job}\nx: *n",
     "Node:a@2 Pod:b@3 Node:a@4 Job:a@5 "},
    {"x: &x [{kind: Node, n: a}]\nitems: *x", "Node:a@1 "},
    {"items: &x [{kind: Node, n: a}]\nx: *x", "Node:a@1 "},
    {"kind: Pod\nn: a\nspec: {items: [{kind: Node}]}\nlist: [{kind: Node}]", "Pod:a@1 "},
    {"items:\n- &a {kind: Node}\n---\nitems:\n- *a", "f:5: no anchor &a comes before this alias"},
    {"items:\n- kind: Node\n- kind: Pod\n  kind: Pod",
     "f:4: the key \"kind\" is already set on line 3"},
    {"items:\n- kind: Node\n- n: a\nkind: List", "f:3: expected a Kubernetes object with a kind"},
    {"{kind: Node, n: a}", "Node:a@1 "},
    {"{\"items\": [\n{\"kind\": \"Node\"",
     "f: invalid JSON at line 2, column 16: the text ends too soon"},
    {"{\"items\": [\n{\"kind\": Node}]}",
     "f:2: counting from this object, invalid JSON at line 1, column 10"},
    {"Warning: v1 x is deprecated: use y\r\n" JSON_NODE, "Node:a@2 "},
    {"$ kubectl get nodes\nW0102 15:04:05.123 7 gcp.go:1] a: b: c\nkind: Node\nn: a", "Node:a@3 "},
    {JSON_NODE "\nE0102 15:04:05.123 7 memcache.go:1] no metrics\n" JSON_NODE,
     "Node:a@1 Node:a@3 "},
    {"// saved on Monday\n" JSON_NODE, "Node:a@2 "},
    {"# saved on Monday\n" JSON_NODE, "Node:a@2 "},
    {"kind: Node\nn: |-\n  Warning: kept", "Node:Warning: kept@1 "},
    {JSON_NODE "\nError from server (Forbidden): no pods",
     "f:2: kubectl failed while this was saved: Error from server (Forbidden): no pods"},
    {"error: no such context\nkind: List",
     "f:1: kubectl failed while this was saved: error: no such context"},
    {"{\n  // note\n  \"kind\": \"Node\"}",
     "f: invalid JSON at line 2, column 5: JSON allows no comments"},
    {"[{\"a\": 1,\n/* note */ \"b\": 2}]",
     "f:1: counting from this object, invalid JSON at line 2, column 2: JSON allows no comments"},
    {"{\"kind\": \"Node\",\n}",
     "f: invalid JSON at line 2, column 1: remove the comma before the closing bracket"},
    {"{\"kind\": \"Node\", \"spec\": [{\"a\": 1, \"b\": 2, \"a\": 3}]}",
     "f:1: this object sets the key \"a\" twice"},
    {"kind: List\nitems:\n  kind: Node", "f:2: items: expected a list"},
    {"kind: 'Node '", "f:1: expected a Kubernetes object with a kind"},
    {"n: a", "f:1: expected a Kubernetes object with a kind"},
    {"NAME   STATUS\na      Ready",
     "f: this is kubectl's output for people; save it with -o json, as in: " DUMP_COMMAND},
};

TEST_LOOP(dumps_give_their_objects_or_a_clear_error, LENGTH(dumps))
{
    struct buffer seen = {0};
    struct error error;
    bool read = dump_parse("f", span_of(dumps[_i].text), list_item, &seen, &error);

    ck_assert_str_eq(read ? buffer_text(&seen) : error.text, dumps[_i].result);
    buffer_free(&seen);
}

static bool count_item(void *context, const struct dump_item *item, struct error *error)
{
    int64_t *count = context;

    return json_integer(item->object, "n", -1) == (*count)++ || FAIL(error, "out of order");
}

TEST(yaml_items_are_visited_before_the_rest_is_read)
{
    struct buffer seen = {0};
    struct error error;
    const char *text = "kind: Pod\nn: a\n---\nitems:\n- {kind: Node, n: b}\n- {kind: Node, n: *c}";

    ck_assert(!dump_parse("f", span_of(text), list_item, &seen, &error));
    ck_assert_str_eq(buffer_text(&seen), "Pod:a@1 Node:b@5 ");
    buffer_free(&seen);
}

TEST(a_large_dump_on_one_line_is_read_whole)
{
    const int64_t item_count = 20000; /* 20 MB, past limits.objectBytes */
    struct buffer text = {0};
    struct error error = {""};
    int64_t count = 0;

    buffer_puts(&text, "{\"kind\":\"NodeList\",\"items\":[");
    for (int i = 0; i < item_count; i++) {
        buffer_printf(&text, "%s{\"n\":%d,\"padding\":\"%1000s\"}", i > 0 ? "," : "", i, "");
    }
    buffer_puts(&text, "]}");
    const char *path = scratch_write("dump", buffer_text(&text));
    buffer_free(&text);

    ck_assert_msg(dump_read(path, 0, count_item, &count, &error), "%s", error.text);
    ck_assert_int_eq(count, item_count);
}

static bool describe_spec(void *context, const struct dump_item *item, struct error *error)
{
    struct error problem;
    const struct node *node = node_decode(item->object, &problem);
    const struct pod *pod = pod_decode(item->object, DETAIL_FULL, &problem);

    (void)error;
    buffer_printf(context, "cordoned %d, priority %d", node->cordoned, pod->priority);
    node_release(node);
    pod_release(pod);
    return true;
}

static const struct {
    const char *spec;
    const char *result;
} spellings[] = {
    {"unschedulable: true, priority: 10", "cordoned 1, priority 10"},
    {"unschedulable: 'true', priority: '10'", "cordoned 1, priority 10"},
    {"unschedulable: yes, priority: 1e1", "cordoned 1, priority 10"},
    {"unschedulable: 'false', priority: '-1'", "cordoned 0, priority -1"},
    {"unschedulable: ~, priority: ''", "cordoned 0, priority 0"},
};

TEST_LOOP(quoted_numbers_and_booleans_read_as_plain_ones, LENGTH(spellings))
{
    const char *text =
        scratch_format("{kind: X, metadata: {name: a}, spec: {%s}}", spellings[_i].spec);
    struct buffer seen = {0};
    struct error error;

    ck_assert(dump_parse("f", span_of(text), describe_spec, &seen, &error));
    ck_assert_str_eq(buffer_text(&seen), spellings[_i].result);
    buffer_free(&seen);
}
