"""How far a measured rate can be trusted."""

from math import sqrt
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson(successes: int, n: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion. With no observations it is all of 0 to 1."""
    if not 0 <= successes <= n:
        raise ValueError(f"successes must be from 0 to n, not {successes} of {n}.")
    if n == 0:
        return 0.0, 1.0
    centre = (successes + _Z**2 / 2) / (n + _Z**2)
    margin = _Z * sqrt(successes * (n - successes) / n + _Z**2 / 4) / (n + _Z**2)
    return (0.0 if successes == 0 else centre - margin), (1.0 if successes == n else centre + margin)
