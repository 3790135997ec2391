#include "tls.h"

#include <gnutls/x509.h>
#include <limits.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"
#include "policy/model/memory.h"
#include "tls_credentials.h"

enum {
    SUBJECT_BYTES = 1024,

    /* Anyone who can connect can be denied, so they must not be able to flood the log. */
    WARNING_INTERVAL_MS = 1000,
};

struct tls {
    const struct listener *listener;
    struct metrics *metrics;
    struct tls_digest seen; /* at the last look, good or bad */
    _Atomic int64_t next_warning_ms;

    pthread_mutex_t lock;
    struct tls_credentials *current;
};

/* What a client's certificate says. A name that is absent or too long is "". */
struct identity {
    char distinguished_name[SUBJECT_BYTES];
    char common_name[SUBJECT_BYTES];
    time_t expiry;
};

/* An expired certificate never replaces another. As the first it is served, so that other listeners
 * go on until it is renewed. */
static bool check_expiry(const struct tls *tls, time_t expiry, struct error *error)
{
    const char *path = tls->listener->tls.certificate_file;

    if (expiry >= time(NULL)) {
        return true;
    }
    if (tls->current) {
        return FAIL(error, "%s: the certificate has expired", path);
    }
    LOG(LOG_ERROR, "certificate expired", LOG_TEXT("listener", tls->listener->name),
        LOG_TEXT("file", path));
    return true;
}

static bool load(struct tls *tls, struct error *error)
{
    struct tls_credentials *loaded = tls_credentials_load(&tls->listener->tls, error);

    if (!loaded || !check_expiry(tls, loaded->expiry, error)) {
        tls_credentials_release(loaded);
        return false;
    }
    metrics_set_certificate_expiry(tls->metrics, tls->listener->name, loaded->expiry);
    pthread_mutex_lock(&tls->lock);
    struct tls_credentials *previous = tls->current;
    tls->current = loaded;
    pthread_mutex_unlock(&tls->lock);
    tls_credentials_release(previous);
    return true;
}

struct tls *tls_open(const struct listener *listener, struct metrics *metrics, struct error *error)
{
    struct tls *tls = NEW(struct tls, 1);

    tls->listener = listener;
    tls->metrics = metrics;
    tls->seen = tls_files_digest(&listener->tls);
    pthread_mutex_init(&tls->lock, NULL);
    if (!load(tls, error)) {
        tls_close(tls);
        return NULL;
    }
    return tls;
}

void tls_reload(struct tls *tls)
{
    struct tls_digest found = tls_files_digest(&tls->listener->tls);
    struct error error;

    if (memcmp(found.bytes, tls->seen.bytes, sizeof found.bytes) == 0) {
        return;
    }
    tls->seen = found;
    bool loaded = load(tls, &error);
    metrics_count_reload(tls->metrics, RELOAD_CERTIFICATE, loaded);
    if (loaded) {
        LOG(LOG_INFO, "certificates reloaded", LOG_TEXT("listener", tls->listener->name));
    } else {
        LOG(LOG_ERROR, "certificates rejected", LOG_TEXT("listener", tls->listener->name),
            LOG_TEXT("error", error.text));
    }
}

void tls_close(struct tls *tls)
{
    if (tls) {
        tls_credentials_release(tls->current);
        pthread_mutex_destroy(&tls->lock);
        free(tls);
    }
}

/* NULL if there is none. */
static const char *certificate_fault(unsigned status)
{
    if (status & GNUTLS_CERT_SIGNER_NOT_FOUND) {
        return "the certificate is not from a CA in --tls-client-ca-file";
    }
    if (status & GNUTLS_CERT_EXPIRED) {
        return "the certificate has expired";
    }
    if (status & GNUTLS_CERT_NOT_ACTIVATED) {
        return "the certificate is not valid yet";
    }
    if (status & GNUTLS_CERT_PURPOSE_MISMATCH) {
        return "the certificate is not for client authentication";
    }
    return status != 0 ? "the certificate does not verify" : NULL;
}

/* A port check does not get as far as our hello. */
static int on_server_hello(gnutls_session_t session, unsigned type, unsigned when,
                           unsigned incoming, const gnutls_datum_t *message)
{
    struct tls_peer *peer = gnutls_db_get_ptr(session);

    (void)type, (void)when, (void)incoming, (void)message;
    peer->fault = "no certificate was sent: the client has none from our CAs, or distrusts ours";
    return 0;
}

static int verify_client(gnutls_session_t session)
{
    gnutls_typed_vdata_st purpose = {
        .type = GNUTLS_DT_KEY_PURPOSE_OID,
        .data = (unsigned char *)GNUTLS_KP_TLS_WWW_CLIENT,
    };
    struct tls_peer *peer = gnutls_db_get_ptr(session);
    unsigned status = 0;

    if (gnutls_certificate_verify_peers(session, &purpose, 1, &status) < 0) {
        return GNUTLS_E_CERTIFICATE_ERROR;
    }
    peer->fault = certificate_fault(status);
    return peer->fault ? GNUTLS_E_CERTIFICATE_VERIFICATION_ERROR : 0;
}

void tls_accept(struct tls *tls, struct tls_peer *peer, gnutls_session_t session)
{
    pthread_mutex_lock(&tls->lock);
    *peer = (struct tls_peer){.session = session, .credentials = tls->current};
    tls->current->references++;
    pthread_mutex_unlock(&tls->lock);

    if (tls->listener->tls_mode == TLS_MUTUAL) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_db_set_ptr(session, peer); /* libmicrohttpd has taken the session's own pointer */
        gnutls_handshake_set_hook_function(session, GNUTLS_HANDSHAKE_SERVER_HELLO, GNUTLS_HOOK_POST,
                                           on_server_hello);
        gnutls_session_set_verify_function(session, verify_client);
    }
    gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, peer->credentials->handle);
}

static bool read_common_name(gnutls_x509_crt_t certificate, unsigned index,
                             char name[SUBJECT_BYTES])
{
    size_t size = SUBJECT_BYTES;

    return gnutls_x509_crt_get_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, index, 0, name,
                                         &size) != GNUTLS_E_REQUESTED_DATA_NOT_AVAILABLE;
}

static struct identity identify(gnutls_session_t session)
{
    unsigned chain_length = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &chain_length);
    gnutls_x509_crt_t certificate = NULL;
    gnutls_datum_t subject = {0};
    struct identity identity = {0};

    if (chain_length > 0 && gnutls_x509_crt_init(&certificate) == 0 &&
        gnutls_x509_crt_import(certificate, chain, GNUTLS_X509_FMT_DER) == 0) {
        identity.expiry = gnutls_x509_crt_get_expiration_time(certificate);
        if (gnutls_x509_crt_get_dn3(certificate, &subject, 0) == 0 &&
            subject.size < SUBJECT_BYTES) {
            memcpy(identity.distinguished_name, subject.data, subject.size);
        }
        /* Programs disagree on which of several common names counts, so none does. */
        char second[SUBJECT_BYTES];
        if (!read_common_name(certificate, 1, second)) {
            read_common_name(certificate, 0, identity.common_name);
        }
    }
    gnutls_free(subject.data);
    gnutls_x509_crt_deinit(certificate);
    return identity;
}

static bool is_allowed(const struct names *allowed, const struct identity *identity)
{
    const char *common = identity->common_name;
    const char *distinguished = identity->distinguished_name;

    /* A common name must not pass for someone else's distinguished name. */
    return allowed->count == 0 || (*distinguished && names_contain(allowed, distinguished)) ||
           (*common && !strchr(common, '=') && names_contain(allowed, common));
}

static void note_denial(struct tls *tls, const char *reason)
{
    int64_t now_ms = clock_monotonic_ms();
    bool warns = now_ms >= tls->next_warning_ms;

    if (warns) {
        tls->next_warning_ms = now_ms + WARNING_INTERVAL_MS;
    }
    metrics_count_denied_client(tls->metrics);
    LOG(warns ? LOG_WARN : LOG_DEBUG, "client denied", LOG_TEXT("listener", tls->listener->name),
        LOG_TEXT("reason", reason));
}

static bool check_client(const struct tls *tls, struct tls_peer *peer, struct error *error)
{
    if (!peer->checked) {
        const struct identity identity = identify(peer->session);

        peer->checked = true;
        if (!is_allowed(&tls->listener->tls.allowed_subjects, &identity)) {
            return FAIL(error, "%.300s is not a --tls-allowed-subject",
                        identity.distinguished_name);
        }
        peer->authorised_until = identity.expiry;
    }
    /* A busy connection can outlive its certificate. */
    return time(NULL) <= peer->authorised_until || FAIL(error, "the certificate has expired");
}

bool tls_authorise(struct tls *tls, struct tls_peer *peer, struct error *error)
{
    if (tls->listener->tls_mode == TLS_MUTUAL && !check_client(tls, peer, error)) {
        note_denial(tls, error->text);
        return false;
    }
    return true;
}

bool tls_is_outdated(struct tls *tls, const struct tls_peer *peer)
{
    pthread_mutex_lock(&tls->lock);
    bool outdated = peer->credentials != tls->current;
    pthread_mutex_unlock(&tls->lock);
    return outdated;
}

void tls_part(struct tls *tls, struct tls_peer *peer)
{
    if (peer->fault) {
        note_denial(tls, peer->fault);
    }
    tls_credentials_release(peer->credentials);
}
