"""For one attempt, an agent and everyone under it use metered models, and tools that are watched."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

from smolagents import AgentError, Model, MultiStepAgent

from reflexion_agent.actors.watching import Swap, staff_of, watching
from reflexion_agent.core.seams import Brief
from reflexion_agent.core.verdicts import PASS_MARK, Finding, Verdict
from reflexion_agent.models.code_reading import read_as_its_own
from reflexion_agent.support.waiting import wait_for
from reflexion_agent.tools.scope import current_scope


@contextmanager
def enlisted(manager: MultiStepAgent, model: Model, brief: Brief) -> Iterator[None]:
    """The manager works with `model`, and each of the others with its own."""
    with _swapped([(manager, "model", model)]), _swapped(_stand_ins(manager, brief)):
        yield


def _stand_ins(manager: MultiStepAgent, brief: Brief) -> list[Swap]:
    models, trial = brief.models, brief.trial
    swaps = _watching(manager, is_manager=True)
    by_role = {"judge_model": models.judge, "reflection_model": models.reflector}
    for member in staff_of(manager):
        swaps += [(member, "model", models.actor(trial, member.model, partial(read_as_its_own, member)))]
        own = {name: model for name in by_role if (model := getattr(member, name, None))}
        swaps += [(member, name, by_role[name](trial, model)) for name, model in own.items()]
        if not hasattr(member, "reflections"):  # A ReflexionAgent watches its own.
            swaps += _watching(member, is_manager=False)
    return swaps


@contextmanager
def _swapped(swaps: list[Swap]) -> Iterator[None]:
    originals = [getattr(owner, name) for owner, name, _ in swaps]
    for owner, name, stand_in in swaps:
        setattr(owner, name, stand_in)
    try:
        yield
    finally:
        for (owner, name, stand_in), original in reversed(list(zip(swaps, originals, strict=True))):
            if getattr(owner, name) is stand_in:  # Else the user has set another since.
                is_method = getattr(original, "__self__", None) is owner  # A copy of the agent must not inherit it.
                delattr(owner, name) if is_method else setattr(owner, name, original)


def objection_to(answer: Any, agent: MultiStepAgent) -> str:
    """What its `final_answer_checks` have against the answer."""
    for check in agent.final_answer_checks:
        name = getattr(check, "__name__", "final_answer_checks")
        try:
            if not _is_yes(check(answer, agent.memory, agent=agent)):
                return f"Check {name} failed."
        except Exception as error:
            return f"Check {name} failed with error: {error}"
    return ""


def _is_yes(outcome: Any) -> bool:
    """A check may answer as an evaluator does, and smolagents would take any coroutine, pair or Verdict for a yes.

    The reason for a no is raised, which is how smolagents passes one on to the model.
    """
    if inspect.isawaitable(outcome):
        scope = current_scope()
        outcome = scope.watch.wait(outcome) if scope else wait_for(outcome)
    passed, reason = _read(outcome)
    if reason and not passed:
        raise ValueError(reason)
    return passed


def _read(outcome: Any) -> tuple[bool, str]:
    """Whether a check said yes, and why not. What cannot be read as a yes is a no."""
    match outcome:
        case None | int() | str() | re.Match():
            return bool(outcome), ""
        case float():
            return outcome >= PASS_MARK, ""
        case Verdict(passed=passed, reason=reason):
            return bool(passed), reason
        case Finding():
            return False, str(outcome)
        case {"passed": passed}:
            return _read(passed)[0], str(outcome.get("reason") or "")
        case [first, str() | None | [] as why] if isinstance(first, int | float) or hasattr(first, "tolist"):
            return _read(first)[0], str(why or "")
        case list() | tuple() | set() | Iterator():
            readings = [_read(each) for each in outcome]
            objections = [reason for passed, reason in readings if not passed]
            return bool(readings) and not objections, " ".join(filter(None, objections))
        case _ if hasattr(outcome, "tolist"):  # NumPy's arrays and scalars
            return _read(outcome.tolist())
    return False, f"The check returned a {type(outcome).__name__}, which is not a yes or a no. It must return a bool."


def _watching(agent: MultiStepAgent, *, is_manager: bool) -> list[Swap]:
    checks = [_strict(each) for each in agent.final_answer_checks]
    swaps = [(agent, "final_answer_checks", checks), *watching(agent, is_manager=is_manager)]
    # smolagents calls the checks inside an `assert`, which `python -O` removes.
    if type(agent)._validate_final_answer is MultiStepAgent._validate_final_answer:
        swaps.append((agent, "_validate_final_answer", partial(_validate_final_answer, agent)))
    return swaps


def _validate_final_answer(agent: MultiStepAgent, answer: Any) -> None:
    if objection := objection_to(answer, agent):
        raise AgentError(objection, agent.logger)


def _strict(check: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(check)
    def final_answer_checks(*args: Any, **kwargs: Any) -> Any:
        return _is_yes(check(*args, **kwargs))

    return final_answer_checks
