/* Finding the cluster, and reading kubeconfigs and the service account. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../extender/kube/transport.h"
#include "scratch.h"
#include "suite.h"

#define PEM(text) "-----BEGIN X-----\n" text "\n-----END X-----\n"
#define PEM_A_BASE64 "LS0tLS1CRUdJTiBYLS0tLS0KYQotLS0tLUVORCBYLS0tLS0K"
#define SERVER "server: 'https://k:6443'"
#define EXEC "exec: {apiVersion: client.authentication.k8s.io/v1, "

static struct kube_client *client;
static struct credentials credentials;
static struct error error;

/* The cluster's settings are on line 3, and the user's on line 4. */
static const char *kubeconfig(const char *cluster, const char *user)
{
    return scratch_format("current-context: c\n"
                          "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                          "clusters: [{name: k, cluster: {%s}}]\n"
                          "users: [{name: u, user: {%s}}]\n",
                          cluster, user);
}

static void isolate(void)
{
    unsetenv("KUBECONFIG");
    unsetenv("KUBERNETES_SERVICE_HOST");
    unsetenv("KUBERNETES_SERVICE_PORT");
    setenv("HOME", scratch_path("home"), 1);
}

static bool try_open(const char *path, const char *context)
{
    kube_client_close(client);
    client = kube_client_open_at(path, context, scratch_path("account"), &error);
    return client != NULL;
}

static void open_client(const char *path, const char *context)
{
    ck_assert_msg(try_open(path, context), "%s", error.text);
    ck_assert_msg(
        credentials_load(&credentials, &client->access, &client->cache, CANCEL_NEVER, &error), "%s",
        error.text);
}

static void enter_pod(const char *host)
{
    setenv("KUBERNETES_SERVICE_HOST", host, 1);
    setenv("KUBERNETES_SERVICE_PORT", "443", 1);
    scratch_write("account/token", "first\n");
    scratch_write("account/ca.crt", PEM("first"));
    scratch_write("account/namespace", "gpu");
}

TEST(sources_are_tried_in_order)
{
    isolate();
    ck_assert(!try_open(NULL, NULL));
    ck_assert_contains(error.text, "found no cluster: pass --kubeconfig");

    scratch_write("home/.kube/config", kubeconfig("server: home", ""));
    open_client(NULL, NULL);
    ck_assert_str_eq(kube_client_server(client), "https://home");

    enter_pod("pod");
    open_client(NULL, NULL);
    ck_assert_str_eq(kube_client_server(client), "https://pod:443");
    open_client(NULL, "c");
    ck_assert_str_eq(kube_client_server(client), "https://home");

    setenv("KUBECONFIG", scratch_write("variable", kubeconfig("server: variable", "")), 1);
    open_client(NULL, NULL);
    ck_assert_str_eq(kube_client_server(client), "https://variable");

    open_client(scratch_write("flag", kubeconfig("server: flag", "")), NULL);
    ck_assert_str_eq(kube_client_server(client), "https://flag");
    ck_assert_str_eq(kube_client_namespace(client), "default");
}

TEST(a_service_account_follows_its_rotated_token_and_ca)
{
    isolate();
    enter_pod("fd00::1");
    open_client(NULL, NULL);
    ck_assert_str_eq(kube_client_server(client), "https://[fd00::1]:443");
    ck_assert_str_eq(kube_client_namespace(client), "gpu");
    ck_assert_str_eq(client->access.endpoint.proxy_url, "");
    ck_assert_str_eq(credentials.token.data, "first");

    scratch_write("account/token", "second");
    scratch_write("account/ca.crt", PEM("second"));
    ck_assert(
        credentials_load(&credentials, &client->access, &client->cache, CANCEL_NEVER, &error));
    ck_assert_str_eq(credentials.token.data, "second");
    ck_assert_str_eq(credentials.authority.data, PEM("second"));

    /* An empty CA file must not fall back to the system's CAs. */
    scratch_write("account/ca.crt", "");
    ck_assert(
        !credentials_load(&credentials, &client->access, &client->cache, CANCEL_NEVER, &error));
    ck_assert_contains(error.text, "ca.crt holds no complete PEM block");
}

TEST(a_pod_without_a_token_is_told_how_to_get_one)
{
    isolate();
    enter_pod("pod");
    unlink(scratch_path("account/token"));
    ck_assert(!try_open(NULL, NULL));
    ck_assert_contains(error.text, "automountServiceAccountToken");
}

TEST(files_merge_with_the_first_definition_winning_and_paths_relative_to_each)
{
    const char *first = scratch_write("one/config", "users: [{name: u, user: {tokenFile: t}}]");
    const char *second = scratch_write(
        "two/config", kubeconfig(SERVER ", certificate-authority: ../ca", "token: loser, as: x"));
    const char *third = scratch_write("three", "current-context: other");

    isolate();
    scratch_write("one/t", "winner\r\n");
    scratch_write("ca", PEM("a"));
    setenv("KUBECONFIG",
           scratch_format(":%s:%s:%s::%s:%s", scratch_path("absent"), scratch_write("empty", ""),
                          first, second, third),
           1);
    open_client(NULL, NULL);
    ck_assert_str_eq(credentials.token.data, "winner");
    ck_assert_str_eq(credentials.authority.data, PEM("a"));
    ck_assert_ptr_null(client->access.impersonation[0]);

    setenv("KUBECONFIG", scratch_path("absent"), 1);
    ck_assert(!try_open(NULL, NULL));
    ck_assert_contains(error.text, "$KUBECONFIG names no file that exists");
}

static const char *const spellings[] = {
    "{\n\t\"current-context\": \"c\",\n"
    "\t\"contexts\": [{\"name\":\"c\",\"context\":{\"cluster\":\"k\",\"user\":\"1\"}}],\n"
    "\t\"clusters\": [{\"name\":\"k\",\"cluster\":{\"server\":\"https:\\/\\/k:6443\",\n"
    "\t\t\"certificate-authority-data\":\"" PEM_A_BASE64 "\"}}],\n"
    "\t\"users\": [{\"name\":\"1\",\"user\":{\"token\":\"007\",\"exec\":null}}]\n}\n",

    "\xEF\xBB\xBF---\r\ncurrent-context: c # ours\r\npreferences: {}\r\n"
    "common: &common {server: 'k:6443/', insecure-skip-tls-verify: 'false'}\r\n"
    "contexts:\r\n- context: {cluster: k, user: 1}\r\n  name: c\r\n"
    "clusters:\r\n- name: broken\r\n  cluster: {server: []}\r\n"
    "- name: k\r\n  cluster:\r\n    <<: *common\r\n    certificate-authority: ''\r\n"
    "    certificate-authority-data: |\r\n"
    "      LS0tLS1CRUdJTiBYLS0tLS0K\r\n      YQotLS0tLUVORCBYLS0tLS0K\r\n"
    "users:\r\n- name: 1\r\n  user:\r\n    token: >\r\n      007\r\n",
};

TEST_LOOP(ordinary_spellings_read_alike, LENGTH(spellings))
{
    open_client(scratch_write("config", spellings[_i]), NULL);
    ck_assert_str_eq(kube_client_server(client), "https://k:6443");
    ck_assert_str_eq(credentials.token.data, "007");
    ck_assert_str_eq(credentials.authority.data, PEM("a"));
    ck_assert(!client->access.endpoint.skip_verify);
}

TEST(credentials_never_travel_over_plain_http)
{
    open_client(scratch_write("config", kubeconfig("server: 'http://k'", "token: t")), NULL);
    ck_assert_uint_eq(credentials.token.length, 0);
}

TEST(a_token_file_outranks_a_token_and_both_outrank_a_plugin)
{
    scratch_write("t", "file");
    open_client(
        scratch_write("config", kubeconfig(SERVER, "token: x, tokenFile: t, " EXEC "command: no}")),
        NULL);
    ck_assert_str_eq(credentials.token.data, "file");
}

static const struct {
    const char *cluster;
    const char *user;
    const char *error;
} bad_entries[] = {
    {"", "", "config:3: server is missing"},
    {"server: [a]", "", "config:3: server: expected text"},
    {"server: 'ftp://k'", "", "config:3: server: the server's URL must begin with https://"},
    {"server: 'https://a b'", "", "config:3: server: the server is not a URL"},
    {"server: 'https://me:SECRET@k'", "", "may not hold a user"},
    {SERVER ", tls-server-name: 'a b'", "", "tls-server-name is not a host name"},
    {SERVER ", proxy-url: 'me:SECRET@p'", "", "config:3: proxy-url: expected a URL"},
    {SERVER ", insecure-skip-tls-verify: flase", "", "expected true or false"},
    {SERVER ", insecure-skip-tls-verify: true, certificate-authority: pem", "", "keep one"},
    {SERVER ", certificate-authority: absent", "", "/absent: No such file"},
    {SERVER ", certificate-authority: config", "", "/config holds no complete PEM block"},
    {SERVER ", certificate-authority-data: DATA+OMITTED", "", "holds no complete PEM block"},
    {SERVER ", certificate-authority: pem, certificate-authority-data: " PEM_A_BASE64, "",
     "certificate-authority-data is set too"},
    {SERVER, "token: \"SECRET\\nX-Header: 1\"", "config:4: token: the value is not one token"},
    {SERVER, "token-file: t", "config:4: token-file: the key is spelled tokenFile"},
    {SERVER, "client-certificate: pem", "config:4: client-certificate and client-key must be"},
    {SERVER, "client-key-data: 'SECRET!'",
     "client-key-data: expected a PEM file encoded in base64"},
    {SERVER, "client-key: LS0tLS1CRUdJTSECRET", "config:4: client-key: expected a path"},
    {SERVER, "client-key: encrypted", "protected by a passphrase"},
    {SERVER, "auth-provider: {name: gcp}", "config:4: auth-provider: not supported: use an exec"},
    {SERVER, "username: me, password: SECRET", "passwords are not supported"},
    {SERVER, "as: \"a\\nb\"", "config:4: as: expected one line"},
    {SERVER, "as-user-extra: {a: [b]}", "as-user-extra: not supported"},
    {SERVER, "exec: {command: c}", "config:4: apiVersion is missing"},
    {SERVER, "exec: {command: c, apiVersion: client.authentication.k8s.io/v1alpha1}",
     "apiVersion: expected client.authentication.k8s.io/v1 or"},
    {SERVER, EXEC "args: [a]}", "command is missing"},
    {SERVER, EXEC "command: c, args: a b}", "args: expected a list"},
    {SERVER, EXEC "command: c, args: [[a]]}", "config:4: expected text"},
    {SERVER, EXEC "command: c, env: [A=SECRET]}", "config:4: expected a map"},
    {SERVER, EXEC "command: c, interactiveMode: Maybe}", "expected Never, IfAvailable or Always"},
};

TEST_LOOP(a_bad_entry_is_named_with_its_line_and_without_its_secret, LENGTH(bad_entries))
{
    const char *text = kubeconfig(bad_entries[_i].cluster, bad_entries[_i].user);

    scratch_write("pem", PEM("a"));
    scratch_write("encrypted", PEM("Proc-Type: 4,ENCRYPTED"));
    ck_assert(!try_open(scratch_write("config", text), NULL));
    ck_assert_contains(error.text, bad_entries[_i].error);
    ck_assert_ptr_null(strstr(error.text, "SECRET"));
}

static const struct {
    const char *text;
    const char *error;
} bad_files[] = {
    {"", "config:1: current-context is not set"},
    {"[a]", "config:1: expected a map"},
    {"a: 1\nkind: Pod", "config:2: kind: expected Config"},
    {"a: 1\n---\nb: 2", "config:3: a second document"},
    {"a: 1\n\tb: 2", "config:2: invalid YAML"},
    {"contexts: [{name: a}, {name: b}]\ncurrent-context: c",
     "config:2: current-context: \"c\" is not among the contexts (a, b)"},
    {"current-context: c\ncontexts:\n- name: c\n- name: c",
     "config:4: name: \"c\" is already among the contexts, on line 3"},
    {"current-context: c\ncontexts:\n- name: c\n  context:\n  cluster: k",
     "config:5: cluster: belongs under \"context:\""},
    {"current-context: c\ncontexts:\n- name: c\n  context:\n    cluster: k",
     "config:5: cluster: \"k\" is not among the clusters (there are none)"},
};

TEST_LOOP(a_bad_file_is_named_with_its_line, LENGTH(bad_files))
{
    ck_assert(!try_open(scratch_write("config", bad_files[_i].text), NULL));
    ck_assert_contains(error.text, bad_files[_i].error);
}
