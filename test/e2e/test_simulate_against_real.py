"""`simulate` refuses what a real kube-scheduler refuses, on each workload.

Both break ties at random, so the real figure must lie among the simulated ones. No more is allowed:
of 60 real runs (seeds 1 to 20 under each policy), 59 equalled the simulator's only outcome, and the
other equalled one of its two.
"""

import json

import pytest

from bench.placement.real import POLICIES, RealScheduler
from bench.placement.scenarios import SCENARIOS
from bench.placement.simulator import Simulator
from bench.placement.trace import generate

SCENARIO = SCENARIOS["small-fill"]
SEEDS = [3, 9]  # On these, what is refused depends on the policy.
TIE_BREAKS = 20
ROUNDING = 1e-4


@pytest.fixture
def config(tmp_path):
    """No kubelet is there, so slicewise need not wait for its verdict on the first pods."""
    path = tmp_path / "config.yaml"
    path.write_text(json.dumps({"apiVersion": "slicewise/v1", "timeouts": {"settle": "50ms"}}))
    return path


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_simulator_predicts_the_real_scheduler(control_plane, config, tmp_path, seed, policy):
    trace = generate()
    simulator = Simulator(trace, tmp_path, config)
    scheduler = RealScheduler(config, burst=1, plane=control_plane)

    (simulated,) = simulator.report(SCENARIO, seed, [policy], f"--seeds={TIE_BREAKS}")["policies"]
    real = scheduler.run(SCENARIO.workload(trace, seed), policy, SCENARIO.warm_up)

    least, most = simulated["refused"]["min"], simulated["refused"]["max"]
    assert least - ROUNDING <= real["refused"] <= most + ROUNDING
    assert most - least < 5, "ties decide too much of this workload for it to prove anything"
