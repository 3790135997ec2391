/* Does another system share the GPUs, or hand them to virtual machines? */
#include "check.h"
#include "policy/gpu/foreign.h"
#include "policy/gpu/mig.h"

static void report_node(struct check *check, const struct node_info *node)
{
    const char *name = node->object->name;

    switch (foreign_system_of(node)) {
    case FOREIGN_HAMI:
        add_warning(
            check, "hami", name,
            "HAMi shares these nodes' cards, so slicewise cannot see how much of each is in "
            "use, and proposes no change there",
            "leave their pods to HAMi's scheduler, and state their needs with its resources, "
            "such as nvidia.com/gpumem, and not with slicewise's annotations");
        break;
    case FOREIGN_KAI:
        add_warning(
            check, "kai", name,
            "KAI Scheduler holds cards of these nodes to share among its pods, so slicewise "
            "counts those as used, and proposes no change there",
            "nothing, if KAI Scheduler places all their GPU pods; otherwise taint the nodes "
            "so that one scheduler owns them");
        break;
    case FOREIGN_MACHINES:
        add_warning(
            check, "virtual_machines", name,
            "the cards of these nodes go to virtual machines, so no pod can ask for them as "
            "GPUs",
            "nothing, if that is meant; otherwise kubectl label node NODE --overwrite " NVIDIA_GPU
            ".workload.config=container");
        break;
    default:
        break;
    }
}

void check_other_systems(struct check *check, const struct facts *facts)
{
    if (lacks(check, facts, TOPIC_NODES)) {
        return;
    }
    FOR_EACH_NODE(node, facts->cluster) {
        report_node(check, node);
    }
    if (!lacks(check, facts, TOPIC_PODS)) {
        pass(check, "no sign of HAMi, KAI Scheduler or virtual machines");
    }
}
