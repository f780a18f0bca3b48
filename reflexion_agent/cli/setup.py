"""The options that shape a command-line run. They are stored with it, so that it can be built again."""

import os
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from smolagents import DuckDuckGoSearchTool, LogLevel, Model

from reflexion_agent import LocalModel, ReflexionAgent, show_event
from reflexion_agent.choosing import LOCAL
from reflexion_agent.evaluators import Agreement
from reflexion_agent.models.chat import is_embedded
from reflexion_agent.small import TextPrinter
from reflexion_agent.store import RunStore

SETTINGS_KEY = "reflexion run"
# Runs were once stored with plain "local", when it meant this.
_FIRST_DEFAULT = f"{LOCAL}:HuggingFaceTB/SmolLM2-1.7B-Instruct"


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The names of these fields are part of the stored format. A new one needs a default."""

    model: str
    api_base: str | None
    seed: int | None
    criteria: list[str]
    strategy: str
    max_trials: int
    max_steps: int
    search: bool
    lessons: bool
    agree: int | None = None
    escalate_to: str | None = None
    escalate_after: int | None = None

    def __post_init__(self) -> None:
        if self.model == LOCAL:
            object.__setattr__(self, "model", _FIRST_DEFAULT)

    def agent(
        self, model: Model, stronger: Model | None, store: Path, *, stores_runs: bool = True, verbose: bool
    ) -> ReflexionAgent:
        for each in (model, stronger):
            if isinstance(each, LocalModel) and sys.stderr.isatty():
                each.on_text = TextPrinter()
        return ReflexionAgent(
            tools=[DuckDuckGoSearchTool()] if self.search else [],
            model=model,
            success_criteria=self.criteria,
            evaluators=[Agreement(self.agree)] if self.agree else [],
            escalate_to=stronger,
            escalate_after=self.escalate_after or 1,
            strategy=self.strategy,
            max_trials=self.max_trials,
            max_steps=self.max_steps,
            store=RunStore(store, settings={SETTINGS_KEY: asdict(self)}) if stores_runs else None,
            lessons=store if self.lessons else None,
            verbosity_level=LogLevel.INFO if verbose else LogLevel.OFF,
            on_event=None if verbose else show_event,
        )


def name_to_choose_again(asked: str | None, chosen: Model) -> str:
    """A name that gives the same model in another folder and another environment."""
    name = (asked or os.environ.get("REFLEXION_MODEL", "")).strip()
    if name in ("", LOCAL):
        return f"{LOCAL}:{chosen.model_id}" if is_embedded(chosen) else str(chosen.model_id)
    scheme, _, source = name.partition(":")
    file = Path(source.strip()).expanduser()
    return f"{LOCAL}:{file.absolute()}" if scheme == LOCAL and file.is_file() else name
