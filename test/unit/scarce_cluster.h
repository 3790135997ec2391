/* The cluster that the tests of allocation failure run on. Its objects are JSON with ' for ". */
#ifndef SLICEWISE_TEST_SCARCE_CLUSTER_H
#define SLICEWISE_TEST_SCARCE_CLUSTER_H

#include "cluster/cache.h"

#define NODE_JSON(name, labels, gpus)                                                              \
    "{'kind':'Node','metadata':{'name':'" name "','resourceVersion':'7','labels':{"                \
    "'nvidia.com/gpu.count':'1','nvidia.com/gpu.memory':'16384'," labels "}},"                     \
    "'spec':{'taints':[{'key':'gpu','effect':'NoSchedule'}]},"                                     \
    "'status':{'capacity':{'cpu':'64','memory':'512Gi','pods':'110'," gpus "}}}"

#define SHARED_NODE(name, strategy, replicas)                                                      \
    NODE_JSON(name,                                                                                \
              "'nvidia.com/gpu.sharing-strategy':'" strategy                                       \
              "','nvidia.com/gpu.replicas':'" #replicas "'",                                       \
              "'nvidia.com/gpu':'" #replicas "'")
#define SLICED_NODE(name) SHARED_NODE(name, "time-slicing", 4)
#define WHOLE_NODE(name) SHARED_NODE(name, "none", 1)
#define MIG_NODE                                                                                   \
    NODE_JSON("mig", "'nvidia.com/mig.strategy':'mixed'", "'nvidia.com/mig-1g.10gb':'7'")

#define POD_JSON(name, annotations, spec, limits)                                                  \
    "{'kind':'Pod','metadata':{'name':'" name "','namespace':'lab','uid':'" name "',"              \
    "'resourceVersion':'7','labels':{'app':'" name "'},'annotations':{" annotations "},"           \
    "'ownerReferences':[{'kind':'Job','name':'job','controller':true}]},"                          \
    "'spec':{" spec "'tolerations':[{'key':'gpu','operator':'Exists'}],"                           \
    "'containers':[{'name':'c','resources':{'limits':{" limits "}}}]}}"

#define ON(node) "'nodeName':'" node "',"
#define ONE_GPU "'cpu':'2','nvidia.com/gpu':'1'"

#define PLUGIN_CONFIG_MAP(replicas)                                                                \
    "{'kind':'ConfigMap','metadata':{'name':'plugin','resourceVersion':'7'},'data':{'shared':"     \
    "'sharing: {timeSlicing: {resources: [{name: gpu, replicas: " #replicas "}]}}'}}"

#define SCARCE_CONFIG                                                                              \
    "apiVersion: slicewise/v1\n"                                                                   \
    "devicePlugin: {configMap: plugin}\n"                                                          \
    "admission: {route: true, pinMode: true}\n"                                                    \
    "timeouts: {settle: 0s, confirm: 0s}\n"

/* With " in place of '. It lasts until the next call. */
const char *requoted(const char *text);

/* A synced cache. The nodes are whole, sliced, crowded and mig. Pod picky keeps crowded to itself,
 * web runs there without a GPU, and waiting has no node. */
struct cache *scarce_cluster(void);

/* Checks the books, and describes all that a decision rests on. The caller frees the text. */
char *audit(struct cache *cache);

#endif
