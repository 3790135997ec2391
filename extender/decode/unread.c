/* The bulky parts of pods and nodes that no decoder looks at. To read one, take it out here. */
#include "decode/decode.h"

static const struct json_unread metadata[] = {{"managedFields", NULL}, {0}};

static const struct json_unread container[] = {
    {"args", NULL},
    {"command", NULL},
    {"env", NULL},
    {"envFrom", NULL},
    {"imagePullPolicy", NULL},
    {"lifecycle", NULL},
    {"livenessProbe", NULL},
    {"readinessProbe", NULL},
    {"securityContext", NULL},
    {"startupProbe", NULL},
    {"terminationMessagePath", NULL},
    {"terminationMessagePolicy", NULL},
    {"volumeMounts", NULL},
    {0},
};

static const struct json_unread volume[] = {
    {"configMap", NULL},
    {"projected", NULL},
    {"secret", NULL},
    {0},
};

static const struct json_unread pod_spec[] = {
    {"containers", container},    {"dnsPolicy", NULL},
    {"enableServiceLinks", NULL}, {"initContainers", container},
    {"securityContext", NULL},    {"serviceAccount", NULL},
    {"serviceAccountName", NULL}, {"terminationGracePeriodSeconds", NULL},
    {"volumes", volume},          {0},
};

static const struct json_unread condition[] = {
    {"lastProbeTime", NULL},
    {"lastTransitionTime", NULL},
    {0},
};

static const struct json_unread container_status[] = {
    {"containerID", NULL}, {"image", NULL}, {"imageID", NULL},      {"lastState", NULL},
    {"state", NULL},       {"user", NULL},  {"volumeMounts", NULL}, {0},
};

static const struct json_unread pod_status[] = {
    {"conditions", condition},
    {"containerStatuses", container_status},
    {"hostIP", NULL},
    {"hostIPs", NULL},
    {"initContainerStatuses", container_status},
    {"podIP", NULL},
    {"podIPs", NULL},
    {0},
};

const struct json_unread unread_in_pods[] = {
    {"metadata", metadata},
    {"spec", pod_spec},
    {"status", pod_status},
    {0},
};

const struct json_unread unread_in_any_pod[] = {
    {"metadata", metadata},
    {"status", pod_status},
    {0},
};

static const struct json_unread node_status[] = {
    {"addresses", NULL},
    {"conditions", NULL},
    {"nodeInfo", NULL},
    {0},
};

const struct json_unread unread_in_nodes[] = {{"metadata", metadata}, {"status", node_status}, {0}};

static const struct json_unread object_spec[] = {{"csi", NULL}, {"template", NULL}, {0}};

const struct json_unread unread_in_objects[] = {{"metadata", metadata}, {"spec", object_spec}, {0}};

const struct json_unread unread_in_deployments[] = {{"metadata", metadata}, {0}};
