#include "prometheus.h"

#include "base/http_status.h"
#include "queries.h"

enum {
    /* For the reply without its samples, and for any one of them. */
    LARGEST_PART_BYTES = 1024 * 1024,
};

struct reply_reader {
    const struct prometheus_query *query;
    struct arena arena;
    struct buffer envelope; /* all of the reply but the samples */
    enum {
        BEFORE_SAMPLES,
        IN_SAMPLES,
        AFTER_SAMPLES
    } place;
    size_t bytes_left;
    bool is_too_large;
    bool is_malformed;
};

static int32_t number_or(const char *text, int32_t fallback)
{
    int32_t number = 0;

    return text && count_parse(text, &number) && number <= INT16_MAX ? number : fallback;
}

static bool read_sample(struct reply_reader *reader, struct span text)
{
    struct error ignored;
    const cJSON *json = json_parse(&reader->arena, text, &ignored);
    const cJSON *labels = json_object(json, "metric");
    const cJSON *value = json_array(json, "value");
    const struct sample sample = {
        reader->query->figure,
        json_number(cJSON_GetArrayItem(value, 1)),
        json_string(labels, NODE_LABEL),
        number_or(json_string(labels, "gpu"), -1),
        number_or(json_string(labels, "GPU_I_ID"), -1),
        json_string(labels, "GPU_I_PROFILE"),
        json_string(labels, "UUID"),
        json_string(labels, NAMESPACE_LABEL),
        json_string(labels, POD_LABEL),
        json_string(labels, "vgpu") != NULL,
    };

    if (labels && value) {
        reader->query->visit(reader->query->context, &sample);
    }
    arena_reset(&reader->arena);
    return labels && value;
}

/* Each of these two returns how many bytes it has dealt with. A NUL follows the text. */

static size_t read_start(struct reply_reader *reader, struct span text)
{
    const char *key = strstr(text.start, "\"result\"");
    const char *bracket = key ? strchr(key, '[') : NULL;

    if (!bracket) {
        return 0;
    }
    const size_t length = (size_t)(bracket + 1 - text.start);

    buffer_append(&reader->envelope, text.start, length);
    reader->place = IN_SAMPLES;
    return length;
}

static size_t read_samples(struct reply_reader *reader, struct span text)
{
    struct json_cursor cursor = json_documents(text);
    struct span sample;

    for (;;) {
        const char *next = cursor.at + strspn(cursor.at, ", \t\r\n");

        cursor.at = next;
        if (*next != '{' || !json_next_document(&cursor, &sample)) {
            reader->place = *next == ']' ? AFTER_SAMPLES : IN_SAMPLES;
            return (size_t)(next - text.start);
        }
        reader->is_malformed |= !read_sample(reader, sample);
    }
}

static bool consume(void *context, struct buffer *reply)
{
    struct reply_reader *reader = context;
    const size_t length = reply->length;

    if (length > reader->bytes_left) {
        reader->is_too_large = true;
        return false;
    }
    if (reader->place == BEFORE_SAMPLES) {
        buffer_consume(reply, read_start(reader, buffer_span(reply)));
    }
    if (reader->place == IN_SAMPLES) {
        buffer_consume(reply, read_samples(reader, buffer_span(reply)));
    }
    reader->bytes_left -= length - reply->length;
    return !reader->is_malformed;
}

static void note_warning(struct prometheus *prometheus, const char *warning)
{
    struct buffer text = {0};

    buffer_puts(&text, warning);
    kube_hide_secrets(prometheus->client, &prometheus->request->settings.headers, &text);
    error_set(&prometheus->warning, "Prometheus warns that its answer may be partial");
    error_quote(&prometheus->warning, buffer_text(&text));
    buffer_free(&text);
}

static bool read_envelope(struct prometheus *prometheus, struct reply_reader *reader,
                          const struct buffer *rest, struct error *error)
{
    buffer_append(&reader->envelope, buffer_text(rest), rest->length);
    const cJSON *json = json_parse(&reader->arena, buffer_span(&reader->envelope), error);
    const char *warning = cJSON_GetStringValue(cJSON_GetArrayItem(json_array(json, "warnings"), 0));

    if (reader->is_malformed || !json_string_is(json, "status", "success") ||
        !json_string_is(json_object(json, "data"), "resultType", "vector")) {
        return FAIL(error, "the reply is not the result of a query: is it a Prometheus API?");
    }
    if (warning) {
        note_warning(prometheus, warning);
    }
    return true;
}

static const char *hint_for(const struct prometheus *prometheus, int status)
{
    if (status / 100 == 3) {
        return "; redirects are not followed, so give the final URL";
    }
    if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN) {
        return prometheus->is_proxied ? "; this takes the right to get services/proxy"
                                      : "; check the token file and the headers";
    }
    return status == HTTP_NOT_FOUND && !prometheus->is_proxied
               ? "; give the URL that comes before /api/v1/query"
               : "";
}

/* Through the API server, a POST would take the right to create services/proxy. */
static int send_query(struct prometheus *prometheus, struct reply_reader *reader,
                      struct buffer *reply, struct error *error)
{
    const struct prometheus_query *query = reader->query;
    struct buffer form = {0};

    if (prometheus->is_proxied) {
        buffer_printf(&form, "%s?", buffer_text(&prometheus->path));
    }
    buffer_printf(&form,
                  "partial_response=false&timeout=%.3f&query=", (double)query->timeout_ms / 1000);
    kube_url_escape(&form, query->expression);

    struct kube_request request = {.path = buffer_text(&form),
                                   .timeout_ms = query->timeout_ms,
                                   .headers = prometheus->request->settings.headers,
                                   .consume = consume,
                                   .context = reader,
                                   .is_cancelled = prometheus->request->is_cancelled};

    if (!prometheus->is_proxied) {
        request.method = "POST";
        request.path = buffer_text(&prometheus->path);
        request.content_type = "application/x-www-form-urlencoded";
        request.body = buffer_text(&form);
    }
    const int status = kube_send(prometheus->client, &request, reply, error);

    buffer_free(&form);
    return status;
}

bool prometheus_ask(struct prometheus *prometheus, const struct prometheus_query *query,
                    struct error *error)
{
    const int64_t limit = prometheus->request->settings.reply_bytes;
    struct reply_reader reader = {query, .bytes_left = (size_t)limit};
    struct buffer reply = {.limit = LARGEST_PART_BYTES};
    const int status = send_query(prometheus, &reader, &reply, error);
    bool is_read = false;

    if (reader.is_too_large) {
        error_set(error, "a reply is larger than prometheus.replyBytes, which is %jd bytes",
                  (intmax_t)limit);
    } else if (status / 100 == 2 || reader.is_malformed) {
        is_read = read_envelope(prometheus, &reader, &reply, error);
    } else {
        error_set(error, "%s%s", error->text, hint_for(prometheus, status));
    }
    buffer_free(&reply);
    buffer_free(&reader.envelope);
    arena_free(&reader.arena);
    return is_read;
}

/* From NAMESPACE/NAME:PORT, with any prefix of the API after it. */
static void put_proxy_path(struct buffer *path, const char *service)
{
    const int namespace_length = (int)strcspn(service, "/");
    const char *name = service + namespace_length + 1;
    const int name_length = (int)strcspn(name, "/");

    buffer_printf(path, "/api/v1/namespaces/%.*s/services/%.*s/proxy%.*s", namespace_length,
                  service, name_length, name,
                  (int)strlen(name + name_length) - text_ends_with(name, "/"), name + name_length);
}

bool prometheus_open(struct prometheus *prometheus, const struct load_request *request,
                     struct error *error)
{
    const struct prometheus_settings *settings = &request->settings;

    *prometheus =
        (struct prometheus){request, .is_proxied = text_starts_with(settings->url, SERVICE_SCHEME)};
    if (prometheus->is_proxied) {
        put_proxy_path(&prometheus->path, settings->url + strlen(SERVICE_SCHEME));
        prometheus->client = request->cluster;
        error_set(error, "a Service is reached through the API server: pass --kubeconfig");
    } else {
        prometheus->client = kube_client_open_url("a Prometheus API", settings->url,
                                                  settings->token_file, settings->ca_file, error);
    }
    buffer_puts(&prometheus->path, "/api/v1/query");
    return prometheus->client != NULL;
}

void prometheus_close(struct prometheus *prometheus)
{
    if (!prometheus->is_proxied) {
        kube_client_close(prometheus->client);
    }
    buffer_free(&prometheus->path);
}
