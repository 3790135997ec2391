/* Reading a loaded YAML tree. */
#include "base/yaml.h"

#include <stdlib.h>
#include <string.h>

struct yaml_node *yaml_member(const struct yaml_node *map, const char *key)
{
    if (!map || map->kind != YAML_MAP) {
        return NULL;
    }
    YAML_FOR_EACH(member, map) {
        if (strcmp(member->key, key) == 0) {
            return member;
        }
    }
    return NULL;
}

const struct yaml_node *yaml_get(const struct yaml_node *map, const char *key)
{
    const struct yaml_node *member = yaml_member(map, key);

    return member && member->kind != YAML_NULL ? member : NULL;
}

const char *yaml_text(const struct yaml_node *map, const char *key)
{
    const struct yaml_node *member = yaml_get(map, key);

    return member ? member->text : NULL;
}

bool yaml_to_bool(const struct yaml_node *node, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

    for (size_t i = 0; node && node->text && i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(node->text, words[i]) == 0) {
            *value = i % 2 == 1;
            return true;
        }
    }
    return false;
}

static bool to_number(const char *text, double *number)
{
    char *end = NULL;

    if (text[strspn(text, "0123456789+-.eE")] != '\0') {
        return false;
    }
    *number = strtod(text, &end);
    return end != text && *end == '\0';
}

static void scalar_to_json(const struct yaml_node *node, cJSON *json)
{
    json->valuestring = (char *)node->text;
    json->type = cJSON_String;
    if (node->quoted) {
        return;
    }
    if (strcasecmp(node->text, "true") == 0) {
        json->type = cJSON_True;
    } else if (strcasecmp(node->text, "false") == 0) {
        json->type = cJSON_False;
    } else if (to_number(node->text, &json->valuedouble)) {
        json->type = cJSON_Number;
    }
}

cJSON *yaml_to_json(struct arena *arena, const struct yaml_node *node)
{
    cJSON *json = ARENA_NEW(arena, cJSON, 1);

    if (!json) {
        return NULL;
    }
    json->string = (char *)node->key;
    if (node->kind == YAML_NULL) {
        json->type = cJSON_NULL;
    } else if (node->kind == YAML_SCALAR) {
        scalar_to_json(node, json);
    } else {
        json->type = node->kind == YAML_MAP ? cJSON_Object : cJSON_Array;
    }
    YAML_FOR_EACH(child, node) {
        if (!cJSON_AddItemToArray(json, yaml_to_json(arena, child))) {
            return NULL;
        }
    }
    return json;
}
