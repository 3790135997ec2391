/* A stand-in API server on loopback, for faults that a real one will not produce on request. It
 * answers requests in the order of a script, and leaves any beyond the script hanging. */
#ifndef SLICEWISE_TEST_SCRIPTED_API_H
#define SLICEWISE_TEST_SCRIPTED_API_H

#include "kube/informer.h"

struct exchange {
    int status;          /* 0 for 200 */
    const char *headers; /* whole lines */
    const char *body;
    bool cut;              /* the connection breaks before the body's end */
    int linger_ms;         /* before the body ends */
    bool stay_open;        /* the body never ends */
    bool keeps_connection; /* and no other is served until it closes */

    /* If set, it answers every request that holds this text, out of turn and uncounted. */
    const char *whenever;
};

#define OBJECT(name, version)                                                                      \
    "{\"metadata\":{\"name\":\"" name "\",\"resourceVersion\":\"" version "\"}}"
#define EVENT(type, object) "{\"type\":\"" type "\",\"object\":" object "}\n"
#define PAGE(version, token, items)                                                                \
    "{\"metadata\":{\"resourceVersion\":\"" version "\",\"continue\":\"" token                     \
    "\"},\"items\":[" items "]}"
#define STATUS(code, message) "{\"kind\":\"Status\",\"code\":" #code ",\"message\":\"" message "\"}"

/* One at a time. Returns a client of the server, which stopping closes. */
struct kube_client *scripted_api_start(const struct exchange *script, int length);
void scripted_api_stop(void);

/* Waits for the request with this index. Gives its whole text, or when it came. */
const char *scripted_api_request(int index);
int64_t scripted_api_request_ms(int index);
int scripted_api_request_count(void);
int scripted_api_connection_count(void);

/* A sink that writes its calls down, as in "item:a commit put:b remove:a abort ". */
extern const struct kube_sink recording_sink;
const char *recorded_calls(void);

#endif
