"""A model's quirks, as data."""

from dataclasses import dataclass
from typing import Literal

PromptStyle = Literal["standard", "compact"]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What is known about a model. The defaults suit a large hosted one."""

    prompt_style: PromptStyle = "standard"
    steered: bool = False
    """Hold each step's reply to a grammar."""
    judges_by_odds: bool = False
    """Judge by the odds of Yes against No, and not by a written ruling."""
    rambles: bool = False
    """Cap its side tasks, such as an edit or a list of tests, at the tokens that they should need."""
    reflection_tokens: int | None = None
    account_chars: int = 8_000
    """How much of a trial it is shown when it reflects."""
    reflects_on_criteria: bool = True
    """Show it the criteria that were met, too. A small model then says that they failed."""
    judge_chars: int = 200_000
    """How much of an answer and its evidence, together, it can be shown as a judge."""
    thinking_tags: tuple[tuple[str, str], ...] = tuple(
        (f"<{name}>", f"</{name}>") for name in ("think", "thinking", "thought", "reasoning")
    )
    """The marks that open and close its thinking, which is no part of a reply."""
    takes_temperature: bool = True


DEFAULT = Profile()


def profile_of(model: object) -> Profile:
    profile = getattr(model, "profile", None)
    return profile if isinstance(profile, Profile) else DEFAULT
