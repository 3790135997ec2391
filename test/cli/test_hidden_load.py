"""The hidden-load benchmark, on one seed."""

from bench.placement import hidden_load
from bench.placement.hidden_load import COUNTING, MEASURING
from bench.placement.trace import generate


def test_measuring_fails_far_fewer_pods_than_counting_and_refuses_no_more():
    shares = [request.gpu_milli for request in generate().default if request.uses_part]
    counting = hidden_load.run(shares, (1, 65), COUNTING, seed=1)
    measuring = hidden_load.run(shares, (1, 65), MEASURING, seed=1)
    assert counting.failed > 4
    assert measuring.failed < counting.failed / 2
    assert measuring.refused <= counting.refused
