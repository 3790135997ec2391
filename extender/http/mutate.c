/* The API server's call for each new pod. */
#include "admission.h"
#include "exchange.h"

void handle_mutate(struct exchange *exchange)
{
    struct admission admission;
    struct error error;

    if (!admission_review(exchange->cache, &exchange->arena, buffer_span(&exchange->body),
                          &exchange->reply, &admission, &error)) {
        exchange_fail(exchange, HTTP_BAD_REQUEST, "%s", error.text);
    } else if (!admission.is_dry_run) {
        metrics_count_admission(exchange->metrics, &admission);
    }
}
