"""`reflexion criteria`: how each criterion is read, and whether an answer keeps those that code can decide."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from reflexion_agent.cli.options import CriteriaFile, gather_criteria
from reflexion_agent.core.text import MAX_ANSWER_CHARS
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.rules import measured_facts, read_rule
from reflexion_agent.evaluators.splitting import split_criteria
from reflexion_agent.readers.text_files import read_text
from reflexion_agent.report.terminal import plain, verdict_table


def criteria(
    given: Annotated[
        list[str] | None, typer.Argument(metavar="[CRITERIA]...", help="The criteria, in plain English.")
    ] = None,
    criteria_file: CriteriaFile = None,
    answer: Annotated[str | None, typer.Option("--answer", help="Check this answer against the criteria.")] = None,
    answer_file: Annotated[
        Path | None, typer.Option("--answer-file", help="Check the answer in this text file.")
    ] = None,
) -> None:
    """Show which criteria code can check, and which need a judge model.

    This command calls no model. If you give an answer, the exit status is 0 only if code passes every criterion.
    """
    items = split_criteria(gather_criteria(given, criteria_file))
    if not items:
        raise ValueError("Give the criteria as an argument or with --criteria-file.")
    text = _answer(answer, answer_file)
    console = Console()
    console.print(_readings(items))
    if text is not None and not _check(items, text, console):
        raise typer.Exit(1)


def _answer(answer: str | None, file: Path | None) -> str | None:
    if answer is not None and file is not None:
        raise ValueError("Give --answer or --answer-file, not both.")
    text = answer if file is None else read_text(file)
    if text is not None and len(text) > MAX_ANSWER_CHARS:
        raise ValueError(f"The answer has {len(text):,} characters; the limit is {MAX_ANSWER_CHARS:,}.")
    return text


def _readings(items: tuple[str, ...]) -> Table:
    table = Table()
    for heading in ("#", "criterion", "decided by", "read as"):
        table.add_column(heading, overflow="fold")
    for number, item in enumerate(items, start=1):
        rule = read_rule(item)
        decider = plain("code", "green") if rule else plain("judge", "yellow")
        table.add_row(str(number), plain(item), decider, plain(rule or "Code has no rule for this wording."))
    return table


def _verdict(item: str, answer: str) -> Verdict:
    if rule := read_rule(item):
        return replace(rule.evaluate(answer), criterion=item)
    return Verdict(
        None, "This criterion needs a judge model, and this command calls none.", criterion=item, decider="judge"
    )


def _check(items: tuple[str, ...], answer: str, console: Console) -> bool:
    verdicts = [_verdict(item, answer) for item in items]
    console.print(verdict_table(verdicts, "The answer"), plain(measured_facts(answer)), sep="\n")
    for verdict in verdicts:
        for finding in verdict.findings:
            console.print(plain(f"- {finding}"))
    labels = [verdict.label for verdict in verdicts]
    summary = f"{labels.count('pass')} passed, {labels.count('fail')} failed, {labels.count('unjudged')} unjudged."
    console.print(plain(summary, "bold"))
    return all(verdict.passed for verdict in verdicts)
