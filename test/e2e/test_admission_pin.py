"""Pinning the mode: the webhook turns accept into node affinity, which kube-scheduler applies."""

from collections import Counter

from harness import mig_single_node, mps_node, pod, time_sliced_node, whole_node
from harness.admission import REQUIRED, annotated, terms_of


def test_a_pinned_mode_holds_without_the_extender(cluster, webhooks, start_scheduler):
    for zone in "a", "b", "c":
        options = {"labels": {"zone": zone}}
        cluster.create(
            whole_node(f"whole-{zone}", 1, **options),
            mig_single_node(f"mig-{zone}", 1, **options),
            time_sliced_node(f"sliced-{zone}", 1, 2, **options),
            mps_node(f"mps-{zone}", 1, 2, **options),
        )
    webhooks.start({"admission": {"pinMode": True}})
    start_scheduler()
    terms = [
        {},
        {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]},
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["mps-b"]}]},
        {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["mig-b"]}]},
    ]
    own = {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}
    pods = [pod(f"pod-{index}", 1, accept="whole,mps", spec=own) for index in range(6)]

    assert Counter(cluster.place_all(pods[:5])) == {"whole-a": 1, "mps-a": 2, "mps-b": 2}
    assert "node affinity" in cluster.refuse(pods[5])
    assert cluster.place(pod("slice", 1, accept="mig", prefer={"zone": "c"})) == "mig-c"

    pinned = cluster.get(pods[5])
    again = webhooks.dry_run(pod("copy", 1, accept="whole,mps", spec=pinned["spec"]))
    assert terms_of(again) == terms_of(pinned)
    opted_out = annotated(pod("out", 1, accept="whole"), "pin-mode", "false")
    assert "affinity" not in webhooks.dry_run(opted_out)["spec"]


def test_the_labels_of_gke_pin_each_mode(cluster, webhooks, start_scheduler):
    modes = {
        "whole": {},
        "mig": {"gpu-partition-size": "1g.5gb"},
        "time-sliced": {"gpu-sharing-strategy": "time-sharing", "max-shared-clients-per-gpu": "7"},
    }
    for mode, labels in modes.items():
        node = whole_node(mode, 7)
        labels = {"accelerator": "nvidia-tesla-a100", **labels}
        node["metadata"]["labels"] = {f"cloud.google.com/gke-{key}": labels[key] for key in labels}
        cluster.create(node)
    webhooks.start({"admission": {"pinMode": True}})
    start_scheduler()

    wanted = [mode for mode in modes for _ in range(3)]
    pods = [pod(f"pod-{index}", 1, accept=mode) for index, mode in enumerate(wanted)]
    assert cluster.place_all(pods) == wanted


def test_a_mode_that_labels_do_not_show_is_not_pinned(cluster, webhooks):
    unlabelled = time_sliced_node("old", 1, 4)
    del unlabelled["metadata"]["labels"]["nvidia.com/gpu.sharing-strategy"]
    cluster.create(whole_node("whole", 1), unlabelled)
    webhooks.start({"admission": {"pinMode": True}})

    created, warnings = webhooks.warnings(pod("train", 1, accept="whole"))
    assert "affinity" not in created["spec"]
    assert "labels do not show" in warnings


def test_an_affinity_too_long_to_read_is_left_with_a_warning(cluster, webhooks):
    cluster.create(whole_node("whole", 1))
    webhooks.start({"admission": {"pinMode": True}})
    zones = {"key": "zone", "operator": "In", "values": [f"zone-{n}" for n in range(2000)]}
    terms = [{"matchExpressions": [zones]}]
    own = {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}

    created, warnings = webhooks.warnings(pod("train", 1, accept="whole", spec=own))
    assert terms_of(created) == terms
    assert "too long" in warnings
