"""Fits a model's two judge marks to the calibration answers. The held-out answers play no part.

Run: python benchmarks/calibrate_judge.py [MODEL_ID]
"""

import math
import sys
from dataclasses import replace
from pathlib import Path

from reflexion_agent import LocalModel
from reflexion_agent.core.profiles import JudgeMarks
from reflexion_agent.evaluators.judge.accuracy import read_labelled
from reflexion_agent.evaluators.judge.embedded import log_odds

ANSWERS = Path(__file__).with_name("data") / "judge-calibration.jsonl"
FALSE_ACCEPTS = 0.1
FALSE_REJECTS = 0.1


def fitted(good: list[float], bad: list[float]) -> JudgeMarks:
    """To one decimal: the lowest pass mark and the highest fail mark that keep within the two error rates."""
    pass_from = (math.floor(sorted(bad, reverse=True)[int(len(bad) * FALSE_ACCEPTS)] * 10) + 1) / 10
    fail_below = math.floor(sorted(good)[int(len(good) * FALSE_REJECTS)] * 10) / 10
    return JudgeMarks(fail_below=min(fail_below, pass_from), pass_from=pass_from)


def main() -> None:
    model = LocalModel(*sys.argv[1:2])
    model.profile = replace(model.profile, judge_marks=JudgeMarks(fail_below=0, pass_from=0))
    odds: dict[bool, list[float]] = {True: [], False: []}
    for case in read_labelled(ANSWERS):
        (item,) = case.criteria
        odds[case.label].append(log_odds(model, case.task, case.answer, item).value)
        print(f"{odds[case.label][-1]:+.2f}  {'good' if case.label else 'bad ':4}  {item}")
    print(f"{model.model_id}: {fitted(odds[True], odds[False])}")


if __name__ == "__main__":
    main()
