/* A listener's certificates, and the checks of its clients' that libmicrohttpd leaves out. */
#ifndef SLICEWISE_HTTP_TLS_H
#define SLICEWISE_HTTP_TLS_H

#include <gnutls/gnutls.h>

#include "http.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-RSA:-SHA1"

struct tls;

/* One connection's side of it. All zero on a plain connection. */
struct tls_peer {
    gnutls_session_t session;            /* libmicrohttpd frees it before tls_part is called */
    const char *fault;                   /* why the handshake fails, if it ends now; else NULL */
    struct tls_credentials *credentials; /* those that it was accepted under */
    bool checked;                        /* it has got as far as a request */
    time_t authorised_until;
};

/* The listener and the metrics must outlive it. */
struct tls *tls_open(const struct listener *listener, struct metrics *metrics, struct error *error);
void tls_reload(struct tls *tls);

/* Takes NULL. */
void tls_close(struct tls *tls);

/* Call before the handshake. If this goes wrong, so does the handshake. */
void tls_accept(struct tls *tls, struct tls_peer *peer, gnutls_session_t session);

/* Call for each request. */
bool tls_authorise(struct tls *tls, struct tls_peer *peer, struct error *error);

/* Other certificates have been loaded since its handshake, so it should make a new one. */
bool tls_is_outdated(struct tls *tls, const struct tls_peer *peer);

/* Call when the connection ends. Logs why, if its handshake was refused. */
void tls_part(struct tls *tls, struct tls_peer *peer);

#endif
