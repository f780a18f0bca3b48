"""How often an experiment's 95% intervals cover the truth, and how often equal arms are called different.

Run from the project's folder: python -m benchmarks.interval_coverage
"""

import random

from reflexion_agent.experiments.analysis.summary import summarise
from tests.experiments.simulation import SETTINGS, World

SIMULATIONS = 1_000
SIZES = [(5, 1), (20, 1), (100, 1), (10, 5), (40, 3)]
WORLDS = {
    "equal, alike tasks": World(((0.3, 0.3),)),
    "equal, mixed tasks": World(((0.02, 0.02), (0.3, 0.3), (0.95, 0.95))),
    "better, dearer": World(((0.3, 0.5),), reflection_tokens=80),
    "helps some, harms some": World(((0.02, 0.9), (0.5, 0.05), (0.9, 0.9)), reflection_tokens=40),
    "nearly always passes": World(((0.7, 0.8),), reflection_tokens=40),
    "rare hopeless tasks": World((*[(0.4, 0.6)] * 9, (0, 0)), reflection_tokens=40),
}


def simulate(world, tasks, repeats):
    seeded, covered, called_different = random.Random(0), [0, 0, 0], 0
    for _ in range(SIMULATIONS):
        summary = summarise(world.draw(seeded, tasks, repeats), settings=SETTINGS)
        (lead,) = summary.comparisons
        estimates = summary.arms[1].pass_rate, lead.at_equal_trials, lead.at_equal_tokens
        for index, (estimate, truth) in enumerate(zip(estimates, world.truths(), strict=True)):
            covered[index] += estimate.low <= truth <= estimate.high
        called_different += " by " in summary.conclusion
    return [count / SIMULATIONS for count in (*covered, called_different)]


if __name__ == "__main__":
    print(f"{'world':<24}{'tasks':>6}{'repeats':>8}{'rate':>8}{'trials':>8}{'tokens':>8}{'different':>10}")
    for name, world in WORLDS.items():
        for tasks, repeats in SIZES:
            shares = "".join(f"{share:>8.1%}" for share in simulate(world, tasks, repeats))
            print(f"{name:<24}{tasks:>6}{repeats:>8}{shares}", flush=True)
