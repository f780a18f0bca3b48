"""An experiment's results as Markdown."""

import re
from collections.abc import Mapping, Sequence

from reflexion_agent.experiments.reporting.tables import Table
from reflexion_agent.report.pages import safe_text


def results_markdown(title: str, tables: Sequence[Table], charts: Mapping[str, str], conclusion: str) -> str:
    """`charts` gives each file's description."""
    blocks = [f"# {_text(title)}"]
    for table in tables:
        rows = [_row(table.headings), "|" + "---|" * len(table.headings), *map(_row, table.rows)]
        blocks += [f"## {table.title}", _text(table.note), "\n".join(rows)]
    blocks += [f"![{description}]({file})" for file, description in charts.items()]
    blocks += ["## Conclusion", _text(conclusion)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_text, cells))} |"


def _text(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", safe_text(text))
    return escaped.replace("\n", "<br>")
