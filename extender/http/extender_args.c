#include "extender_args.h"

#include "base/json.h"
#include "decode/decode.h"

enum member {
    MEMBER_POD,
    MEMBER_NODES,
    MEMBER_NODE_NAMES,
    MEMBER_VICTIMS,
    MEMBER_META_VICTIMS,
    MEMBER_COUNT,
};

static const char *const member_names[MEMBER_COUNT] = {
    "Pod", "Nodes", "NodeNames", "NodeNameToVictims", "NodeNameToMetaVictims",
};

struct parser {
    struct extender_args *args;
    struct arena *arena;
    struct error *error;
    struct span members[MEMBER_COUNT]; /* empty if absent or null */
};

static bool fail_as_too_large(struct parser *parser)
{
    return FAIL(parser->error, "the request needs more memory than limits.requestBytes allows");
}

/* Keys match in any case, as they do in Go. */
static bool split_members(struct parser *parser, struct span body)
{
    struct json_cursor cursor = json_members(body);
    struct span key;
    struct span value;

    if (cursor.failed) {
        return FAIL(parser->error, "the body must be a JSON object");
    }
    while (json_next_member(&cursor, &key, &value)) {
        for (enum member member = 0; member < MEMBER_COUNT; member++) {
            if (key.length == strlen(member_names[member]) && !span_equals(value, "null") &&
                strncasecmp(key.start, member_names[member], key.length) == 0) {
                parser->members[member] = value;
            }
        }
    }
    if (cursor.failed) {
        json_syntax_error(body, cursor.at, parser->error);
    }
    return !cursor.failed;
}

static const cJSON *parse_member(struct parser *parser, enum member member)
{
    const struct json_unread *unread = member == MEMBER_POD ? unread_in_pods : NULL;
    const cJSON *json =
        json_parse_pruned(parser->arena, parser->members[member], unread, parser->error);

    if (!json) {
        error_set(parser->error, "%s: %s", member_names[member], parser->error->text);
    }
    return json;
}

static bool read_pod(struct parser *parser)
{
    struct error problem;

    if (!parser->members[MEMBER_POD].start) {
        return FAIL(parser->error, "Pod is missing");
    }
    const cJSON *json = parse_member(parser, MEMBER_POD);
    if (!json) {
        return false;
    }
    parser->args->decision.pod = pod_decode(json, DETAIL_PLACEMENT, &problem);
    return parser->args->decision.pod || FAIL(parser->error, "Pod: %s", problem.text);
}

static struct candidate *allocate_candidates(struct parser *parser, size_t count)
{
    struct decision *decision = &parser->args->decision;

    decision->candidates = ARENA_NEW(parser->arena, struct candidate, count);
    return decision->candidates;
}

/* Splits an array into a new array of spans, in the arena. */
static bool split_array(struct parser *parser, struct span array, const char *place,
                        struct span **items, size_t *count)
{
    struct json_cursor cursor = json_elements(span_equals(array, "null") ? span_of("[]") : array);
    size_t capacity = 0;
    struct span item;

    *items = NULL;
    for (*count = 0; json_next_element(&cursor, &item); (*items)[(*count)++] = item) {
        if (*count < capacity) {
            continue;
        }
        capacity = 4 * capacity + 512;
        struct span *larger = arena_alloc(parser->arena, capacity * sizeof item);
        if (!larger) {
            return fail_as_too_large(parser);
        }
        *items = *count > 0 ? memcpy(larger, *items, *count * sizeof item) : larger;
    }
    return !cursor.failed || FAIL(parser->error, "%s must be a well-formed array", place);
}

/* Writes the text anew, as the reply will echo it. Returns NULL unless the text is a string. */
static const char *read_name(struct parser *parser, struct span *text)
{
    const char *name = cJSON_GetStringValue(json_parse(parser->arena, *text, parser->error));
    struct buffer rewritten = {0};

    if (!name) {
        return NULL;
    }
    buffer_put_json(&rewritten, name);
    *text = (struct span){arena_strdup(parser->arena, buffer_text(&rewritten)), rewritten.length};
    buffer_free(&rewritten);
    return parser->arena->exhausted ? NULL : name;
}

/* kube-scheduler writes ["a","b"], with no space and no escape. That needs no parser: the names are
 * cut out of one copy of the text. Returns false for any other spelling. */
static bool read_plain_names(struct parser *parser, struct span array)
{
    struct extender_args *args = parser->args;
    size_t quotes = 0;

    if (*array.start != '[' || !json_is_plain(array, &quotes) || quotes % 2 != 0) {
        return false;
    }
    size_t count = quotes / 2;
    char *copy = arena_strndup(parser->arena, array.start, array.length);
    struct candidate *candidates = allocate_candidates(parser, count);
    args->name_texts = arena_alloc(parser->arena, count * sizeof *args->name_texts);
    if (!copy || !candidates || !args->name_texts) {
        return false;
    }
    size_t separator = 0;
    for (size_t i = 0; i < count; i++) {
        if (copy[separator] != (i == 0 ? '[' : ',') || copy[separator + 1] != '"') {
            return false;
        }
        char *name = copy + separator + 2;
        char *quote = strchr(name, '"');

        *quote = '\0';
        candidates[i].name = name;
        args->name_texts[i] =
            (struct span){array.start + separator + 1, (size_t)(quote - name) + 2};
        separator = (size_t)(quote - copy) + 1;
    }
    args->decision.count = count;
    return strcmp(copy + separator, "]") == 0;
}

static bool read_node_names(struct parser *parser)
{
    struct extender_args *args = parser->args;
    size_t count = 0;

    if (!split_array(parser, parser->members[MEMBER_NODE_NAMES], "NodeNames", &args->name_texts,
                     &count)) {
        return false;
    }
    struct candidate *candidates = allocate_candidates(parser, count);
    for (size_t i = 0; candidates && i < count; i++) {
        candidates[i].name = read_name(parser, &args->name_texts[i]);
        if (!candidates[i].name && !parser->arena->exhausted) {
            return FAIL(parser->error, "NodeNames[%zu] must be a string", i);
        }
    }
    args->decision.count = count;
    return !parser->arena->exhausted || fail_as_too_large(parser);
}

/* Together the two keep to the arena's limit. */
static struct arena scratch_beside(const struct arena *arena)
{
    return (struct arena){.limit = arena->limit ? arena->limit - arena->allocated + 1 : 0};
}

static const struct node *fetch_node(struct decision *decision, size_t index)
{
    struct extender_args *args = (struct extender_args *)decision;
    struct error problem = {0};

    if (!args->fetched_nodes[index]) {
        struct arena scratch = scratch_beside(args->arena);
        const cJSON *json = json_parse(&scratch, args->node_texts[index], &problem);

        args->fetched_nodes[index] = node_decode(json, &problem);
        arena_free(&scratch);
    }
    return args->fetched_nodes[index];
}

static const char *name_of_node(struct parser *parser, struct span node, struct span *name_text)
{
    struct span metadata;

    if (!json_find_member(node, "metadata", &metadata) ||
        !json_find_member(metadata, "name", name_text)) {
        return NULL;
    }
    return read_name(parser, name_text);
}

/* Whole Nodes are large, and the cache has them: find only their names, and where each one ends. */
static bool read_nodes(struct parser *parser)
{
    struct extender_args *args = parser->args;
    struct span items;
    size_t count = 0;

    if (!json_find_member(parser->members[MEMBER_NODES], "items", &items)) {
        return FAIL(parser->error, "Nodes must be an object with items");
    }
    if (!split_array(parser, items, "Nodes.items", &args->node_texts, &count)) {
        return false;
    }
    args->name_texts = ARENA_NEW(parser->arena, struct span, count);
    args->fetched_nodes = ARENA_NEW(parser->arena, const struct node *, count);
    args->decision.fetch_node = fetch_node;
    struct candidate *candidates = allocate_candidates(parser, count);
    if (!candidates || !args->name_texts || !args->fetched_nodes) {
        return fail_as_too_large(parser);
    }
    for (size_t i = 0; i < count; i++) {
        candidates[i].name = name_of_node(parser, args->node_texts[i], &args->name_texts[i]);
        if (!candidates[i].name) {
            return parser->arena->exhausted
                       ? fail_as_too_large(parser)
                       : FAIL(parser->error, "Nodes.items[%zu] has no metadata.name", i);
        }
    }
    args->decision.count = count;
    return true;
}

/* A victim is {"UID": ...}, or a whole pod. */
static const char *victim_uid(const cJSON *victim)
{
    const char *uid = cJSON_GetStringValue(cJSON_GetObjectItem(victim, "UID"));

    return uid ? uid : json_string(json_object(victim, "metadata"), "uid");
}

static bool read_node_victims(struct parser *parser, const cJSON *node, struct victims *victims)
{
    const cJSON *pods = cJSON_IsObject(node) ? cJSON_GetObjectItem(node, "Pods") : node;
    const cJSON *pod = NULL;

    if (!cJSON_IsObject(node) || (pods && !cJSON_IsArray(pods) && !cJSON_IsNull(pods))) {
        return FAIL(parser->error, "the victims of %s must be an object with an array of Pods",
                    node->string);
    }
    victims->budget_violations = json_integer(node, "NumPDBViolations", 0);
    victims->uids.items = ARENA_NEW(parser->arena, const char *, (size_t)cJSON_GetArraySize(pods));
    if (!victims->uids.items) {
        return fail_as_too_large(parser);
    }
    cJSON_ArrayForEach(pod, pods) {
        const char *uid = cJSON_IsObject(pod) ? victim_uid(pod) : NULL;

        if (!uid) {
            return FAIL(parser->error, "a victim on %s has no UID", node->string);
        }
        victims->uids.items[victims->uids.count++] = uid;
    }
    return true;
}

static bool read_victims(struct parser *parser, enum member member)
{
    struct decision *decision = &parser->args->decision;
    const cJSON *nodes = parse_member(parser, member);
    const cJSON *node = NULL;

    if (!cJSON_IsObject(nodes)) {
        return nodes && FAIL(parser->error, "%s must be an object", member_names[member]);
    }
    size_t count = (size_t)cJSON_GetArraySize(nodes);
    struct victims *victims = ARENA_NEW(parser->arena, struct victims, count);
    if (!victims || !allocate_candidates(parser, count)) {
        return fail_as_too_large(parser);
    }
    decision->victims = victims;
    decision->arena = parser->arena;
    cJSON_ArrayForEach(node, nodes) {
        if (!read_node_victims(parser, node, &victims[decision->count])) {
            return false;
        }
        decision->candidates[decision->count++].name = node->string;
    }
    return true;
}

static bool begin(struct parser *parser, struct span body)
{
    *parser->args = (struct extender_args){.arena = parser->arena};
    return split_members(parser, body) && read_pod(parser);
}

bool extender_args_parse(struct extender_args *args, struct arena *arena, struct span body,
                         struct error *error)
{
    struct parser parser = {.args = args, .arena = arena, .error = error};

    if (!begin(&parser, body)) {
        return false;
    }
    if (parser.members[MEMBER_NODE_NAMES].start) {
        return read_plain_names(&parser, parser.members[MEMBER_NODE_NAMES]) ||
               read_node_names(&parser);
    }
    if (parser.members[MEMBER_NODES].start) {
        return read_nodes(&parser);
    }
    return FAIL(error, "NodeNames and Nodes are both missing");
}

bool filter_args_parse(struct extender_args *args, struct arena *arena, struct span body,
                       struct error *error)
{
    struct arena scratch = {0};
    bool is_sound = extender_args_parse(args, arena, body, error);

    for (size_t i = 0; is_sound && args->node_texts && i < args->decision.count; i++) {
        scratch.limit = scratch_beside(arena).limit;
        is_sound = json_parse(&scratch, args->node_texts[i], error) ||
                   FAIL(error, "Nodes.items[%zu]: %s", i, error->text);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    return is_sound;
}

bool preemption_args_parse(struct extender_args *args, struct arena *arena, struct span body,
                           struct error *error)
{
    struct parser parser = {.args = args, .arena = arena, .error = error};

    if (!begin(&parser, body)) {
        return false;
    }
    if (parser.members[MEMBER_META_VICTIMS].start) {
        return read_victims(&parser, MEMBER_META_VICTIMS);
    }
    if (parser.members[MEMBER_VICTIMS].start) {
        return read_victims(&parser, MEMBER_VICTIMS);
    }
    return FAIL(error, "NodeNameToMetaVictims and NodeNameToVictims are both missing");
}

void extender_args_release(struct extender_args *args)
{
    for (size_t i = 0; args->fetched_nodes && i < args->decision.count; i++) {
        node_release(args->fetched_nodes[i]);
    }
    pod_release(args->decision.pod);
}
