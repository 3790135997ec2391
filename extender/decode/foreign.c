/* What other systems for sharing GPUs write on nodes and pods. */
#include <stdio.h>
#include <stdlib.h>

#include "decoder.h"
#include "policy/model/pod_request.h"
#include "policy/model/quantity.h"

/* HAMi puts the vendor before the name that the card gives, as in "NVIDIA-Tesla T4". */
static void add_hami_card(struct node *node, int64_t units, int64_t mebibytes, const char *type)
{
    const char *vendor = "NVIDIA-";

    if (!node->hami_model && type && *type) {
        node->hami_model = keep_text(type + (text_starts_with(type, vendor) ? strlen(vendor) : 0));
    }
    mebibytes = min64(max64(mebibytes, 0), INT32_MAX);
    node->hami_mebibytes =
        (int32_t)(node->hami_cards++ > 0 ? min64(node->hami_mebibytes, mebibytes) : mebibytes);
    node->hami_units =
        (int32_t)min64(node->hami_units + min64(max64(units, 0), MAX_UNITS), MAX_UNITS);
}

/* As "UUID,COUNT,MEMORY,CORES,TYPE,...". */
static void add_listed_card(struct node *node, char *text)
{
    enum {
        UUID,
        COUNT,
        MEMORY,
        CORES,
        TYPE,
        FIELDS
    };
    const char *fields[FIELDS] = {0};

    for (size_t i = 0; i < FIELDS; i++) {
        fields[i] = strsep(&text, ",");
    }
    if (fields[MEMORY]) {
        add_hami_card(node, strtoll(fields[COUNT], NULL, 10), strtoll(fields[MEMORY], NULL, 10),
                      fields[TYPE]);
    }
}

/* Older releases end each card with a colon, and later ones write JSON. */
void hami_cards_decode(const cJSON *annotations, struct node *node)
{
    const char *text = json_string(annotations, "hami.io/node-nvidia-register");
    struct arena arena = {0};
    struct error ignored;
    const cJSON *cards = text && *text == '[' ? json_parse(&arena, span_of(text), &ignored) : NULL;
    const cJSON *card = NULL;

    cJSON_ArrayForEach(card, cards) {
        add_hami_card(node, json_integer(card, "count", 0), json_integer(card, "devmem", 0),
                      json_string(card, "type"));
    }
    for (char *rest = text && *text != '[' ? arena_strdup(&arena, text) : NULL; rest;) {
        add_listed_card(node, strsep(&rest, ":"));
    }
    arena_free(&arena);
}

const char *foreign_share_decode(const cJSON *metadata, const cJSON *spec)
{
    const cJSON *annotations = json_object(metadata, "annotations");
    const char *scheduler = json_string(spec, "schedulerName");
    const double fraction = json_number(json_get(annotations, "gpu-fraction"));
    const double mebibytes = json_number(json_get(annotations, "gpu-memory"));
    char text[SCALAR_TEXT_BYTES + sizeof "Mi of a GPU"];

    if (!scheduler || same_text(scheduler, DEFAULT_SCHEDULER) || !(fraction > 0 || mebibytes > 0)) {
        return NULL;
    }
    snprintf(text, sizeof text, "%g%s of a GPU", fraction > 0 ? fraction : mebibytes,
             fraction > 0 ? "" : "Mi");
    return keep_text(text);
}
