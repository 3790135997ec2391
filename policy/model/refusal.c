#include "policy/model/refusal.h"

/* kube-scheduler joins these with commas, and some of its paths read "%" as a format. */
#define REASON(code, text)                                                                         \
    {                                                                                              \
        code, REFUSAL_PREFIX text                                                                  \
    }

static const struct {
    const char *code;
    const char *text;
} reasons[REFUSAL_COUNT] = {
    [REFUSAL_NONE] = {"none", ""},
    [REFUSAL_MISSPELT_ANNOTATION] =
        REASON("misspelt_annotation", "the name of a slicewise/ annotation is misspelt"),
    [REFUSAL_BAD_ACCEPT] = REASON(
        "bad_accept", "annotation slicewise/accept must list whole or mig or time-sliced or mps"),
    [REFUSAL_BAD_GPU_MEMORY] =
        REASON("bad_gpu_memory", "annotation slicewise/gpu-memory must be a size such as 12Gi"),
    [REFUSAL_BAD_MAX_SHARERS] = REASON(
        "bad_max_sharers", "annotation slicewise/max-sharers must be a whole number from 1 up"),
    [REFUSAL_BAD_SHARING_POLICY] =
        REASON("bad_sharing_policy", "annotation slicewise/sharing-policy must be pack or spread"),
    [REFUSAL_ACCEPT_OUT_OF_BOUNDS] =
        REASON("accept_out_of_bounds", "cluster rules allow this pod no GPU mode that it accepts"),
    [REFUSAL_GPU_MEMORY_OUT_OF_BOUNDS] = REASON(
        "gpu_memory_out_of_bounds", "slicewise/gpu-memory is above what cluster rules allow"),
    [REFUSAL_MAX_SHARERS_OUT_OF_BOUNDS] = REASON(
        "max_sharers_out_of_bounds", "slicewise/max-sharers is below what cluster rules allow"),
    [REFUSAL_TOO_MANY_RESOURCES] =
        REASON("too_many_resources", "pod asks for more than four kinds of GPU"),
    [REFUSAL_MIG_RECONFIGURING] = REASON("mig_reconfiguring", "MIG is being reconfigured"),
    [REFUSAL_DRIVER_UPGRADING] = REASON("driver_upgrading", "GPU driver is being upgraded"),
    [REFUSAL_DRIVER_UPGRADE_FAILED] = REASON("driver_upgrade_failed", "GPU driver upgrade failed"),
    [REFUSAL_PLUGIN_PAUSED] = REASON("plugin_paused", "GPU device plugin is paused"),
    [REFUSAL_MIG_INVALID] = REASON("mig_invalid", "MIG layout is invalid for the single strategy"),
    [REFUSAL_PHANTOM_DEVICES] = REASON(
        "phantom_devices", "advertised GPUs are phantoms that the MIG or sharing setup rules out"),
    [REFUSAL_MODE_WHOLE] = REASON("mode_whole", "pod does not accept whole GPUs"),
    [REFUSAL_MODE_MIG] = REASON("mode_mig", "pod does not accept MIG instances"),
    [REFUSAL_MODE_TIME_SLICED] = REASON("mode_time_sliced", "pod does not accept time-sliced GPUs"),
    [REFUSAL_MODE_MPS] = REASON("mode_mps", "pod does not accept GPUs shared by MPS"),
    [REFUSAL_MODE_UNKNOWN] = REASON("mode_unknown", "GPU mode is not known yet"),
    [REFUSAL_MEMORY_UNKNOWN] = REASON("memory_unknown", "GPU memory size is not known"),
    [REFUSAL_DEVICE_TOO_SMALL] =
        REASON("device_too_small", "GPU has less memory than slicewise/gpu-memory"),
    [REFUSAL_SEVERAL_REPLICAS_FAIL] =
        REASON("several_replicas_fail", "node fails containers that ask for several shared GPUs"),
    [REFUSAL_SEVERAL_REPLICAS] =
        REASON("several_replicas", "several replicas of a shared GPU may all be one card"),
    [REFUSAL_SEVERAL_INSTANCES] =
        REASON("several_instances", "several MIG instances are not several GPUs"),
    [REFUSAL_MEMORY_TAKEN] = REASON("memory_taken", "too little memory is left on the shared GPU"),
    [REFUSAL_TOO_MANY_SHARERS] =
        REASON("too_many_sharers", "GPU would have more pods than slicewise/max-sharers"),
    [REFUSAL_NEIGHBOUR_LIMIT] =
        REASON("neighbour_limit", "a pod on the shared GPU allows no more sharers"),
    [REFUSAL_SHARING_CHANGED] =
        REASON("sharing_changed", "pods from before a change of GPU sharing still hold cards"),
    [REFUSAL_NOT_CHOSEN] = REASON("not_chosen", "another node was chosen for the pod"),
    [REFUSAL_TURNED_DOWN] =
        REASON("turned_down", "another extender or plugin turned the node down"),
    [REFUSAL_HELD] = REASON("held", "node is held for a short time while pods are moved off it"),
};

const char *refusal_text(enum refusal refusal)
{
    return reasons[refusal].text;
}

const char *refusal_words(enum refusal refusal)
{
    return refusal == REFUSAL_NONE ? "" : reasons[refusal].text + sizeof REFUSAL_PREFIX - 1;
}

const char *refusal_code(enum refusal refusal)
{
    return reasons[refusal].code;
}

bool refusal_is_load(enum refusal refusal)
{
    return refusal >= REFUSAL_MEMORY_TAKEN;
}

bool refusal_is_limit(enum refusal refusal)
{
    return refusal_is_load(refusal) && refusal < REFUSAL_NOT_CHOSEN;
}
