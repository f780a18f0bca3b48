"""Fits the embedded judge's two thresholds to the calibration answers. The held-out answers play no part.

Run: python benchmarks/calibrate_judge.py
"""

import math
from pathlib import Path

from reflexion_agent import LocalModel
from reflexion_agent.evaluators.judge.accuracy import read_labelled
from reflexion_agent.evaluators.judge.embedded import log_odds

ANSWERS = Path(__file__).with_name("data") / "judge-calibration.jsonl"
FALSE_REJECTS = 0.1


def thresholds(good: list[float], bad: list[float]) -> tuple[float, float]:
    """To one decimal: where no bad answer passes, and below which at most a tenth of the good ones fail."""
    pass_from = (math.floor(max(bad) * 10) + 1) / 10
    fail_below = math.floor(sorted(good)[int(len(good) * FALSE_REJECTS)] * 10) / 10
    return pass_from, min(fail_below, pass_from)


def main() -> None:
    model = LocalModel()
    odds: dict[bool, list[float]] = {True: [], False: []}
    for case in read_labelled(ANSWERS):
        (item,) = case.criteria
        odds[case.label].append(log_odds(model, case.task, case.answer, item))
        print(f"{odds[case.label][-1]:+.2f}  {'good' if case.label else 'bad ':4}  {item}")
    pass_from, fail_below = thresholds(odds[True], odds[False])
    print(f"PASS_FROM = {pass_from}\nFAIL_BELOW = {fail_below}")


if __name__ == "__main__":
    main()
