#include "policy/gpu/foreign.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "policy/gpu/cards.h"
#include "policy/gpu/mig.h"

static const struct {
    const char *code;
    const char *name;
} systems[FOREIGN_COUNT] = {
    [FOREIGN_HAMI] = {"hami", "HAMi"},
    [FOREIGN_KAI] = {"kai", "KAI Scheduler"},
    [FOREIGN_MACHINES] = {"virtual_machines", "virtual machines"},
};

const char *foreign_system_name(enum foreign_system system)
{
    return systems[system].name;
}

const char *foreign_system_code(enum foreign_system system)
{
    return systems[system].code;
}

bool is_kai_reservation(const struct pod_request *request)
{
    return request->gpu_count > 0 && labels_get(&request->traits->labels, "runai-gpu-group");
}

/* A resource is named after its card, or after its vGPU type, as in nvidia.com/NVIDIA_A10-12Q. */
static double card_fraction_of(const char *resource)
{
    char product[MODEL_NAME_BYTES];
    struct vgpu_type type;

    snprintf(product, sizeof product, "%s", resource + strlen(NVIDIA_PREFIX));
    for (char *at = strchr(product, '_'); at; at = strchr(at, '_')) {
        *at = '-';
    }
    const struct gpu_card *card =
        vgpu_type_parse(product, &type) ? gpu_card_at_least(product, type.gigabytes) : NULL;

    return card ? (double)type.gigabytes / card->gigabytes : 1;
}

/* Their plugins name a device in capitals, or all cards "pgpu". NVIDIA's network devices have the
 * same prefix, and names in lower case. */
static bool is_card_for_machines(const char *resource)
{
    const char *name =
        text_starts_with(resource, NVIDIA_PREFIX) ? resource + strlen(NVIDIA_PREFIX) : "";

    return (isupper((unsigned char)*name) || same_text(name, "pgpu")) &&
           !strcasestr(name, "nvswitch") && !strcasestr(name, "audio");
}

int32_t cards_for_machines(const struct node *object)
{
    const double tolerance = 0.01;
    double cards = 0;

    if (!text_starts_with(labels_get(&object->labels, NVIDIA_GPU ".workload.config"), "vm-")) {
        return 0;
    }
    for (size_t i = 0; i < object->resource_count; i++) {
        const struct resource_supply *supply = &object->resources[i];

        if (is_card_for_machines(supply->resource)) {
            cards +=
                (double)min64(supply->capacity, MAX_UNITS) * card_fraction_of(supply->resource);
        }
    }
    return (int32_t)fmin(ceil(cards - tolerance), MAX_UNITS);
}

enum foreign_system foreign_system_of(const struct node_info *node)
{
    for (size_t i = 0; i < node->pool_count; i++) {
        if (node->pools[i].is_foreign) {
            return FOREIGN_HAMI;
        }
    }
    FOR_EACH_POD(info, node_gpu_pods(node)) {
        if (is_kai_reservation(info->request)) {
            return FOREIGN_KAI;
        }
    }
    return node->pool_count == 0 && cards_for_machines(node->object) > 0 ? FOREIGN_MACHINES
                                                                         : FOREIGN_NONE;
}

static bool is_hami_share(const char *resource)
{
    return text_starts_with(resource, "nvidia.com/gpumem") ||
           same_text(resource, "nvidia.com/gpucores");
}

bool is_counted_by_hami(const struct node *object, const char *resource)
{
    return object->hami_cards > 0 && node_units_of(object, resource) == 0 &&
           (is_hami_share(resource) || same_text(resource, "nvidia.com/priority"));
}

enum foreign_system foreign_system_asked_by(const struct pod *pod)
{
    for (size_t i = 0; i < pod->request_count; i++) {
        if (is_hami_share(pod->requests[i].resource)) {
            return FOREIGN_HAMI;
        }
    }
    return pod->foreign_share ? FOREIGN_KAI : FOREIGN_NONE;
}
