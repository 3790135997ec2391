/* Asks a credential plugin, by client-go's ExecCredential protocol. */
#ifndef SLICEWISE_KUBE_EXEC_PLUGIN_H
#define SLICEWISE_KUBE_EXEC_PLUGIN_H

#include "access.h"
#include "cancel.h"

struct exec_credential {
    struct arena arena; /* owns the secrets */
    struct secret token;
    struct secret certificate;
    struct secret key;
    int64_t renew_at_ms; /* monotonic */
};

/* Fills in a zeroed credential, whose arena the caller frees whatever the result. */
bool exec_plugin_run(const struct exec_plugin *plugin, struct cancel cancel,
                     struct exec_credential *credential, struct error *error);

#endif
