#include <stdio.h>

#include "fixtures.h"
#include "suite.h"

#define H100 "gpu.product=NVIDIA-H100-80GB-HBM3"
#define MIXED "mig.strategy=mixed gpu.replicas=0 "
#define GKE "cloud.google.com/gke-"
#define KARPENTER "karpenter.k8s.aws/instance-gpu-"
#define EKS_AUTO "eks.amazonaws.com/instance-gpu-"
#define AKS "karpenter.azure.com/sku-gpu-"
#define INSTANCE "node.kubernetes.io/instance-type="
#define GKE_T4_SHARED                                                                              \
    GKE "accelerator=nvidia-tesla-t4 " GKE "gpu-sharing-strategy=time-sharing " GKE                \
        "max-shared-clients-per-gpu=3 "
#define VGPU(product, mebibytes)                                                                   \
    "vgpu.present=true gpu.count=1 gpu.product=" product " gpu.memory=" #mebibytes " "

static const char plugin_config_map[] =
    "{data: {"
    " plain: '{version: v1}',"
    " five: '{sharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 5}]}}}',"
    " strict: '{flags: {plugin: {sharedDevicesAllocationPolicy: packed}}, sharing: {timeSlicing:"
    "   {failRequestsGreaterThanOne: true, resources: [{name: gpu, replicas: 4}]}}}',"
    " mps: '{sharing: {timeSlicing: {resources: [{name: gpu, replicas: 2}]},"
    "   mps: {renameByDefault: true, resources: [{name: gpu, replicas: 10}]}}}',"
    " broken: '{sharing: {timeSlicing: {resources: [{name: gpu}]}}}'}}";

/* As "2 cards: whole 2x1 81559Mi 1/1", which is the mode, devices by replicas, device memory, and
 * the share of a card in one unit. */
static const char *describe(const char *config, const char *description)
{
    static char text[512];
    struct buffer summary = {0};
    const struct plugin_configs *plugins =
        plugin_configs_decode(given_json("%s", plugin_config_map));
    struct node_info *node =
        node_read(given_node("n", description), &given_config(config)->settings, plugins);

    buffer_printf(&summary, "%d cards:", node->cards);
    for (const struct pool *pool = node->pools; pool < node->pools + node->pool_count; pool++) {
        buffer_printf(&summary, " %s %dx%d %ldMi 1/%.3g%s%s%s%s", mode_name(pool->mode),
                      pool->devices, pool->replicas, (long)(pool->device_memory >> 20),
                      1 / pool->unit_share, pool->phantom ? " phantom" : "",
                      pool->inconsistent ? " inconsistent" : "",
                      pool->fails_several_replicas ? " single" : "",
                      pool->allocation == ALLOCATION_DISTRIBUTED ? "" : " undistributed");
    }
    snprintf(text, sizeof text, "%s", buffer_text(&summary));
    buffer_free(&summary);
    node_free(node);
    counted_release(plugins);
    return text;
}

static const struct {
    const char *node;
    const char *reading;
} cases[] = {
    /* Labelled by GPU Feature Discovery. */
    {"mig.strategy=single " WHOLE(8), "8 cards: whole 8x1 81559Mi 1/1"},
    {"gpu.product=Tesla-T4-SHARED gpu.count=4 gpu.replicas=4 => gpu:16",
     "4 cards: time-sliced 4x4 0Mi 1/4"},
    {"gpu.product=Tesla-T4 gpu.count=4 gpu.replicas=4 => gpu:0 gpu.shared:16",
     "4 cards: time-sliced 4x4 0Mi 1/4"},
    {MPS_4, "1 cards: mps 1x4 16384Mi 1/4 single"},
    {H100 "-MIG-1g.10gb " MIG_7, "1 cards: mig 7x1 9984Mi 1/7"},
    {H100 "-MIG-1g.10gb-SHARED gpu.count=7 gpu.replicas=2 => gpu:14",
     "1 cards: time-sliced 7x2 9059Mi 1/14"},
    {H100 "-MIG-3g.40gb gpu.count=16 gpu.memory=40320 => gpu:16",
     "8 cards: mig 16x1 40320Mi 1/2.33"},
    {H100 "-MIG-1g.20gb gpu.count=8 gpu.memory=20096 => gpu:8", "2 cards: mig 8x1 20096Mi 1/7"},
    {H100 "-MIG-1c.3g.40gb gpu.count=6 gpu.slices.gi=3 gpu.slices.ci=1 gpu.memory=40320 => gpu:6",
     "1 cards: mig 6x1 40320Mi 1/7"},
    {"gpu.product=NVIDIA-A30-MIG-2g.12gb gpu.count=2 gpu.memory=12032 => gpu:2",
     "1 cards: mig 2x1 12032Mi 1/2"},
    {"gpu.count=4 gpu.slices.gi=1 gpu.memory=24192 => gpu:4", "1 cards: mig 4x1 24192Mi 1/4"},
    {MIXED H100 " gpu.count=1 mig-1g.10gb.count=2 mig-1g.10gb.memory=9984 mig-3g.40gb.count=1 "
                "mig-3g.40gb.memory=40320 => gpu:0 mig-1g.10gb:2 mig-3g.40gb:1",
     "1 cards: mig 2x1 9984Mi 1/7 mig 1x1 40320Mi 1/2.33"},
    {MIXED H100 " gpu.count=1 mig-1g.10gb.count=2 mig-1g.10gb.replicas=3 => mig-1g.10gb.shared:6",
     "1 cards: time-sliced 2x3 9059Mi 1/21"},
    {"mig.strategy=mixed " H100 " gpu.count=2 gpu.replicas=1 mig-7g.80gb.count=1 => gpu:1 "
     "mig-7g.80gb:1",
     "2 cards: whole 1x1 0Mi 1/1 mig 1x1 72479Mi 1/1"},
    {MIXED "gpu.product=NVIDIA-H100-NVL gpu.count=1 mig-1g.24gb.count=4 => mig-1g.24gb:4",
     "1 cards: mig 4x1 21743Mi 1/7"},
    {MIXED H100 " gpu.count=1 mig-1g.10gb.me.count=1 mig-1g.10gb.me.memory=9984 => mig-1g.10gb:1",
     "1 cards: mig 1x1 9984Mi 1/7"},
    {"gpu.product=NVIDIA-RTX-PRO-5000-Blackwell-MIG-1g.24gb gpu.count=4 => gpu:4",
     "2 cards: mig 4x1 21743Mi 1/2"},
    {"gpu.product=NVIDIA-RTX-PRO-4500-Blackwell-MIG-2g.32gb gpu.count=1 => gpu:1",
     "1 cards: mig 1x1 28991Mi 1/1"},
    {"gpu.count=2 gpu.slices.gi=1 gpu.memory=16032 => gpu:2", "1 cards: mig 2x1 16032Mi 1/2"},

    /* Odd nodes. */
    {MIXED H100 " gpu.count=2 mig-1g.10gb.count=6 => gpu:2 mig-1g.10gb:6",
     "2 cards: whole 2x1 0Mi 1/1 phantom mig 6x1 9059Mi 1/7"},
    {MIXED "gpu.count=8 mig-1g.5gb.count=56 => gpu:8 mig-1g.5gb:56 mig-7g.40gb:8",
     "8 cards: whole 8x1 0Mi 1/1 phantom mig 56x1 4529Mi 1/7 mig 8x1 36239Mi 1/1 phantom"},
    {MIXED "gpu.count=1 mig-1g.5gb.count=7 => mig-1g.5gb:0 mig-7g.40gb:1",
     "1 cards: mig 1x1 36239Mi 1/1"},
    {"gpu.count=1 gpu.replicas=0 => gpu:1", "1 cards: whole 1x1 0Mi 1/1 phantom"},
    {"gpu.product=T4 gpu.count=1 gpu.replicas=4 => gpu:1 gpu.shared:4",
     "1 cards: time-sliced 1x1 0Mi 1/1 phantom time-sliced 1x4 0Mi 1/4"},
    {"gpu.count=1 gpu.replicas=1 => gpu.shared:50",
     "1 cards: time-sliced 1x50 0Mi 1/50 inconsistent"},
    {"gpu.count=1 gpu.replicas=1 gpu.sharing-strategy=none => gpu:3",
     "3 cards: whole 3x1 0Mi 1/1 inconsistent"},
    {"gpu.count=1 gpu.replicas=5 => gpu:5/4", "1 cards: time-sliced 1x5 0Mi 1/5"},
    {"gpu.count=2 => gpu:0", "2 cards:"},
    {"gpu.count=2 gpu.memory=23028 => gpu:3", "3 cards: whole 3x1 0Mi 1/1 inconsistent"},
    {"gpu.count=2 => gpu:2 mig-1g.10gb:7", "2 cards: whole 2x1 0Mi 1/1 mig 7x1 9059Mi 1/7 phantom"},

    /* Cards of several models, of which the labels describe one. */
    {"gpu.count=2 gpu.replicas=4 gpu.memory=23028 => gpu:12",
     "2 cards: time-sliced 2x6 0Mi 1/6 inconsistent"},
    {"gpu.count=2 gpu.replicas=4 gpu.memory=23028 => gpu.shared:12",
     "2 cards: time-sliced 2x6 0Mi 1/6 inconsistent"},
    {"gpu.count=1 gpu.replicas=2 gpu.memory=23028 gpu.sharing-strategy=mps => gpu:4",
     "1 cards: mps 1x4 0Mi 1/4 inconsistent single"},
    {"mig.strategy=mixed " H100
     " gpu.count=2 gpu.replicas=1 gpu.memory=81559 mig-7g.80gb.count=1 => gpu:2 mig-7g.80gb:1",
     "3 cards: whole 2x1 0Mi 1/1 inconsistent mig 1x1 72479Mi 1/1 inconsistent"},

    /* vGPU guests. */
    {VGPU("GRID-A100-4C", 4096) "=> gpu:1", "1 cards: time-sliced 1x1 4096Mi 1/10"},
    {VGPU("GRID-A100-40C", 40960) "=> gpu:1", "1 cards: whole 1x1 40960Mi 1/1"},
    {VGPU("NVIDIA-B300X-269C", 275456) "=> gpu:1", "1 cards: whole 1x1 275456Mi 1/1"},
    {VGPU("NVIDIA-GH200L-144C", 147456) "=> gpu:1", "1 cards: whole 1x1 147456Mi 1/1"},
    {VGPU("NVIDIA-H100XL-94C", 96256) "=> gpu:1", "1 cards: whole 1x1 96256Mi 1/1"},
    {VGPU("NVIDIA-H20X-141C", 144384) "=> gpu:1", "1 cards: whole 1x1 144384Mi 1/1"},
    {VGPU("NVIDIA-L2-24Q", 24576) "=> gpu:1", "1 cards: whole 1x1 24576Mi 1/1"},
    {VGPU("NVIDIA-L2-12Q", 12288) "=> gpu:1", "1 cards: time-sliced 1x1 12288Mi 1/2"},
    {VGPU("NVIDIA-RTX5880-Ada-48Q", 49152) "=> gpu:1", "1 cards: whole 1x1 49152Mi 1/1"},
    {VGPU("GRID-RTX8000P-48Q", 49152) "=> gpu:1", "1 cards: whole 1x1 49152Mi 1/1"},
    {VGPU("GRID-A100D-40C", 40960) "=> gpu:1", "1 cards: time-sliced 1x1 40960Mi 1/2"},
    {VGPU("GRID-V100DX-16Q", 16384) "=> gpu:1", "1 cards: time-sliced 1x1 16384Mi 1/2"},
    {VGPU("NVIDIA-H100L-94C", 96256) "=> gpu:1", "1 cards: whole 1x1 96256Mi 1/1"},
    {"gpu.product=NVIDIA-L40S-12Q gpu.count=2 gpu.memory=12288 => gpu:2",
     "1 cards: time-sliced 2x1 12288Mi 1/4"},
    {VGPU("NVIDIA-A10-24Q-SHARED", 24512) "gpu.replicas=4 => gpu:4",
     "1 cards: time-sliced 1x4 24512Mi 1/4"},
    {VGPU("NVIDIA-A10-4Q-SHARED", 4096) "gpu.replicas=2 => gpu:2",
     "1 cards: time-sliced 1x2 4096Mi 1/12"},
    {VGPU("GRID-A100-3-20C", 20480) "=> gpu:1", "1 cards: mig 1x1 20480Mi 1/2.33"},
    {VGPU("GRID-A100-1-5C-MIG-1g.5gb", 4864) "=> gpu:1", "1 cards: mig 1x1 4864Mi 1/7"},
    {VGPU("NVIDIA-RTX-Pro-6000-Blackwell-DC-1-12Q", 12288) "=> gpu:1",
     "1 cards: time-sliced 1x1 12288Mi 1/8"},
    {VGPU("NVIDIA-Z9-48Q", 49152) "=> gpu:1", "1 cards: time-sliced 1x1 49152Mi 1/1"},
    {VGPU("NVIDIA-A10", 8192) "=> gpu:1", "1 cards: time-sliced 1x1 8192Mi 1/3"},
    {VGPU("NVIDIA-A10", 23028) "=> gpu:1", "1 cards: whole 1x1 23028Mi 1/1"},
    {"vgpu.present=false " WHOLE(1), "1 cards: whole 1x1 81559Mi 1/1"},

    /* Capacity has changed, and the labels have not yet. */
    {"mig.config=all-1g.10gb gpu.count=1 gpu.memory=81559 => gpu:7",
     "1 cards: unknown 7x1 0Mi 1/7 inconsistent"},
    {"gpu.count=1 gpu.replicas=5 => gpu:10", "1 cards: time-sliced 1x10 0Mi 1/10 inconsistent"},
    {"device-plugin.config=five mig.strategy=mixed gpu.count=2 gpu.replicas=1 => gpu:5",
     "2 cards: time-sliced 1x5 0Mi 1/5"},

    /* Without labels. A config's name says nothing. */
    {"=> devices.kubevirt.io/kvm:1k gpucores:100", "0 cards:"},
    {"=> gpu:2", "2 cards: whole 2x1 0Mi 1/1"},
    {"gpu.present=false gpu.deploy.device-plugin=false => gpu:2", "2 cards: whole 2x1 0Mi 1/1"},
    {"gpu.present=true => gpu:2", "2 cards: unknown 2x1 0Mi 1/1"},
    {"device-plugin.config=time-slicing-5 => gpu:5", "5 cards: unknown 5x1 0Mi 1/1"},
    {"device-plugin.config=mig-mixed => gpu:0 mig-1g.24gb:4 mig-4g.96gb:1",
     "2 cards: mig 4x1 21743Mi 1/4 mig 1x1 86975Mi 1/1"},

    /* With the device plugin's ConfigMap. */
    {"device-plugin.config=five => gpu:10", "2 cards: time-sliced 2x5 0Mi 1/5"},
    {"device-plugin.config=five => gpu:2", "2 cards: unknown 2x1 0Mi 1/1"},
    {"device-plugin.config=plain => gpu:2", "2 cards: whole 2x1 0Mi 1/1"},
    {"device-plugin.config=plain mig.config=all-1g.10gb => gpu:7", "7 cards: unknown 7x1 0Mi 1/1"},
    {"device-plugin.config=broken => gpu:2", "2 cards: unknown 2x1 0Mi 1/1"},
    {"device-plugin.config=mps => gpu.shared:20", "2 cards: mps 2x10 0Mi 1/10 single"},
    {"device-plugin.config=strict " SLICED_2X4,
     "2 cards: time-sliced 2x4 15360Mi 1/4 single undistributed"},
    {"device-plugin.config=five gpu.count=1 gpu.replicas=1 => gpu:5",
     "1 cards: time-sliced 1x5 0Mi 1/5"},
    {"device-plugin.config=five " WHOLE(5), "5 cards: whole 5x1 81559Mi 1/1"},

    /* Clouds. */
    {GKE "accelerator=nvidia-l4 => gpu:2", "2 cards: whole 2x1 23034Mi 1/1"},
    {GKE_T4_SHARED "=> gpu:6", "2 cards: time-sliced 2x3 15360Mi 1/3 single undistributed"},
    {GKE "accelerator=nvidia-tesla-t4 " GKE "gpu-sharing-strategy=mps " GKE
         "max-shared-clients-per-gpu=3 => gpu:3",
     "1 cards: mps 1x3 15360Mi 1/3 undistributed"},
    {GKE "accelerator=nvidia-tesla-a100 " GKE "gpu-partition-size=1g.5gb => gpu:14",
     "2 cards: mig 14x1 4529Mi 1/7"},
    {KARPENTER "count=4 " KARPENTER "memory=16384 => gpu:4", "4 cards: whole 4x1 16384Mi 1/1"},
    {KARPENTER "count=2 => gpu.shared:8", "2 cards: time-sliced 2x4 0Mi 1/4"},
    {KARPENTER "count=2 => gpu:8", "2 cards: unknown 8x1 0Mi 1/4"},
    {GKE_T4_SHARED "gke-no-default-nvidia-gpu-device-plugin=false => gpu:3",
     "1 cards: time-sliced 1x3 15360Mi 1/3 single undistributed"},
    {GKE_T4_SHARED "gke-no-default-nvidia-gpu-device-plugin=true gpu.present=true => gpu:3",
     "3 cards: unknown 3x1 15360Mi 1/1"},
    {GKE "accelerator=nvidia-tesla-a100 => gpu:1", "1 cards: whole 1x1 40960Mi 1/1"},
    {GKE "accelerator=nvidia-a100-80gb => gpu:1", "1 cards: whole 1x1 81920Mi 1/1"},
    {GKE "accelerator=nvidia-h100-mega-80gb => gpu:1", "1 cards: whole 1x1 81559Mi 1/1"},
    {GKE "accelerator=nvidia-gb200 => gpu:4", "4 cards: whole 4x1 189471Mi 1/1"},
    {GKE "accelerator=nvidia-gb300 => gpu:4", "4 cards: whole 4x1 284208Mi 1/1"},
    {GKE "accelerator=nvidia-rtx-pro-6000-vws => gpu:1", "1 cards: whole 1x1 97887Mi 1/1"},
    {AKS "name=T4 " AKS "count=4 => gpu:4", "4 cards: whole 4x1 15360Mi 1/1"},
    {AKS "name=A100 " AKS "count=1 => gpu:7", "1 cards: unknown 7x1 0Mi 1/7"},
    {AKS "name=A100 " INSTANCE "Standard_NC24ads_A100_v4 => gpu:1",
     "1 cards: whole 1x1 81920Mi 1/1"},
    {AKS "count=1 device-plugin.config=plain => gpu:4", "1 cards: unknown 4x1 0Mi 1/4"},
    {EKS_AUTO "count=1 gpu.count=1 gpu.replicas=1 => gpu:4",
     "1 cards: unknown 4x1 0Mi 1/4 inconsistent"},

    /* A cloud's memory label is nominal, or a total. The driver's is measured. */
    {KARPENTER "name=t4 " KARPENTER "memory=16384 => gpu:1", "1 cards: whole 1x1 15360Mi 1/1"},
    {EKS_AUTO "name=a10g " EKS_AUTO "count=4 " EKS_AUTO "memory=98304 => gpu:4",
     "4 cards: whole 4x1 23028Mi 1/1"},
    {EKS_AUTO "name=l4 " EKS_AUTO "memory=22888 => gpu:1", "1 cards: whole 1x1 22888Mi 1/1"},
    {KARPENTER "name=a100 " KARPENTER "count=8 " KARPENTER "memory=81920 => gpu:8",
     "8 cards: whole 8x1 81920Mi 1/1"},
    {KARPENTER "name=a100 " KARPENTER "count=8 " KARPENTER "memory=327680 => gpu:8",
     "8 cards: whole 8x1 40960Mi 1/1"},
    {KARPENTER "name=a100 " KARPENTER "count=8 " KARPENTER "memory=655360 => gpu:8",
     "8 cards: whole 8x1 81920Mi 1/1"},
    {KARPENTER "name=a10g gpu.count=1 gpu.memory=24564 => gpu:1", "1 cards: whole 1x1 24564Mi 1/1"},

    /* Fractional instances. */
    {KARPENTER "name=l4 " KARPENTER "count=1 " KARPENTER "memory=5722 => gpu:1",
     "1 cards: time-sliced 1x1 5722Mi 1/4"},
    {KARPENTER "name=l4 " KARPENTER "count=0 => gpu:1", "1 cards: time-sliced 1x1 0Mi 1/1"},
    {KARPENTER "name=h100 " KARPENTER "count=0 " KARPENTER "memory=81920 => gpu:1",
     "1 cards: whole 1x1 81559Mi 1/1"},
    {KARPENTER "count=1 " KARPENTER "fractional=true => gpu:1", "1 cards: time-sliced 1x1 0Mi 1/1"},
    {KARPENTER "count=1 " KARPENTER "fractional=false => gpu:1", "1 cards: whole 1x1 0Mi 1/1"},
    {INSTANCE "g6f.large => gpu:1", "1 cards: time-sliced 1x1 2879Mi 1/8"},
    {INSTANCE "g6f.4xlarge => gpu.shared:3", "1 cards: time-sliced 1x3 11517Mi 1/6"},
    {INSTANCE "g6f.4xlarge => gpu:3", "1 cards: unknown 3x1 0Mi 1/6"},
    {INSTANCE "g4-standard-12 " GKE "accelerator=nvidia-rtx-pro-6000 => gpu:1",
     "1 cards: time-sliced 1x1 24471Mi 1/4"},
    {INSTANCE "g4-standard-48 " GKE "accelerator=nvidia-rtx-pro-6000 => gpu:1",
     "1 cards: whole 1x1 97887Mi 1/1"},
    {INSTANCE "standard_nv6ads_a10_v5 " AKS "count=1 => gpu:1",
     "1 cards: time-sliced 1x1 3838Mi 1/6"},
    {INSTANCE "Standard_NC72lds_xl_RTXPRO6000BSE_v6 => gpu:1",
     "1 cards: time-sliced 1x1 48943Mi 1/2"},
};

TEST_LOOP(nodes_are_read_from_labels_and_capacity, LENGTH(cases))
{
    ck_assert_str_eq(describe("", cases[_i].node), cases[_i].reading);
}

TEST(the_default_key_serves_operator_nodes_without_the_label)
{
    ck_assert_str_eq(describe("devicePlugin: {defaultKey: five}", "gpu.present=true => gpu:5"),
                     "1 cards: time-sliced 1x5 0Mi 1/5");
}

TEST(rules_override_labels_and_the_first_wins)
{
    const char *config =
        "nodeRules:\n"
        "- {match: {labels: {a.io/pool: [x, y]}}, mode: time-sliced, replicas: 4}\n"
        "- {replicas: 2, deviceMemory: 1Gi, allocationPolicy: packed,\n"
        "   failRequestsGreaterThanOne: true, match: {labels: {a.io/pool: y}}}";

    ck_assert_str_eq(describe(config, "a.io/pool=y " WHOLE(8)),
                     "2 cards: time-sliced 2x4 1024Mi 1/4 single undistributed");
    ck_assert_str_eq(describe(config, "a.io/pool=z " WHOLE(8)), "8 cards: whole 8x1 81559Mi 1/1");
}

TEST(a_rule_settles_cards_of_several_models)
{
    ck_assert_str_eq(describe("nodeRules: [{mode: whole, deviceMemory: 15Gi}]",
                              "gpu.count=2 gpu.memory=23028 => gpu:3"),
                     "3 cards: whole 3x1 15360Mi 1/1");
    ck_assert_str_eq(describe("nodeRules: [{replicas: 5}]", "gpu.count=1 gpu.replicas=5 => gpu:10"),
                     "2 cards: time-sliced 2x5 0Mi 1/5");
}

TEST(a_rule_settles_a_vgpu_of_an_unknown_card)
{
    const char *node = VGPU("NVIDIA-Z9-48Q", 49152) "=> gpu:1";

    ck_assert_str_eq(describe("nodeRules: [{mode: whole}]", node),
                     "1 cards: whole 1x1 49152Mi 1/1");
    ck_assert_str_eq(describe("nodeRules: [{cardFraction: 0.5}]", node),
                     "1 cards: time-sliced 1x1 49152Mi 1/2");
}

TEST(under_mps_only_gke_adds_up_the_memory_of_replicas)
{
    struct store *store = given_store("nodeRules: [{failRequestsGreaterThanOne: false}]");
    const char *half = "slicewise/gpu-memory: 7680Mi";

    add_node(store, "gke",
             GKE "accelerator=nvidia-tesla-t4 " GKE "gpu-sharing-strategy=mps " GKE
                 "max-shared-clients-per-gpu=4 => gpu:4");
    add_node(store, "nvidia", MPS_4);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 2, .annotations = half), "gke"), REFUSAL_NONE);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1, .annotations = half), "gke"),
                     REFUSAL_DEVICE_TOO_SMALL);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 2, .annotations = half), "nvidia"),
                     REFUSAL_DEVICE_TOO_SMALL);
}

TEST(a_running_pod_keeps_its_memory_while_the_size_is_in_doubt)
{
    struct store *store = given_store("");

    add_node(store, "n", "gpu.count=1 gpu.replicas=5 gpu.memory=15360 => gpu:10");
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1), "n"), REFUSAL_NONE);
    add_pod(store, POD(.gpus = 1, .annotations = "slicewise/gpu-memory: 15Gi", .node = "n"));
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1), "n"), REFUSAL_MEMORY_TAKEN);
}

TEST(a_plugin_with_its_policy_from_a_reference_may_pack)
{
    struct store *store = given_store("");
    const struct pod *alone = POD(.gpus = 1, .annotations = "slicewise/max-sharers: '1'");
    struct error error;
    const struct pod *plugin = pod_decode(
        given_json("{metadata: {name: p, namespace: n, uid: p, ownerReferences: [{kind: DaemonSet,"
                   " name: d, uid: d, controller: true}]}, spec: {nodeName: n, containers: [{env:"
                   " [{name: " ALLOCATION_POLICY_VARIABLE
                   ", valueFrom: {configMapKeyRef: {}}}]}]}}"),
        DETAIL_PLACEMENT, &error);

    add_node(store, "n", SLICED_2X4);
    add_pod(store, POD(.gpus = 1, .node = "n"));
    ck_assert_int_eq(refusal_on(store, alone, "n"), REFUSAL_NONE);
    add_pod(store, plugin);
    pod_release(plugin);
    ck_assert_int_eq(refusal_on(store, alone, "n"), REFUSAL_TOO_MANY_SHARERS);
}

TEST(replicas_in_a_rule_imply_sharing)
{
    ck_assert_str_eq(describe("nodeRules: [{replicas: 5}]", "=> gpu:5"),
                     "1 cards: time-sliced 1x5 0Mi 1/5");
}

TEST(rules_describe_other_vendors)
{
    const char *config = "nodeRules: [{resource: amd.com/gpu, mode: mig, cardFraction: 0.125,"
                         " match: {labels: {amd.com/partition: cpx}}}]";

    ck_assert_str_eq(describe("", "=> amd.com/gpu:8"), "0 cards:");
    ck_assert_str_eq(describe(config, "=> amd.com/gpu:8"), "8 cards: whole 8x1 0Mi 1/1");
    ck_assert_str_eq(describe(config, WHOLE(1) " amd.com/gpu:1"),
                     "2 cards: whole 1x1 0Mi 1/1 whole 1x1 81559Mi 1/1");
    ck_assert_str_eq(describe(config, "amd.com/partition=cpx => amd.com/gpu:64"),
                     "8 cards: mig 64x1 0Mi 1/8");
}

static const struct {
    const char *node;
    enum refusal hold;
} holds[] = {
    {"mig.config.state=pending " WHOLE(1), REFUSAL_MIG_RECONFIGURING},
    {"mig.config.state=rebooting " WHOLE(1), REFUSAL_MIG_RECONFIGURING},
    {"mig.config.state=failed " WHOLE(1), REFUSAL_NONE},
    {"gpu.deploy.device-plugin=paused-for-mig-change " WHOLE(1), REFUSAL_MIG_RECONFIGURING},
    {"gpu.deploy.device-plugin=true_paused-for-driver-upgrade " WHOLE(1), REFUSAL_DRIVER_UPGRADING},
    {"gpu.deploy.device-plugin=paused-for-vgpu-change " WHOLE(1), REFUSAL_PLUGIN_PAUSED},
    {"gpu-driver-upgrade-state=drain-required " WHOLE(1), REFUSAL_DRIVER_UPGRADING},
    {"gpu-driver-upgrade-state=upgrade-required " WHOLE(1), REFUSAL_NONE},
    {"gpu-driver-upgrade-state=upgrade-done " WHOLE(1), REFUSAL_NONE},
    {"gpu-driver-upgrade-state=upgrade-failed " WHOLE(1), REFUSAL_DRIVER_UPGRADE_FAILED},
    {H100 "-MIG-INVALID gpu.count=0 gpu.replicas=0 => gpu:1", REFUSAL_MIG_INVALID},
};

TEST_LOOP(transitions_hold_back_gpu_pods_only, LENGTH(holds))
{
    struct store *store = given_store("");

    add_node(store, "n", holds[_i].node);
    ck_assert_int_eq(refusal_on(store, POD(.gpus = 1), "n"), holds[_i].hold);
    ck_assert_int_eq(refusal_on(store, POD(.cpus = 1), "n"), REFUSAL_NONE);
}
