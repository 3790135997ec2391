#include "tls_credentials.h"

#include <gnutls/crypto.h>
#include <gnutls/x509.h>

#include "base/file.h"
#include "policy/model/memory.h"

enum {
    PEM_FILE_LIMIT = 1024 * 1024,
};

enum pem_file {
    PEM_CERTIFICATE,
    PEM_KEY,
    PEM_CLIENT_CA,
    PEM_COUNT,
};

/* The caller wipes `texts` in any case. */
static bool read_files(const struct tls_settings *settings, struct buffer texts[PEM_COUNT],
                       struct error *error)
{
    const char *paths[PEM_COUNT] = {settings->certificate_file, settings->key_file,
                                    settings->client_ca_file};

    for (enum pem_file file = 0; file < PEM_COUNT; file++) {
        texts[file].limit = PEM_FILE_LIMIT;
        if (paths[file] && !file_read_text(paths[file], &texts[file], error)) {
            return false;
        }
    }
    return true;
}

static void wipe_files(struct buffer texts[PEM_COUNT])
{
    for (enum pem_file file = 0; file < PEM_COUNT; file++) {
        if (texts[file].data) {
            explicit_bzero(texts[file].data, texts[file].length);
        }
        buffer_free(&texts[file]);
    }
}

struct tls_digest tls_files_digest(const struct tls_settings *settings)
{
    struct buffer texts[PEM_COUNT] = {0};
    struct tls_digest digest = {0};
    gnutls_hash_hd_t hash = NULL;
    struct error ignored;

    read_files(settings, texts, &ignored);
    if (gnutls_hash_init(&hash, GNUTLS_DIG_SHA256) == 0) {
        for (enum pem_file file = 0; file < PEM_COUNT; file++) {
            gnutls_hash(hash, buffer_text(&texts[file]), texts[file].length + 1);
        }
        gnutls_hash_deinit(hash, digest.bytes);
    }
    wipe_files(texts);
    return digest;
}

static gnutls_datum_t datum_of(const struct buffer *text)
{
    return (gnutls_datum_t){(unsigned char *)buffer_text(text), (unsigned)text->length};
}

/* Of the first certificate in the text; 0 if there is none. */
static time_t expiry_of(const gnutls_datum_t *pem)
{
    gnutls_x509_crt_t certificate = NULL;
    time_t expiry = 0;

    if (gnutls_x509_crt_init(&certificate) == 0 &&
        gnutls_x509_crt_import(certificate, pem, GNUTLS_X509_FMT_PEM) == 0) {
        expiry = gnutls_x509_crt_get_expiration_time(certificate);
    }
    gnutls_x509_crt_deinit(certificate);
    return expiry;
}

static bool parse_files(struct tls_credentials *credentials, const struct tls_settings *settings,
                        const struct buffer texts[PEM_COUNT], struct error *error)
{
    const gnutls_datum_t certificate = datum_of(&texts[PEM_CERTIFICATE]);
    const gnutls_datum_t key = datum_of(&texts[PEM_KEY]);
    const gnutls_datum_t authorities = datum_of(&texts[PEM_CLIENT_CA]);
    gnutls_certificate_credentials_t handle = credentials->handle;

    credentials->expiry = expiry_of(&certificate);
    if (credentials->expiry == 0) {
        return FAIL(error, "%s: expected a PEM certificate", settings->certificate_file);
    }
    int result =
        gnutls_certificate_set_x509_key_mem(handle, &certificate, &key, GNUTLS_X509_FMT_PEM);
    if (result < 0) {
        return FAIL(error, "%s: expected the unencrypted PEM key of %s: %s", settings->key_file,
                    settings->certificate_file, gnutls_strerror(result));
    }
    if (settings->client_ca_file &&
        gnutls_certificate_set_x509_trust_mem(handle, &authorities, GNUTLS_X509_FMT_PEM) <= 0) {
        return FAIL(error, "%s: expected PEM certificates", settings->client_ca_file);
    }
    return true;
}

struct tls_credentials *tls_credentials_load(const struct tls_settings *settings,
                                             struct error *error)
{
    struct tls_credentials *credentials = NEW(struct tls_credentials, 1);
    struct buffer texts[PEM_COUNT] = {0};

    if (gnutls_certificate_allocate_credentials(&credentials->handle) < 0) {
        out_of_memory();
    }
    credentials->references = 1;
    if (!read_files(settings, texts, error) || !parse_files(credentials, settings, texts, error)) {
        tls_credentials_release(credentials);
        credentials = NULL;
    }
    wipe_files(texts);
    return credentials;
}

void tls_credentials_release(struct tls_credentials *credentials)
{
    if (credentials && --credentials->references == 0) {
        gnutls_certificate_free_credentials(credentials->handle);
        free(credentials);
    }
}
