#include "search.h"

#include <stdio.h>
#include <strings.h>

enum {
    MATCHES_PART = 1,
    MATCHES_FIELD = 2,
    MATCHES_NAME = 4,
};

struct field {
    const char *filter;
    const char *value; /* NULL if the pod has none */
};

struct subject {
    const char *name;
    const char *path;
    const char *text; /* in which a word may be anywhere */
    const struct field *fields;
};

static bool is_exactly(const char *value, const char *word)
{
    return value && strcasecmp(value, word) == 0;
}

static int32_t match_word(const struct subject *subject, const char *word)
{
    bool is_filter = false;
    bool is_field = false;

    for (const struct field *field = subject->fields; field->filter; field++) {
        size_t length = strlen(field->filter);

        if (strncasecmp(word, field->filter, length) == 0) {
            if (is_exactly(field->value, word + length)) {
                return MATCHES_PART;
            }
            is_filter = true;
        }
        is_field |= is_exactly(field->value, word);
    }
    if (is_filter || !strcasestr(subject->text, word)) {
        return 0;
    }
    if (is_exactly(subject->name, word) || is_exactly(subject->path, word)) {
        return MATCHES_NAME;
    }
    return is_field ? MATCHES_FIELD : MATCHES_PART;
}

static int32_t match_words(const struct subject *subject, const char *search)
{
    char words[STATUS_SEARCH_BYTES + 1];
    char *rest = NULL;
    int32_t relevance = 1;

    snprintf(words, sizeof words, "%s", search);
    for (const char *word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        int32_t match = match_word(subject, word);

        if (match == 0) {
            return 0;
        }
        relevance += match;
    }
    return relevance;
}

int32_t search_relevance(const char *search, const struct status_pod *item, const char *model)
{
    const struct pod *pod = item->pod;
    const bool has_owner = pod->owner_kind && pod->owner_name;
    struct buffer path = {0};
    struct buffer owner = {0};
    struct buffer text = {0};

    buffer_printf(&path, "%s/%s", pod->namespace_name, pod->name);
    if (has_owner) {
        buffer_printf(&owner, "%s/%s", pod->owner_kind, pod->owner_name);
    }
    buffer_printf(&text, "%s %s %s", buffer_text(&path), item->node ? item->node : "",
                  buffer_text(&owner));
    for (size_t i = 0; i < item->request.gpu_count; i++) {
        buffer_printf(&text, " %s", item->request.gpus[i].resource);
    }
    const struct field fields[] = {
        {"namespace:", pod->namespace_name},
        {"owner:", has_owner ? buffer_text(&owner) : NULL},
        {"owner:", has_owner ? pod->owner_name : NULL},
        {"node:", item->node},
        {"model:", model},
        {"use:", item->measured && item->measured->use.is_idle ? "idle" : NULL},
        {0},
    };
    int32_t relevance = match_words(
        &(struct subject){pod->name, buffer_text(&path), buffer_text(&text), fields}, search);

    buffer_free(&text);
    buffer_free(&owner);
    buffer_free(&path);
    return relevance;
}
