import pytest

from reflexion_agent.support.intervals import wilson


@pytest.mark.parametrize(("successes", "n"), [(0, 1), (0, 32), (3, 10), (81, 263), (32, 32)])
def test_it_agrees_with_scipy(successes, n):
    stats = pytest.importorskip("scipy.stats")
    assert wilson(successes, n) == pytest.approx(stats.binomtest(successes, n).proportion_ci(method="wilson"))


def test_the_ends_are_exact():
    assert (wilson(0, 7)[0], wilson(7, 7)[1], wilson(0, 0)) == (0, 1, (0, 1))


@pytest.mark.parametrize("successes", [-1, 4])
def test_impossible_counts_are_refused(successes):
    with pytest.raises(ValueError, match="from 0 to n"):
        wilson(successes, 3)
