/* Has Kueue admitted work to where slicewise will not let it run? */
#include "check.h"
#include "policy/plan/kueue_pin.h"

void check_kueue(struct check *check, const struct facts *facts)
{
    if (lacks(check, facts, TOPIC_NODES) || lacks(check, facts, TOPIC_PODS)) {
        return;
    }
    FOR_EACH_POD(info, facts->pods) {
        const struct kueue_pin pin = info->state == BINDING_WAITING
                                         ? find_kueue_pin(facts->cluster, info, facts->arena)
                                         : (struct kueue_pin){0};

        if (pin.kind != PIN_NONE) {
            add_error(check, kueue_pin_code(pin.kind),
                      say(check, "%s/%s", info->pod->namespace_name, info->name), pin.cause,
                      pin.fix);
        }
    }
    if (facts->cluster->objects[KIND_RESOURCE_FLAVOR]->count > 0) {
        pass(check, "Kueue has pinned no pod to a node or flavor that slicewise refuses");
    } else {
        skip(check, "no ResourceFlavor of Kueue was seen",
             "if Kueue runs here, get the right to list its objects, or add them to the snapshot");
    }
}
