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


Move = Afresh | GoOn
