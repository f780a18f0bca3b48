"""`reflexion judge-check`: whether a model can be trusted as a judge."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from reflexion_agent.choosing import choose_model
from reflexion_agent.cli import options
from reflexion_agent.core.text import cut
from reflexion_agent.evaluators.judge.accuracy import Judged, judge_all, rates_of, read_labelled
from reflexion_agent.models.reliable import ReliableModel
from reflexion_agent.report.terminal import plain

MISTAKES_SHOWN = 10

_MEANINGS = {
    "false_accept": "False accepts (bad answers passed)",
    "false_reject": "False rejects (good answers failed)",
    "unjudged_bad": "Bad answers unjudged",
    "unjudged_good": "Good answers unjudged",
}


def judge_check(
    file: Annotated[
        Path,
        typer.Argument(
            help="A JSON Lines, JSON, YAML or CSV file. Each record has a criterion, an answer, a label that says "
            "whether the answer meets the criterion, and optionally a task."
        ),
    ],
    model: options.ModelName = None,
    api_base: options.ApiBase = None,
    decoy_test: Annotated[
        bool,
        typer.Option("--decoy-test", help="Trust the judge only on criteria where it rejects two worthless answers."),
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Measure how often a judge model is wrong on labelled answers."""
    stderr = Console(stderr=True)

    def notify(text: str) -> None:
        stderr.print(plain(text), soft_wrap=True)

    cases = read_labelled(file, notify)
    chosen = choose_model(model, api_base=api_base)
    judge = ReliableModel(chosen, role="judge", notify=notify)
    judged: list[Judged] = []
    try:
        with Progress(console=stderr, transient=True, disable=not stderr.is_terminal) as progress:
            for each in progress.track(
                judge_all(judge, cases, decoy_test=decoy_test), len(cases), description="Judging"
            ):
                judged.append(each)
    finally:
        # An outage or a Ctrl-C must not lose the verdicts that were paid for.
        if judged:
            (_print_json if as_json else _print_tables)(judged, len(cases), str(chosen.model_id))


def _print_json(judged: Sequence[Judged], total: int, model_id: str) -> None:
    rates = {
        name: {**asdict(rate), "rate": rate.rate, "interval": rate.interval} for name, rate in rates_of(judged).items()
    }
    answers = [{**asdict(each.case), "passed": each.passed, "reason": each.reason} for each in judged]
    print(json.dumps({"model": model_id, "complete": len(judged) == total, **rates, "answers": answers}, indent=2))


def _print_tables(judged: Sequence[Judged], total: int, model_id: str) -> None:
    console = Console()
    console.print(plain(f"{model_id} on {len(judged)} of {total} labelled answers", "bold"))
    table = Table("", "count", "rate", "95% interval")
    for name, rate in rates_of(judged).items():
        low, high = rate.interval
        figures = ("-", "-") if rate.rate is None else (f"{rate.rate:.0%}", f"{low:.0%} to {high:.0%}")
        table.add_row(_MEANINGS[name], f"{rate.count} of {rate.of}", *figures)
    console.print(table)

    mistakes = [each for each in judged if each.passed is (not each.case.label)]
    if mistakes:
        console.print(_mistake_table(mistakes))


def _mistake_table(mistakes: Sequence[Judged]) -> Table:
    table = Table("mistake", "criterion", "answer", "the judge's reason")
    false_accepts_first = sorted(mistakes, key=lambda each: each.case.label)
    for each in false_accepts_first[:MISTAKES_SHOWN]:
        texts = (" ".join(each.case.criteria), each.case.answer, each.reason)
        table.add_row("accepted" if each.passed else "rejected", *(plain(cut(text, 200)) for text in texts))
    if len(mistakes) > MISTAKES_SHOWN:
        table.caption = f"These are {MISTAKES_SHOWN} of the {len(mistakes)} mistakes. --json lists every answer."
    return table
