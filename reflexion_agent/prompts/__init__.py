"""Every prompt, as YAML files of strict Jinja templates. Inserted values are never expanded again."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from jinja2 import Environment, StrictUndefined, Template

from reflexion_agent.core.text import quoted

_JINJA = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_JINJA.filters["quoted"] = quoted
_JINJA.filters["block_quoted"] = lambda text: "\n".join(f"> {line}".rstrip() for line in text.splitlines())


@cache
def load(file: str) -> dict[str, Any]:
    """The contents of `<file>.yaml`. They are shared: copy before changing them."""
    contents: dict[str, Any] = yaml.safe_load(files(__name__).joinpath(f"{file}.yaml").read_text(encoding="utf-8"))
    return contents


def render(prompt: str, /, **values: Any) -> str:
    """Fill the template named `<file>.<key>`."""
    return _template(prompt).render(values).strip()


@cache
def _template(prompt: str) -> Template:
    file, key = prompt.split(".")
    return _JINJA.from_string(load(file)[key])
