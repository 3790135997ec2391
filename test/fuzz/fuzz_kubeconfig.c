/* A kubeconfig, alone and ahead of a second one.
 *
 * It names files, programs and servers. The linker sends the ways to each of those here: only the
 * files below can be read, and starting a program or a connection is a finding. */
#include "../../extender/kube/access.h"
#include "fuzz.h"
#include "policy/model/objects.h"

#define FOLDER "/scratch/"

static struct span fuzzed;

static const struct {
    const char *path;
    const char *text;
} other_files[] = {
    {FOLDER "token", "secret\n"},
    {FOLDER "a.pem", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"},
    {FOLDER "second", "current-context: b\n"
                      "contexts: [{name: b, context: {cluster: a, user: a}}]\n"
                      "clusters: [{name: a, cluster: {server: 'https://b.invalid'}}]\n"},
};

typedef bool file_reader(const char *path, struct buffer *text, struct error *error);

file_reader read_any_file __asm__("__real_file_read_text");
file_reader read_scratch_file __asm__("__wrap_file_read_text");
void start_no_program(void) __asm__("__wrap_posix_spawnp");
void open_no_connection(void) __asm__("__wrap_transport_open");

bool read_scratch_file(const char *path, struct buffer *text, struct error *error)
{
    REQUIRE(!same_text(path, "-"));
    if (same_text(path, FOLDER "config")) {
        return read_any_file(fuzz_file(fuzzed), text, error);
    }
    for (size_t i = 0; i < sizeof other_files / sizeof *other_files; i++) {
        if (same_text(path, other_files[i].path)) {
            return read_any_file(fuzz_file(span_of(other_files[i].text)), text, error);
        }
    }
    return FAIL(error, "%s: No such file or directory", path);
}

void start_no_program(void)
{
    fuzz_fail("reading a kubeconfig started a program");
}

void open_no_connection(void)
{
    fuzz_fail("reading a kubeconfig opened a connection");
}

static void check_access(const struct access *access)
{
    const struct endpoint *endpoint = &access->endpoint;
    bool has_credentials =
        secret_is_set(access->token) || secret_is_set(access->key) || access->plugin;

    REQUIRE(text_starts_with(endpoint->base_url, endpoint->uses_tls ? "https://" : "http://"));
    REQUIRE(endpoint->uses_tls || !has_credentials);
    REQUIRE(!endpoint->host || !strpbrk(endpoint->host, "\r\n"));
    REQUIRE(!access->plugin || access->plugin->arguments[0]);
    for (const char **line = access->impersonation; line && *line; line++) {
        REQUIRE(!strpbrk(*line, "\r\n"));
    }
}

void fuzz_one(struct span input)
{
    static const char *const paths[] = {FOLDER "config", FOLDER "second"};

    fuzzed = input;
    for (size_t count = 1; count <= sizeof paths / sizeof *paths; count++) {
        struct access access = {0};
        struct error error = {""};

        if (access_from_kubeconfigs(&access, paths, count, NULL, &error)) {
            check_access(&access);
        } else {
            REQUIRE(*error.text);
        }
        arena_free(&access.arena);
    }
}
