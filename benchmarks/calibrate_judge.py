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
from reflexion_agent.small.odds import is_sweeping, log_odds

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
    rated = []
    for case in read_labelled(options.file):
        # An answer passes only if each of its criteria does.
        value, item = min((log_odds(model, case.task, case.answer, item), item) for item in case.criteria)
        rated.append((value, case.label, is_sweeping(item)))
        print(f"{value:+.2f}  {'good' if case.label else 'bad ':4}  {item}", flush=True)
    for name, kinds in {"all criteria": (True, False), "sweeping ones": (True,), "the others": (False,)}.items():
        good = [value for value, label, kind in rated if kind in kinds and label]
        bad = [value for value, label, kind in rated if kind in kinds and not label]
        print(f"{name}, {len(good)} good and {len(bad)} bad: {fitted(good, bad) if good and bad else 'too few'}")


if __name__ == "__main__":
    main()
