"""A model's quirks, as data."""

from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

PromptStyle = Literal["standard", "compact"]
Constraint = Literal["grammar", "json_schema", "none"]


@dataclass(frozen=True, kw_only=True)
class JudgeMarks:
    """The log-odds of Yes against No at which a judge is believed. Between the two it gives no verdict."""

    fail_below: float
    pass_from: float

    def __post_init__(self) -> None:
        if not self.fail_below <= self.pass_from:
            raise ValueError(f"fail_below ({self.fail_below}) must not be above pass_from ({self.pass_from}).")


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What is known about a model. The defaults suit a large hosted one."""

    prompt_style: PromptStyle = "standard"
    steered: bool = False
    """In the compact style, have it call a tool first, and let it answer in plain text."""
    constraint: Constraint = "none"
    """What its server can hold a reply to: llama.cpp takes a GBNF grammar, and Ollama a JSON schema."""
    wordy: bool = False
    """Ask it for a reflection of one sentence."""
    judge_marks: JudgeMarks | None = None
    """Fitted to this one model. With them it judges by the odds of Yes against No, and not by a written ruling."""
    judge_examples: bool = False
    """Show it worked examples before it judges by odds."""
    takes_decoy_test: bool = False
    """Believe it as a judge only where it rejects decoys, whether or not the run asks for that test."""
    judge_chars: int = 200_000
    """How much of an answer and its evidence, together, it can be shown as a judge."""
    rambles: bool = False
    """Cap its side tasks, such as a list of tests, at the tokens that they should need."""
    reflection_tokens: int | None = None
    account_chars: int = 8_000
    """How much of a trial it is shown when it reflects."""
    reflects_on_criteria: bool = True
    """Show it the criteria that were met, too. A small model then says that they failed."""
    restates_repairs: bool = False
    """Where code has said how to repair every failure, its reflection only says so again, so none is asked for."""
    thinking_tags: tuple[tuple[str, str], ...] = tuple(
        (f"<{name}>", f"</{name}>") for name in ("think", "thinking", "thought", "reasoning")
    )
    """The marks that open and close its thinking, which is no part of a reply."""
    takes_temperature: bool = True

    def __post_init__(self) -> None:
        for name, choices in (("prompt_style", get_args(PromptStyle)), ("constraint", get_args(Constraint))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}.")

    @classmethod
    def small(cls, **changes: Any) -> Self:
        """A profile for a model of a few billion parameters."""
        usual: dict[str, Any] = {
            "prompt_style": "compact",
            "steered": True,
            "takes_decoy_test": True,
            "judge_chars": 12_000,
            "rambles": True,
            "reflection_tokens": 100,
            "account_chars": 3_000,
            "reflects_on_criteria": False,
        }
        return cls(**usual | changes)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`, after a trip through JSON."""
        rebuilt: dict[str, Any] = {
            "judge_marks": saved["judge_marks"] and JudgeMarks(**saved["judge_marks"]),
            "thinking_tags": tuple(map(tuple, saved["thinking_tags"])),
        }
        return cls(**saved | rebuilt)


DEFAULT = Profile()


def profile_of(model: object) -> Profile:
    profile = getattr(model, "profile", None)
    return profile if isinstance(profile, Profile) else DEFAULT
