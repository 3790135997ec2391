#include "policy/model/claimed_loads.h"

#include "device_use.h"
#include "policy/model/memory.h"

static int32_t count_users(const struct node_info *node, const struct pod_claim *claim)
{
    int32_t users = 0;

    if (!claim->is_named) {
        return 1;
    }
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        users += find_claim(info->request->claims, claim->key) != NULL;
    }
    return users;
}

struct claimed_load *claimed_loads_of(const struct node_info *node)
{
    struct claimed_load *loads = NEW(struct claimed_load, node->object->devices->total);
    struct device_use use = device_use_begin(node->object->devices);

    take_for_pods(&use, node);
    for (size_t i = 0; i < use.pick_count; i++) {
        const struct pick *pick = &use.picks[i];
        struct claimed_load *load = &loads[pick->index];

        load->units = (int32_t)min64((int64_t)load->units + pick_units(&use, pick), MAX_UNITS);
        load->pods += count_users(node, pick->claim);
        load->is_predicted |= !pick->result;
    }
    device_use_end(&use);
    return loads;
}
