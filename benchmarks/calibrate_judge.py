"""Fits a model's two judge marks to a file of labelled answers, in the format of `reflexion judge-check`.

Run: python benchmarks/calibrate_judge.py FILE [MODEL_ID]
"""

import argparse
import math
from pathlib import Path

from reflexion_agent import LocalModel
from reflexion_agent.core.profiles import JudgeMarks
from reflexion_agent.evaluators.judge.accuracy import read_labelled
from reflexion_agent.small import DEFAULT_MODEL
from reflexion_agent.small.odds import log_odds

FALSE_ACCEPTS = 0.1
FALSE_REJECTS = 0.1


def fitted(good: list[float], bad: list[float]) -> JudgeMarks:
    """To one decimal: the lowest pass mark and the highest fail mark that keep within the two error rates."""
    pass_from = (math.floor(sorted(bad, reverse=True)[int(len(bad) * FALSE_ACCEPTS)] * 10) + 1) / 10
    fail_below = math.floor(sorted(good)[int(len(good) * FALSE_REJECTS)] * 10) / 10
    return JudgeMarks(fail_below=min(fail_below, pass_from), pass_from=pass_from)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("model_id", nargs="?", default=DEFAULT_MODEL)
    options = parser.parse_args()

    model = LocalModel(options.model_id)
    odds: dict[bool, list[float]] = {True: [], False: []}
    for case in read_labelled(options.file):
        # An answer passes only if each of its criteria does.
        odds[case.label].append(min(log_odds(model, case.task, case.answer, item) for item in case.criteria))
        print(f"{odds[case.label][-1]:+.2f}  {'good' if case.label else 'bad ':4}  {case.criteria[0]}", flush=True)
    print(f"{model.model_id}: {fitted(odds[True], odds[False])}")


if __name__ == "__main__":
    main()
