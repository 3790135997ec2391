/* A certificate, its key and the client CAs, as read at one moment. Immutable and counted. */
#ifndef SLICEWISE_HTTP_TLS_CREDENTIALS_H
#define SLICEWISE_HTTP_TLS_CREDENTIALS_H

#include <gnutls/gnutls.h>
#include <stdatomic.h>

#include "http.h"

struct tls_credentials {
    atomic_int references;
    gnutls_certificate_credentials_t handle;
    time_t expiry;
};

/* Of the files' contents, so that a change shows without a second copy of the key. */
struct tls_digest {
    unsigned char bytes[32];
};

/* A file that cannot be read counts as empty. */
struct tls_digest tls_files_digest(const struct tls_settings *settings);

/* Errors name the file, and never quote it. */
struct tls_credentials *tls_credentials_load(const struct tls_settings *settings,
                                             struct error *error);

/* Takes NULL. */
void tls_credentials_release(struct tls_credentials *credentials);

#endif
