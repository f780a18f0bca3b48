"""Keeps an experiment's outcomes by task id, without any text of its tasks or answers.

Run from the project's folder: python -m benchmarks.quality.keep results/spider spider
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
from reflexion_agent.experiments.arms import PLAIN
from reflexion_agent.experiments.outcomes import Outcome, TrialOutcome

FOLDER = Path(__file__).parent / "outcomes"
COLUMNS = ("task", "arm", "trial", "max_trials", "status", "hidden", "hidden_best", "tokens", "reflection_tokens")
GRADES = {"pass": True, "fail": False, "": None}


def keep(experiment: Path, name: str) -> None:
    """Adds the tasks that every arm has finished, so that a long experiment can be kept piece by piece."""
    results = json.loads((experiment / "results.json").read_text(encoding="utf-8"))
    settings, outcomes = results["settings"], TypeAdapter(list[Outcome]).validate_python(results["outcomes"])
    runs_of = Counter(run.task_id for run in outcomes)
    piece = [run for run in outcomes if runs_of[run.task_id] >= len(settings["arms"])]
    file = FOLDER / f"{name}.csv"
    in_piece = {run.task_id for run in piece}
    earlier = [run for run in kept(name) if run.task_id not in in_piece] if file.exists() else []
    if unmet := _unmet_needs(settings, [*earlier, *piece], max_trials(name) if earlier else settings["trials"]):
        sys.exit(f"The rows would misreport this experiment. They need {'; '.join(unmet)}.")
    with file.open("w", newline="", encoding="utf-8") as rows:
        csv.writer(rows, lineterminator="\n").writerows([COLUMNS, *_rows([*earlier, *piece], settings["trials"])])


def _rows(outcomes: list[Outcome], trials: int) -> Iterator[list[object]]:
    """One for each trial. `hidden_best` grades the answer that the run would return if it stopped there."""
    words = {grade: word for word, grade in GRADES.items()}
    for run in outcomes:
        for number, trial in enumerate(run.trials, start=1):
            grades = words[trial.hidden], words[trial.hidden_best]
            tokens = total(trial.usage).tokens, total(trial.reflection_usage).tokens
            yield [run.task_id, run.arm, number, trials, trial.status, *grades, *tokens]


def _unmet_needs(settings: dict[str, Any], outcomes: list[Outcome], trials_before: int) -> list[str]:
    """What the columns do not record, and so take for granted."""
    needs = {
        "the same arms in every piece": {run.arm for run in outcomes} == set(settings["arms"]),
        "the same trials in every piece": settings["trials"] == trials_before,
        f"the arm {PLAIN.name}": PLAIN.name in settings["arms"],
        "every trial to have its verdict": all(
            run.ending == "finished" and not run.unfinished_usage for run in outcomes
        ),
        "one repeat": all(run.repeat == 1 for run in outcomes),
        "hidden answers for all tasks": all(run.gradable for run in outcomes),
        "no --oracle": not settings["oracle"],
        "no --lessons": not settings["lessons"],
    }
    return [need for need, is_met in needs.items() if not is_met]


def kept(name: str) -> list[Outcome]:
    runs: dict[tuple[str, str], list[TrialOutcome]] = {}
    for row in _read(name):
        runs.setdefault((row["task"], row["arm"]), []).append(_trial(row))
    return [
        Outcome(task_id=task, arm=arm, repeat=1, run_id="", gradable=True, trials=tuple(trials))
        for (task, arm), trials in runs.items()
    ]


def max_trials(name: str) -> int:
    return int(_read(name)[0]["max_trials"])


def _read(name: str) -> list[dict[str, str]]:
    with (FOLDER / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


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
