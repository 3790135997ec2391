#include "peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct query {
    struct nlmsghdr header;
    struct inet_diag_req_v2 request;
};

struct answer {
    struct nlmsghdr header;
    union {
        struct nlmsgerr failure;
        struct inet_diag_msg socket;
    };
};

static void set_end(const union address *end, __be32 address[4], __be16 *port)
{
    if (end->any.sa_family == AF_INET6) {
        memcpy(address, &end->v6.sin6_addr, sizeof end->v6.sin6_addr);
        *port = end->v6.sin6_port;
    } else {
        address[0] = end->v4.sin_addr.s_addr;
        *port = end->v4.sin_port;
    }
}

/* The socket to find is the client's, so its source is our peer. */
static bool describe_peer(int descriptor, struct query *query)
{
    union address ours = {.v6 = {0}};
    union address theirs = {.v6 = {0}};
    struct inet_diag_sockid *id = &query->request.id;

    if (getsockname(descriptor, &ours.any, &(socklen_t){sizeof ours}) != 0 ||
        getpeername(descriptor, &theirs.any, &(socklen_t){sizeof theirs}) != 0) {
        return false;
    }
    *query = (struct query){
        .header = {sizeof *query, SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
        .request = {(__u8)ours.any.sa_family, IPPROTO_TCP,
                    .id.idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    set_end(&theirs, id->idiag_src, &id->idiag_sport);
    set_end(&ours, id->idiag_dst, &id->idiag_dport);
    return true;
}

/* Returns 0, or an errno. */
static int ask_kernel(const struct query *query, struct answer *answer)
{
    int netlink = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

    if (netlink < 0) {
        return errno;
    }
    bool is_answered = send(netlink, query, sizeof *query, 0) >= 0 &&
                       recv(netlink, answer, sizeof *answer, MSG_DONTWAIT) >= 0;
    int failure = is_answered ? 0 : errno;

    close(netlink);
    return answer->header.nlmsg_type == NLMSG_ERROR ? -answer->failure.error : failure;
}

bool peer_user(int descriptor, uid_t *user, struct error *error)
{
    struct query query;
    struct answer answer = {0};
    int failure = describe_peer(descriptor, &query) ? ask_kernel(&query, &answer) : errno;

    if (failure != 0) {
        return FAIL(error, "sock_diag: %s", strerror(failure));
    }
    /* The kernel gives root as the owner of a socket that no process holds any more. */
    if (answer.socket.idiag_state != TCP_ESTABLISHED || answer.socket.idiag_inode == 0) {
        return FAIL(error, "the client has closed its end");
    }
    *user = answer.socket.idiag_uid;
    return true;
}
