#include "json_patch.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "fuzz.h"

/* Where a pointer leads. The parent exists. */
struct target {
    cJSON *parent;
    char token[256];
};

/* Unescapes the token after the slash at `at`, and returns its end. */
static const char *read_token(const char *at, struct target *target)
{
    size_t length = 0;

    REQUIRE(*at == '/');
    for (at++; *at && *at != '/'; at++) {
        char character = *at;

        if (character == '~') {
            at++;
            REQUIRE(*at == '0' || *at == '1');
            character = *at == '0' ? '~' : '/';
        }
        REQUIRE(length + 1 < sizeof target->token);
        target->token[length++] = character;
    }
    target->token[length] = '\0';
    return at;
}

static cJSON *value_at(const struct target *target)
{
    char *end = NULL;
    long index = strtol(target->token, &end, 10);
    cJSON *value = NULL;

    if (cJSON_IsObject(target->parent)) {
        value = cJSON_GetObjectItemCaseSensitive(target->parent, target->token);
    } else if (cJSON_IsArray(target->parent) && end > target->token && !*end) {
        value = cJSON_GetArrayItem(target->parent, (int)index);
    }
    REQUIRE(value);
    return value;
}

static struct target resolve(cJSON *document, const char *pointer)
{
    struct target target = {.parent = document};

    REQUIRE(pointer);
    for (const char *at = read_token(pointer, &target); *at; at = read_token(at, &target)) {
        target.parent = value_at(&target);
    }
    return target;
}

/* The caller owns the result. */
static cJSON *take_operand(cJSON *document, const cJSON *operation)
{
    if (json_string_is(operation, "op", "add")) {
        return cJSON_Duplicate(json_get(operation, "value"), true);
    }
    const struct target from = resolve(document, json_string(operation, "from"));
    if (json_string_is(operation, "op", "copy")) {
        return cJSON_Duplicate(value_at(&from), true);
    }
    REQUIRE(json_string_is(operation, "op", "move"));
    return cJSON_DetachItemViaPointer(from.parent, value_at(&from));
}

void json_patch_apply(cJSON *document, const cJSON *operations)
{
    const cJSON *operation = NULL;

    REQUIRE(cJSON_IsArray(operations));
    cJSON_ArrayForEach(operation, operations) {
        cJSON *value = take_operand(document, operation);
        const struct target to = resolve(document, json_string(operation, "path"));

        if (cJSON_IsArray(to.parent)) {
            REQUIRE(strcmp(to.token, "-") == 0 && cJSON_AddItemToArray(to.parent, value));
        } else {
            REQUIRE(cJSON_IsObject(to.parent));
            cJSON_DeleteItemFromObjectCaseSensitive(to.parent, to.token);
            REQUIRE(cJSON_AddItemToObject(to.parent, to.token, value));
        }
    }
}
