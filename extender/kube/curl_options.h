/* Tells libcurl how to connect, whom to trust and what to send. */
#ifndef SLICEWISE_KUBE_CURL_OPTIONS_H
#define SLICEWISE_KUBE_CURL_OPTIONS_H

#include <curl/curl.h>

#include "credentials.h"
#include "kube/client.h"

/* What libcurl points to for as long as a request runs. */
struct curl_lists {
    struct curl_slist *headers;
    struct curl_slist *connect_to;
};

/* Configures a handle that was just reset. On false, some option is unset: do not use it. */
bool configure_curl(CURL *curl, struct curl_lists *lists, const struct access *access,
                    const struct credentials *credentials, const struct kube_request *request);

void free_curl_lists(struct curl_lists *lists);

#endif
