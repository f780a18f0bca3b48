"""Telling a user who gave their whole agent as `model` that `Reflexion` is what they want."""

import inspect
import logging
from dataclasses import dataclass

from smolagents import ActionStep, AgentParsingError, CodeAgent, Model

from reflexion_agent.models.adapt import CallableModel

logger = logging.getLogger(__name__)

_ADVICE = (
    "A ReflexionAgent's model gets chat messages and must reply with code to run. To check and retry a function "
    "that answers the task itself, use Reflexion(function), which calls function(task, guidance)."
)
_MODEL_OPTIONS = ("stop_sequences", "response_format", "tools_to_call_from")


def refuse_an_actor(model: Model) -> None:
    """Only one that no call to a model could satisfy, so that nothing which works is refused."""
    if not isinstance(model, CallableModel):
        return
    try:
        signature = inspect.signature(model.function)
    except ValueError:  # Some built-ins have none.
        return
    match list(signature.parameters.values()):
        case [_, second, *_] if second.kind is second.POSITIONAL_OR_KEYWORD and second.default is second.empty:
            if second.name not in _MODEL_OPTIONS:
                raise TypeError(f"The model {model.model_id}{signature} needs a second argument. {_ADVICE}")


def watch_first_reply(agent: CodeAgent) -> None:
    """This only warns, since a real model also forgets its code now and then."""
    if isinstance(agent.model, CallableModel):
        agent.step_callbacks.register(ActionStep, _FirstReply(str(agent.model.model_id)))


@dataclass
class _FirstReply:
    model: str
    seen: bool = False

    def __call__(self, step: ActionStep) -> None:
        if not self.seen and isinstance(step.error, AgentParsingError):
            logger.warning("The first reply of the function %s held no code. %s", self.model, _ADVICE)
        self.seen = True
