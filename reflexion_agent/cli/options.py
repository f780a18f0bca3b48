"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from reflexion_agent.files import read_text

ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        help="A LiteLLM id, 'local' or 'local:GGUF'. Default: REFLEXION_MODEL, else Gemini if it has a key, else local.",
    ),
]
ApiBase = Annotated[str | None, typer.Option("--api-base", help="The address of the model's server.")]
Seed = Annotated[int | None, typer.Option("--seed", help="Makes the embedded model's sampling repeatable.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
CriteriaFile = Annotated[Path | None, typer.Option("--criteria-file", help="A text file of criteria.")]


def gather_criteria(given: list[str] | None, file: Path | None) -> list[str]:
    """The criteria from the command line, then those in the file."""
    criteria = list(given or ())
    if file is not None:
        if not (text := read_text(file)).strip():
            raise ValueError(f"{file} is empty. Write one criterion a line.")
        criteria.append(text)
    if not all(text.strip() for text in criteria):
        raise ValueError("One of the criteria is empty.")
    return criteria
