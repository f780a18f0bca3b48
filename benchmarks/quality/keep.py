"""Keeps an experiment's outcomes by task id, without any text of its tasks or answers.

Run from the project's folder: python -m benchmarks.quality.keep results/writing writing
"""

import csv
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from reflexion_agent.core.usage import Usage, total
from reflexion_agent.experiments.outcomes import Outcome, TrialOutcome

FOLDER = Path(__file__).parent / "outcomes"
COLUMNS = ("task", "arm", "trial", "status", "hidden", "hidden_best", "tokens", "reflection_tokens")
GRADES = {"pass": True, "fail": False, "": None}
TRIALS = 3
LESSON_ARMS = ("single", "reflect")


def keep(experiment: Path, name: str) -> None:
    """Adds the tasks that every arm has finished, so that a long experiment can be kept piece by piece."""
    results = json.loads((experiment / "results.json").read_text(encoding="utf-8"))
    settings, outcomes = results["settings"], TypeAdapter(list[Outcome]).validate_python(results["outcomes"])
    runs_of = Counter(run.task_id for run in outcomes)
    piece = [run for run in outcomes if runs_of[run.task_id] >= len(settings["arms"])]
    file = FOLDER / f"{name}.csv"
    in_piece = {run.task_id for run in piece}
    earlier = [run for run in kept(name) if run.task_id not in in_piece] if file.exists() else []
    if unmet := _unmet_needs(name, settings, [*earlier, *piece]):
        sys.exit(f"The rows would misreport this experiment. They need {'; '.join(unmet)}.")
    with file.open("w", newline="", encoding="utf-8") as rows:
        csv.writer(rows, lineterminator="\n").writerows([COLUMNS, *_rows([*earlier, *piece])])


def _rows(outcomes: list[Outcome]) -> Iterator[list[object]]:
    """One for each trial. `hidden_best` grades the answer that the run would return if it stopped there."""
    words = {grade: word for word, grade in GRADES.items()}
    for run in outcomes:
        for number, trial in enumerate(run.trials, start=1):
            grades = words[trial.hidden], words[trial.hidden_best]
            tokens = total(trial.usage).tokens, total(trial.reflection_usage).tokens
            yield [run.task_id, run.arm, number, trial.status, *grades, *tokens]


def _unmet_needs(name: str, settings: dict[str, Any], outcomes: list[Outcome]) -> list[str]:
    """What the columns do not record, and so take for granted."""
    needs = {
        "the same arms in every piece": {run.arm for run in outcomes} == set(settings["arms"]),
        "every trial to have its verdict": all(
            run.ending == "finished" and not run.unfinished_usage for run in outcomes
        ),
        "one repeat": all(run.repeat == 1 for run in outcomes),
        "hidden answers for all tasks or none": len({run.gradable for run in outcomes}) == 1,
        "no --oracle": not settings["oracle"],
    }
    if name == "lessons":
        needs["--lessons"] = settings["lessons"]
        needs[f"the arms {' and '.join(LESSON_ARMS)}"] = {run.arm for run in outcomes} >= set(LESSON_ARMS)
    else:
        needs[f"{TRIALS} trials, without --lessons"] = settings["trials"] == TRIALS and not settings["lessons"]
    return [need for need, is_met in needs.items() if not is_met]


def kept(name: str) -> list[Outcome]:
    runs: dict[tuple[str, str], list[TrialOutcome]] = {}
    with (FOLDER / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            runs.setdefault((row["task"], row["arm"]), []).append(_trial(row))
    gradable = any(trial.hidden is not None for trials in runs.values() for trial in trials)
    return [
        Outcome(task_id=task, arm=arm, repeat=1, run_id="", gradable=gradable, trials=tuple(trials))
        for (task, arm), trials in runs.items()
    ]


def _trial(row: dict[str, str]) -> TrialOutcome:
    return TrialOutcome(
        status=row["status"],
        score=float(row["status"] == "success"),
        hidden=GRADES[row["hidden"]],
        hidden_best=GRADES[row["hidden_best"]],
        usage={"actor": Usage(input_tokens=int(row["tokens"]))},
        reflection_usage={"reflector": Usage(input_tokens=int(row["reflection_tokens"]))},
    )


if __name__ == "__main__":
    keep(Path(sys.argv[1]), sys.argv[2])
