/* Most of a Kubernetes object is of no use to us, and skipping text is many times faster than
 * parsing it. So we copy the rest, and parse the copy. */
#include <string.h>

#include "base/json.h"
#include "json_scan.h"

/* The text from `kept` to `at` belongs in the copy, and is not there yet. */
struct pruner {
    const char *at;
    const char *end;
    const char *kept;
    char *out;
};

static bool prune_value(struct pruner *pruner, const struct json_unread *unread);

static bool comes_next(struct pruner *pruner, char expected)
{
    while (pruner->at < pruner->end && json_is_space(*pruner->at)) {
        pruner->at++;
    }
    return pruner->at < pruner->end && *pruner->at == expected;
}

static bool take(struct pruner *pruner, char expected)
{
    bool found = comes_next(pruner, expected);

    pruner->at += found;
    return found;
}

static bool skip_value(struct pruner *pruner)
{
    const char *after = json_skip_value(pruner->at, pruner->end);
    bool found = after && after > pruner->at;

    pruner->at = found ? after : pruner->at;
    return found;
}

/* Leaves the text from `start` to the present place out of the copy. */
static void cut(struct pruner *pruner, const char *start)
{
    pruner->out = mempcpy(pruner->out, pruner->kept, (size_t)(start - pruner->kept));
    pruner->kept = pruner->at;
}

static const struct json_unread *find_rule(const struct json_unread *unread, struct span key)
{
    for (; unread->key; unread++) {
        if (*unread->key == *key.start && span_equals(key, unread->key)) {
            return unread;
        }
    }
    return NULL;
}

static bool prune_member(struct pruner *pruner, const struct json_unread *unread, bool *is_unread)
{
    if (!comes_next(pruner, '"')) {
        return false;
    }
    const char *key = pruner->at + 1;
    if (!skip_value(pruner)) {
        return false;
    }
    const struct json_unread *rule =
        find_rule(unread, (struct span){key, (size_t)(pruner->at - key - 1)});

    *is_unread = rule && !rule->within;
    return take(pruner, ':') && prune_value(pruner, rule ? rule->within : NULL);
}

/* A member goes with the comma before it, or with the one after if none is kept before it. */
static bool prune_members(struct pruner *pruner, const struct json_unread *unread)
{
    const char *start = pruner->at;
    bool has_kept = false;
    bool has_more = !comes_next(pruner, '}');

    while (has_more) {
        bool is_unread = false;

        if (!prune_member(pruner, unread, &is_unread)) {
            return false;
        }
        if (is_unread) {
            cut(pruner, start);
        }
        has_kept |= !is_unread;
        start = pruner->at;
        has_more = take(pruner, ',');
        if (!has_kept) {
            cut(pruner, start);
            start = pruner->at;
        }
    }
    return take(pruner, '}');
}

static bool prune_elements(struct pruner *pruner, const struct json_unread *unread)
{
    for (bool has_more = !comes_next(pruner, ']'); has_more; has_more = take(pruner, ',')) {
        if (!prune_value(pruner, comes_next(pruner, '{') ? unread : NULL)) {
            return false;
        }
    }
    return take(pruner, ']');
}

/* Recurses no deeper than the rules do. */
static bool prune_value(struct pruner *pruner, const struct json_unread *unread)
{
    bool is_object = comes_next(pruner, '{');

    if (!unread || !(is_object || comes_next(pruner, '['))) {
        return skip_value(pruner);
    }
    pruner->at++;
    return is_object ? prune_members(pruner, unread) : prune_elements(pruner, unread);
}

const cJSON *json_parse_pruned(struct arena *arena, struct span text,
                               const struct json_unread *unread, struct error *error)
{
    char *copy = unread ? arena_alloc(arena, text.length) : NULL;
    struct pruner pruner = {text.start, text.start + text.length, text.start, copy};
    const cJSON *tree = NULL;

    if (copy && prune_value(&pruner, unread)) {
        cut(&pruner, pruner.end);
        tree = json_parse(arena, (struct span){copy, (size_t)(pruner.out - copy)}, error);
    }
    /* Only the whole text gives an error its true place. */
    return tree ? tree : json_parse(arena, text, error);
}
