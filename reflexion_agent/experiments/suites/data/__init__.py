"""The suites' words. They are kept apart from the prompts, since changing them changes the tasks."""

from functools import cache
from importlib.resources import files
from typing import Any

import yaml
from jinja2 import Environment, StrictUndefined

_template = cache(Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True).from_string)


@cache
def load(file: str) -> Any:
    return yaml.safe_load(files(__name__).joinpath(f"{file}.yaml").read_text(encoding="utf-8"))


def render(name: str, /, **values: Any) -> str:
    """Fill the template named `<file>.<key>`."""
    file, key = name.split(".")
    return _template(load(file)[key]).render(values).strip()
