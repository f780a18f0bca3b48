import pytest

from reflexion_agent import Budget
from reflexion_agent.experiments.coordination.resources import Resources


@pytest.mark.parametrize(
    ("cluster", "slots", "expected"),
    [(None, None, 6), (None, 1, 1), (None, 4, 4), (None, 8, 6), ("local", 4, 1), ("tcp://127.0.0.1:1", 1, 6)],
)
def test_only_runs_that_share_an_engine_overlap_on_one_machine(cluster, slots, expected):
    assert Resources(6, Budget(), None, cluster, progress=False).concurrency_for(slots) == expected
