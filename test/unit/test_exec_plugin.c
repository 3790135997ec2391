/* Credential plugins, played by shell scripts. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../extender/kube/subprocess.h"
#include "../../extender/kube/transport.h"
#include "base/file.h"
#include "scratch.h"
#include "scripted_api.h"
#include "suite.h"

#define VERSION "client.authentication.k8s.io/v1beta1"
#define REPLY(status)                                                                              \
    "echo '{\"kind\":\"ExecCredential\",\"apiVersion\":\"" VERSION "\",\"status\":{" status "}}'"
#define TOKEN "\"token\":\"SECRET\""

static const struct kube_collection pods = {.name = "pods", .path = "/pods"};

static struct kube_client *client;
static struct credentials credentials;
static struct error error;

/* The script runs in the scratch folder, and adds an x to the file "runs" each time. */
static void open_client(const char *script, const char *settings)
{
    const char *kubeconfig = scratch_format(
        "current-context: c\n"
        "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
        "clusters: [{name: k, cluster: {server: 'https://127.0.0.1:1', tls-server-name: api,\n"
        "  certificate-authority: ca, extensions: [\n"
        "    {name: client.authentication.k8s.io/exec, extension: {audience: a, n: 1}}]}}]\n"
        "users: [{name: u, user: {exec: {apiVersion: " VERSION ", command: bin/plugin,\n"
        "  interactiveMode: Never, %s}}}]\n",
        settings);
    const char *program =
        scratch_format("#!/bin/sh\ncd %s\nprintf x >>runs\n%s\n", scratch_directory(), script);

    chmod(scratch_write("bin/plugin", program), S_IRWXU);
    scratch_write("ca", "-----BEGIN X-----\na\n-----END X-----\n");
    client = kube_client_open(scratch_write("config", kubeconfig), NULL, &error);
    ck_assert_msg(client, "%s", error.text);
}

static bool load(struct credentials *loaded)
{
    return credentials_load(loaded, &client->access, &client->cache, CANCEL_NEVER, &error);
}

TEST(a_plugin_gets_its_arguments_environment_and_cluster)
{
    setenv("KEPT", "kept", 1);
    setenv("REGION", "old", 1);
    open_client("printf '%s|' \"$@\" $KEPT $REGION \"$KUBERNETES_EXEC_INFO\" >seen\n" REPLY(TOKEN),
                "args: [get-token, 'a b', '', 010], env: [{name: REGION, value: new}],"
                "provideClusterInfo: true");
    ck_assert(load(&credentials));
    ck_assert_str_eq(credentials.token.data, "SECRET");
    ck_assert_str_eq(
        scratch_read("seen"),
        "get-token|a b||010|kept|new|{\"kind\":\"ExecCredential\",\"apiVersion\":\"" VERSION "\","
        "\"spec\":{\"interactive\":false,\"cluster\":{\"server\":\"https://127.0.0.1:1\","
        "\"tls-server-name\":\"api\","
        "\"certificate-authority-data\":\"LS0tLS1CRUdJTiBYLS0tLS0KYQotLS0tLUVORCBYLS0tLS0K\","
        "\"config\":{\"audience\":\"a\",\"n\":1}}}}|");
}

static const struct {
    const char *script;
    const char *runs;
} lifetimes[] = {
    {REPLY(TOKEN), "x"},
    {REPLY(TOKEN ",\"expirationTimestamp\":\"9999-01-01T00:00:00Z\""), "x"},
    {REPLY(TOKEN ",\"expirationTimestamp\":\"2001-01-01T00:00:00Z\""), "xx"},
    {"sleep 2 &\n" REPLY(TOKEN), "x"},
};

TEST_LOOP(a_credential_is_kept_until_it_expires, LENGTH(lifetimes))
{
    open_client(lifetimes[_i].script, "");
    ck_assert(load(&credentials));
    ck_assert(load(&credentials));
    ck_assert_str_eq(scratch_read("runs"), lifetimes[_i].runs);
}

TEST(two_refusals_of_one_credential_renew_it_once)
{
    struct credentials other = {0};

    open_client(REPLY(TOKEN), "");
    ck_assert(load(&credentials) && load(&other));
    credentials_refused(&credentials, &client->cache);
    ck_assert(load(&credentials));
    credentials_refused(&other, &client->cache);
    ck_assert(load(&other));
    ck_assert_str_eq(scratch_read("runs"), "xx");
    credentials_free(&other);
}

static const struct {
    const char *script;
    const char *error;
} bad_plugins[] = {
    {"echo SECRET; echo 'Session expired.\nLog in.' >&2; exit 3",
     "bin/plugin exited with status 3: Session expired. Log in."},
    {"seq 1000 >&2; echo 'the cause' >&2; exit 1", " 999 1000 the cause"},
    {"echo 'sent SECRET0123456789abcdef0123456789abcdef' >&2; exit 1", "sent [hidden]"},
    {"kill -KILL $$", "was killed by signal 9"},
    {"echo SECRET", "printed no ExecCredential: invalid JSON at line 1"},
    {"echo '{\"kind\":\"ExecCredential\"}'", "no ExecCredential of apiVersion " VERSION},
    {"yes SECRET", "printed more than 4194304 bytes"},
    {REPLY(""), "neither a token nor a certificate"},
    {REPLY("\"clientKeyData\":\"SECRET\""), "only one of"},
    {REPLY("\"token\":\"SECRET two\""), "not one token"},
    {REPLY(TOKEN ",\"expirationTimestamp\":\"soon\""), "not an RFC 3339 time"},
};

TEST_LOOP(a_failing_plugin_is_explained_without_its_output, LENGTH(bad_plugins))
{
    open_client(bad_plugins[_i].script, "installHint: 'Not this.'");
    ck_assert(!load(&credentials));
    ck_assert_contains(error.text, bad_plugins[_i].error);
    ck_assert_ptr_null(strstr(error.text, "SECRET"));
    ck_assert_ptr_null(strstr(error.text, "Not this"));
}

TEST(a_missing_plugin_shows_its_install_hint)
{
    open_client("", "installHint: \"Install it\\n  with apt.\"");
    unlink(scratch_path("bin/plugin"));
    ck_assert(!load(&credentials));
    ck_assert_contains(error.text,
                       "cannot be run: No such file or directory: Install it with apt.");
}

static bool is_running(const char *pid)
{
    struct buffer status = {0};
    const char *path = scratch_format("/proc/%s/status", pid);
    bool running = file_read_text(path, &status, &error) && !strstr(status.data, "(zombie)");

    buffer_free(&status);
    return running;
}

TEST(informers_share_a_hanging_plugin_and_stop_it_with_its_children)
{
    open_client("sleep 600 & printf %s $! >pid; wait", "");
    struct informer *first = informer_start(client, &pods, &recording_sink, &error);
    while (!*scratch_read("pid")) {
        usleep(10000);
    }
    informer_stop(informer_start(client, &pods, &recording_sink, &error));
    ck_assert(is_running(scratch_read("pid")));
    informer_stop(first);
    while (is_running(scratch_read("pid"))) {
        usleep(10000);
    }
    ck_assert_str_eq(scratch_read("runs"), "x");
}

TEST(a_child_starts_with_no_signal_blocked_and_sigpipe_in_force)
{
    struct subprocess process = {
        .arguments = (const char *[]){"cat", "/proc/self/status", NULL},
        .environment = (const char *[]){NULL},
        .timeout_ms = 60000,
    };
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    signal(SIGPIPE, SIG_IGN);
    ck_assert(subprocess_run(&process, CANCEL_NEVER, &error));
    ck_assert_contains(process.output.data, "SigBlk:\t0000000000000000");
    const char *ignored = strstr(process.output.data, "SigIgn:") + strlen("SigIgn:");
    ck_assert_uint_eq(strtoull(ignored, NULL, 16) & 1U << (SIGPIPE - 1), 0);
    buffer_free(&process.output);
}

TEST(a_child_that_takes_too_long_is_ended)
{
    struct subprocess process = {
        .arguments = (const char *[]){"sleep", "600", NULL},
        .environment = (const char *[]){NULL},
        .timeout_ms = 50,
    };

    ck_assert(!subprocess_run(&process, CANCEL_NEVER, &error));
    ck_assert_str_eq(error.text, "did not finish within 0.05 s");
}
