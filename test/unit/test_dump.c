#include <string.h>

#include "base/json.h"
#include "kube/dump.h"
#include "suite.h"

static bool list_item(void *context, const struct dump_item *item, struct error *error)
{
    (void)error;
    buffer_printf(context, "%s:%s@%zu ", item->kind, json_string(item->object, "n"), item->line);
    return true;
}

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
    {"{kind: Node, n: a}", "Node:a@1 "},
    {"{\"items\": [\n{\"kind\": \"Node\"",
     "f: invalid JSON at line 2, column 16: the text ends too soon"},
    {"{\"items\": [\n{\"kind\": Node}]}",
     "f:2: counting from this object, invalid JSON at line 1, column 10"},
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
