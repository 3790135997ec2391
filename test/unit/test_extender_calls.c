/* Requests and replies of the webhooks, without HTTP. */
#include "../../extender/http/extender_reply.h"
#include "base/json.h"
#include "fixtures.h"
#include "suite.h"

#define BODY_START "{\"Pod\":{\"metadata\":{\"name\":\"p\"},\"spec\":{%s}},\"NodeNames\":"

static uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33);
}

static void put_random_names(struct buffer *array, uint64_t *state)
{
    static const char *const rare[] = {"\\\"", "\\\\",     "\\n", "\\u00e9", "\\u0000",
                                       "\\x",  "\xc3\xa9", "\"",  "\\",      "\t",
                                       "\x7f", "\xff",     ",",   "]",       " ~"};

    buffer_putc(array, '[');
    for (uint32_t names = next_random(state) % 4; names > 0; names--) {
        buffer_puts(array, next_random(state) % 4 ? "\"" : " \"");
        for (uint32_t length = next_random(state) % 30; length > 0; length--) {
            uint32_t pick = next_random(state) % 600;
            buffer_puts(array, pick < LENGTH(rare) ? rare[pick] : "n");
        }
        buffer_puts(array, names > 1 ? "\"," : "\"");
    }
    buffer_putc(array, ']');
}

static void assert_same_names(const struct extender_args *args, const cJSON *names)
{
    const cJSON *name = names->child;

    ck_assert_uint_eq(args->decision.count, (size_t)cJSON_GetArraySize(names));
    for (size_t i = 0; i < args->decision.count; i++, name = name->next) {
        struct buffer written = {0};

        buffer_put_json(&written, name->valuestring);
        if (!same_text(args->decision.candidates[i].name, name->valuestring) ||
            !span_equals(args->name_texts[i], buffer_text(&written))) {
            ck_abort_msg("name %zu is not read and echoed as %s", i, buffer_text(&written));
        }
        buffer_free(&written);
    }
}

TEST(the_fast_path_for_names_agrees_with_cjson)
{
    uint64_t state = 1;
    int valid = 0;

    for (int round = 0; round < 5000; round++) {
        struct arena arena = {0};
        struct buffer array = {0};
        struct extender_args args;
        struct error error;

        put_random_names(&array, &state);
        const cJSON *names = json_parse(&arena, buffer_span(&array), &error);
        const char *body = arena_printf(&arena, BODY_START "%s}", "", buffer_text(&array));
        bool parsed = extender_args_parse(&args, &arena, span_of(body), &error);
        ck_assert_msg(parsed == (names != NULL), "they differ on %s", buffer_text(&array));
        if (names) {
            assert_same_names(&args, names);
            valid++;
        }
        extender_args_release(&args);
        buffer_free(&array);
        arena_free(&arena);
    }
    ck_assert(valid > 2500 && valid < 4900);
}

/* Of 1,000 nodes, the last `top` score 10, the 100 before them 9, and the rest 3. */
static void count_listed(bool has_unread_preferences, size_t top, int listed[SCORE_TOP + 1])
{
    struct arena arena = {0};
    struct buffer text = {0};
    struct extender_args args;
    struct error error;
    const cJSON *host = NULL;

    buffer_printf(&text, BODY_START "[\"0\"", "");
    for (int i = 1; i < 1000; i++) {
        buffer_printf(&text, ",\"%d\"", i);
    }
    const char *body = arena_printf(&arena, "%s]}", buffer_text(&text));
    ck_assert(extender_args_parse(&args, &arena, span_of(body), &error));
    for (size_t i = 0; i < 1000; i++) {
        args.decision.candidates[i].score =
            (uint8_t)(i + top >= 1000 ? 10 : (i + top >= 900 ? 9 : 3));
    }
    args.decision.has_unread_preferences = has_unread_preferences;
    buffer_clear(&text);
    write_prioritize(&text, &args);
    const cJSON *reply = json_parse(&arena, buffer_span(&text), &error);
    cJSON_ArrayForEach(host, reply) {
        listed[json_integer(host, "Score", 0)]++;
    }
    extender_args_release(&args);
    buffer_free(&text);
    arena_free(&arena);
}

static const struct {
    size_t top;
    bool has_unread_preferences;
    int nines;
    int threes;
} replies[] = {
    {1, false, 100, SHORT_REPLY_NODES - 101},
    {800, false, 0, 0},
    {1, true, 100, 899},
};

TEST_LOOP(a_long_reply_keeps_the_nodes_that_could_win, LENGTH(replies))
{
    int listed[SCORE_TOP + 1] = {0};

    count_listed(replies[_i].has_unread_preferences, replies[_i].top, listed);
    ck_assert_int_eq(listed[10], (int)replies[_i].top);
    ck_assert_int_eq(listed[9], replies[_i].nines);
    ck_assert_int_eq(listed[3], replies[_i].threes);
}

TEST(filter_refuses_a_malformed_node_that_it_would_repeat)
{
    const char *body = "{\"Pod\":{\"metadata\":{\"name\":\"p\"},\"spec\":{}},\"Nodes\":{\"items\":"
                       "[{\"metadata\":{\"name\":\"a\"},\"spec\":{1 2}}]}}";
    struct arena arena = {0};
    struct extender_args args;
    struct error error;

    ck_assert(!filter_args_parse(&args, &arena, span_of(body), &error));
    ck_assert_contains(error.text, "Nodes.items[0]: invalid JSON");
    extender_args_release(&args);
    arena_free(&arena);
}
