/* Puts the page together as one document, whose policy allows its own script and style by hash. */
#include <gnutls/crypto.h>
#include <gnutls/gnutls.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/json_writer.h"
#include "explain.h"
#include "policy/model/memory.h"
#include "status.h"

EMBED(page_body, "extender/status/page/body.html");
EMBED(page_style, "extender/status/page/style.css");
EMBED(page_elements, "extender/status/page/elements.js");
EMBED(page_update, "extender/status/page/update.js");
EMBED(page_address, "extender/status/page/address.js");
EMBED(page_search, "extender/status/page/search.js");
EMBED(page_lists, "extender/status/page/lists.js");
EMBED(page_data, "extender/status/page/data.js");
EMBED(page_use, "extender/status/page/use.js");
EMBED(page_totals, "extender/status/page/totals.js");
EMBED(page_map, "extender/status/page/map.js");
EMBED(page_pods, "extender/status/page/pods.js");
EMBED(page_detail, "extender/status/page/detail.js");
EMBED(page_main, "extender/status/page/main.js");

enum {
    /* Each explanation judges every node, so a saved page of a large cluster has only a few. */
    MOST_VERDICTS = 50000,
};

static const char *const scripts[] = {page_elements, page_update, page_address, page_search,
                                      page_lists,    page_data,   page_use,     page_totals,
                                      page_map,      page_pods,   page_detail,  page_main};

static void put_hash(struct buffer *policy, const char *text)
{
    unsigned char digest[32];
    const gnutls_datum_t binary = {digest, sizeof digest};
    gnutls_datum_t base64 = {0};

    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, text, strlen(text), digest) < 0 ||
        gnutls_base64_encode2(&binary, &base64) < 0) {
        out_of_memory();
    }
    buffer_printf(policy, " 'sha256-%.*s'", (int)base64.size, (const char *)base64.data);
    gnutls_free(base64.data);
}

static void put_policy(struct buffer *policy, bool is_live)
{
    buffer_puts(policy, "default-src 'none'; script-src");
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
        put_hash(policy, scripts[i]);
    }
    buffer_puts(policy, "; style-src");
    put_hash(policy, page_style);
    buffer_puts(policy, "; img-src data:; base-uri 'none'; form-action 'none'"
                        "; require-trusted-types-for 'script'; trusted-types 'none'");
    if (is_live) {
        buffer_puts(policy, "; connect-src 'self'; frame-ancestors 'none'");
    }
}

/* A file has no headers, so a saved page carries its policy itself. */
static void begin_page(struct buffer *html, const char *own_policy)
{
    buffer_puts(html, "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n");
    if (own_policy) {
        buffer_printf(html, "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n",
                      own_policy);
    }
    buffer_printf(html,
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n"
                  "<title>slicewise</title>\n<style>%s</style>\n%s",
                  page_style, page_body);
}

static void end_page(struct buffer *html)
{
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++) {
        buffer_printf(html, "<script>%s</script>\n", scripts[i]);
    }
    buffer_puts(html, "</html>\n");
}

void status_write_live_page(struct buffer *html, struct buffer *policy)
{
    put_policy(policy, true);
    begin_page(html, NULL);
    end_page(html);
}

/* JSON has "<" only within strings. Escaped, it cannot close the element or open a comment. */
static void put_data(struct buffer *html, const char *json)
{
    buffer_puts(html, "<script type=\"application/json\" id=\"saved\">");
    for (const char *bracket; (bracket = strchr(json, '<')); json = bracket + 1) {
        buffer_append(html, json, (size_t)(bracket - json));
        buffer_puts(html, "\\u003c");
    }
    buffer_puts(html, json);
    buffer_puts(html, "</script>\n");
}

/* Of the first waiting pods, in their order. */
static void put_explanations(struct json_writer *json, const struct status *status)
{
    const struct status_pods *waiting = &status->waiting;
    size_t nodes = snapshot_node_count(status->snapshot);

    json_begin_array(json, "explanations");
    for (size_t i = 0; i < waiting->count && i < STATUS_PAGE_PODS && i * nodes < MOST_VERDICTS;
         i++) {
        struct explanation explanation = {0};

        explain_pod(&explanation, status->snapshot, waiting->items[i].info, NULL);
        explanation_put_json(json_begin_value(json, NULL), &explanation, EXPLAIN_BRIEF_NODES);
        explanation_free(&explanation);
    }
    json_end_array(json);
}

static void put_origin(struct json_writer *json, const struct status_origin *origin)
{
    const struct timestamp now = clock_timestamp();

    json_put_string(json, "time", now.text);
    json_put_string(json, "cluster", origin->cluster);
    json_put_nonempty(json, "selector", origin->selector);
    json_put_string(json, "namespace", origin->query->namespace_name);
    json_put_string(json, "node", origin->query->node);
    if (status_filters_use(origin->query)) {
        json_put_string(json, "use",
                        !origin->query->wants_idle        ? "overloaded"
                        : origin->query->wants_overloaded ? "idle or overloaded"
                                                          : "idle");
    }
}

void status_write_saved_page(const struct status *status, const struct status_origin *origin,
                             struct buffer *html)
{
    struct buffer policy = {0};
    struct buffer json = {0};
    struct json_writer writer = {.output = &json};

    put_policy(&policy, false);
    json_begin_object(&writer, NULL);
    put_origin(&writer, origin);
    status_write_json(status, json_begin_value(&writer, "status"));
    put_explanations(&writer, status);
    json_end_object(&writer);

    begin_page(html, buffer_text(&policy));
    put_data(html, buffer_text(&json));
    end_page(html);
    buffer_free(&json);
    buffer_free(&policy);
}
