"""What a strategy can ask of the next trial."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Afresh:
    """Start again from the task, with a clean conversation, interpreter, workspace and inputs."""

    guidance: str = ""
    """The text that ends the system prompt."""
    shows_tool_calls: bool = True
    """Also tell it what earlier trials' tools did."""
    why: str = ""


@dataclass(frozen=True)
class GoOn:
    """Say `message` in the same conversation. An actor that has none to go on with is told `otherwise`."""

    message: str
    otherwise: Afresh
    why: str = ""


@dataclass(frozen=True)
class Edit:
    """Edit the text that failed, or do `otherwise` where that cannot mend it."""

    otherwise: Afresh
    rewords: bool = True
    """Let the model propose edits, too."""
    why: str = ""


Move = Afresh | GoOn | Edit
