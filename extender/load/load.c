/* Asks the queries of one reading. */
#include "load.h"

#include <time.h>

#include "base/clock.h"
#include "prometheus.h"
#include "queries.h"
#include "reading.h"

enum {
    HISTORY_TIMEOUT_MS = 120 * 1000, /* Prometheus's own */
    ROUNDING_MS = 10,                /* by which a time-out may come early */
};

struct prometheus_settings prometheus_settings_with(const struct config *config,
                                                    const struct prometheus_flags *flags)
{
    struct prometheus_settings settings = config->prometheus;

    if (flags->url && *settings.url && !same_text(flags->url, settings.url)) {
        settings.token_file = settings.ca_file = "";
        settings.headers.count = 0;
    }
    settings.url = flags->url ? flags->url : settings.url;
    settings.token_file = flags->token_file ? flags->token_file : settings.token_file;
    settings.ca_file = flags->ca_file ? flags->ca_file : settings.ca_file;
    settings.headers = flags->headers.count > 0 ? flags->headers : settings.headers;
    return settings;
}

static void add_sample(void *reading, const struct sample *sample)
{
    reading_add(reading, sample);
}

static bool ask(struct prometheus *prometheus, struct reading *reading, enum figure figure,
                int64_t timeout_ms, struct error *error)
{
    struct arena arena = {0};
    const struct prometheus_query query = {
        query_for(&arena, figure, reading->result->period, &prometheus->request->settings.labels),
        figure, max64(timeout_ms, 1), add_sample, reading};
    const bool is_answered = prometheus_ask(prometheus, &query, error);

    arena_free(&arena);
    return is_answered;
}

/* The first query is always quick, so a Prometheus that hangs is soon given up on. */
static bool ask_all(struct prometheus *prometheus, struct reading *reading, struct error *error)
{
    const int64_t deadline_ms = clock_monotonic_ms() + prometheus->request->settings.timeout_ms;
    const enum figure end = reading->is_history ? FIGURE_COUNT : FIGURE_IDLE;

    for (enum figure figure = 0; figure < end; figure++) {
        const int64_t timeout_ms = reading->is_history && figure > 0
                                       ? HISTORY_TIMEOUT_MS
                                       : deadline_ms - clock_monotonic_ms();

        if (!ask(prometheus, reading, figure, timeout_ms, error)) {
            if (!reading->is_history && clock_monotonic_ms() + ROUNDING_MS >= deadline_ms) {
                error_set(error, "%s; a large cluster may need a longer prometheus.timeout",
                          error->text);
            }
            return false;
        }
    }
    /* This one reads an hour of every signal, and placement can do without it. */
    if (!reading->is_history && !reading->keeps_idle) {
        reading->keeps_idle =
            !ask(prometheus, reading, FIGURE_IDLE, prometheus->request->settings.timeout_ms, error);
    }
    return true;
}

const struct measurements *load_read(const struct load_request *request,
                                     const struct snapshot *snapshot)
{
    const bool is_history = request->history_seconds > 0;
    struct reading reading = reading_begin(
        snapshot, request->previous, time(NULL),
        is_history ? request->history_seconds : request->settings.window_ms / 1000, is_history);
    struct prometheus prometheus;
    struct error error;

    reading.keeps_idle = request->keeps_idle;
    const bool is_read =
        prometheus_open(&prometheus, request, &error) && ask_all(&prometheus, &reading, &error);

    prometheus_close(&prometheus);
    if (!is_read) {
        error_set(&error, "cannot read Prometheus: %s", error.text);
        return reading_fail(&reading, error.text);
    }
    reading.is_partial = *prometheus.warning.text != '\0';
    return reading_end(&reading, reading.is_partial ? prometheus.warning.text : NULL);
}
