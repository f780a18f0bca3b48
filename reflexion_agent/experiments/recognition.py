"""How a rerun tells that the user's agent is the same, without writing down what may be a key.

A description maps names to numbers and digests. It leaves out the code of libraries, this one included, so that an
upgrade does not strand an experiment.
"""

import hashlib
import inspect
import json
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib.resources import files
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import yaml
from smolagents import Model, MultiStepAgent

from reflexion_agent import arguments
from reflexion_agent.evaluators.inspection import identify_evaluator
from reflexion_agent.experiments.factory import Agent, models_of, smolagent_in
from reflexion_agent.models.wrapper import name_of, settings_of
from reflexion_agent.prompts import load
from reflexion_agent.support.identity import built_with, plain
from reflexion_agent.support.redaction import is_secret_name
from reflexion_agent.support.source import source_of

NO_SOURCE = "no source"

_PLAIN_SETTINGS = (
    "decoy_test", "instructions", "max_reflections", "max_steps", "patience", "planning_interval", "prompt_style",
    "reflect_on_success", "reflection_prompt_template",
)  # fmt: skip

Parts = Iterable[tuple[str, Any]]


def describe_factory(factory: Callable[..., object]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    while isinstance(factory, partial):
        values |= {f"argument {place}": value for place, value in enumerate(factory.args, 1)} | factory.keywords
        factory = factory.func
    routine = getattr(factory, "__func__", factory) if inspect.isroutine(factory) else type(factory).__call__
    values |= getattr(getattr(factory, "__self__", factory), "__dict__", {})
    package = _package_of(routine)
    if package == "reflexion_agent":
        return {f"agent's {name}": value for name, value in values.items() if value is not None}
    referred_to = dict(_referred_to_by(routine, package)) | values
    return {"agent factory": describe_code(routine)} | describe_parts("agent's", referred_to.items(), package)


def describe_agent(agent: Agent) -> dict[str, Any]:
    """What the factory made, which may also come from files, the environment or imports inside it."""
    models, actor = models_of(agent), smolagent_in(agent)
    options = settings_of(models["model"]).items() if "model" in models else ()
    evaluators = arguments.as_evaluators(agent.evaluators)
    code = [*evaluators, *([actor.tools, actor.managed_agents] if actor else [getattr(agent, "actor", None)])]
    return {role: name_of(model) for role, model in models.items()} | {
        "model options": {k: v for k, v in options if isinstance(v, str | int | float) and not is_secret_name(k)},
        "tools": sorted([*actor.tools, *actor.managed_agents]) if actor else [],
        "criteria": agent.success_criteria,
        "evaluators": [identify_evaluator(each) for each in evaluators],
        "budget": vars(arguments.as_budget(agent.budget)),
        **{name: getattr(agent, name, getattr(actor, name, None)) for name in _PLAIN_SETTINGS},
        **({"fail_fast": True} if agent.fail_fast else {}),
        **({"escalate_after": agent.escalate_after} if agent.escalate_to else {}),
        **(_describe_prompts("agent's", actor) if actor else {}),
        **describe_parts("agent's", _code_among(code)),
    }


def describe_parts(owner: str, parts: Parts, package: str = "") -> dict[str, Any]:
    """The user's functions and plain values that can be reached from `parts`. `package` is theirs even if installed."""
    described: dict[str, Any] = {}
    waiting, seen = deque(parts), dict[int, Any]()
    while waiting:
        name, value = waiting.popleft()
        if is_secret_name(name.rpartition(".")[2]):
            continue
        if (description := _describe(value, package)) is not None:
            key = f"{owner} {name}"
            while described.setdefault(key, description) != description:
                key += " (another)"
        if id(value) not in seen and (description is None or callable(value)):
            seen[id(value)] = value
            waiting += _parts_of(name, value, package)
    return described


def describe_code(code: Any) -> str:
    if (source := source_of(code)) is not None:
        return f"{code.__name__} ({_digest(source)})"
    written = getattr(code, "__code__", None)
    words = [list(_names(written)), [each for each in written.co_consts if not inspect.iscode(each)]] if written else []
    return f"{code.__name__} ({NO_SOURCE}, {_digest(words)})"


def _describe_prompts(owner: str, agent: MultiStepAgent) -> dict[str, str]:
    """The templates that are the user's own, and the instructions of managed agents."""
    bundled = (each for each in files("smolagents.prompts").iterdir() if each.name.endswith(".yaml"))
    stock = [load("compact"), *(yaml.safe_load(each.read_bytes()) for each in bundled)]
    described = {
        f"{owner} {part} template": _digest(template)
        for part, template in agent.prompt_templates.items()
        if all(template != each.get(part) for each in stock)
    }
    for name, managed in agent.managed_agents.items():
        settings = [managed.description, managed.instructions, name_of(managed.model)]
        described |= {f"managed agent {name}": _digest(settings)} | _describe_prompts(f"{name}'s", managed)
    return described


def _describe(value: Any, package: str) -> Any:
    if isinstance(value, int | float):
        return value
    if isinstance(value, Model):
        return name_of(value)
    if inspect.isfunction(value):
        return describe_code(value) if _is_users(value, package) else None
    if inspect.isclass(value):
        return describe_code(value) if _is_users(value, package) and source_of(value) else None
    if isinstance(value, re.Pattern):
        return _digest([value.pattern, value.flags])
    with suppress(TypeError, ValueError):  # Anything but plain data is as likely to be a client, a cache or a log.
        data = sorted(value) if isinstance(value, set | frozenset) else value
        if isinstance(data, str | tuple | list | dict) and data and json.dumps(data):
            return _digest(data)
    return None


def _parts_of(name: str, value: Any, package: str) -> Parts:
    if isinstance(value, list | tuple | dict):
        # Only its functions, since a list of objects is as likely to be a log.
        yield from _code_among(filter(inspect.isfunction, value.values() if isinstance(value, dict) else value))
    elif isinstance(value, partial):
        yield from _code_among([value.func])
        yield from ((f"{name}.{key}", each) for key, each in [*enumerate(value.args, 1), *value.keywords.items()])
    elif inspect.ismethod(value):
        yield from [(name, value.__func__), (name, value.__self__)]
    elif inspect.isfunction(value):
        yield from _referred_to_by(value, package) if _is_users(value, package) else ()
    elif inspect.isclass(value):
        for kind in (each for each in value.__mro__ if _is_users(each, package)):
            for key, member in vars(kind).items():
                member = getattr(member, "fget", None) or getattr(member, "__func__", member)
                # Other special names are Python's own, or generated, as those of a dataclass or an enum are.
                if not key.endswith("_") or (inspect.isfunction(member) and source_of(member)):
                    yield f"{kind.__name__}.{key}", member
    elif _is_users(type(value), package):
        yield name, type(value)
        yield from ((f"{name}.{key}", each) for key, each in built_with(value).items())
    if _is_code(value) and not inspect.isclass(value):  # A library's tool, wrapper or panel may hold the user's code.
        yield from _code_among([*getattr(value, "__dict__", {}).values(), getattr(type(value), "forward", None)])


def _code_among(values: Iterable[Any]) -> Parts:
    for value in values:
        if _is_code(value):
            yield _name_of(value), value
        elif isinstance(value, list | tuple | dict):
            held = value.values() if isinstance(value, dict) else value
            yield from ((_name_of(each), each) for each in held if _is_code(each))


def _referred_to_by(function: Any, package: str) -> Parts:
    """Its defaults, closure and globals, and what it takes from the user's other modules."""
    if not isinstance(function := inspect.unwrap(function), FunctionType):
        return
    names, namespace = dict.fromkeys(_names(function.__code__)), function.__globals__
    values = {name: namespace[name] for name in names if name in namespace} | built_with(function)
    for name, value in values.items():
        if inspect.ismodule(value) and _is_users(value, package):
            yield from ((f"{name}.{each}", vars(value)[each]) for each in names if each in vars(value))
        else:
            yield name, value


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _is_code(value: Any) -> bool:
    return callable(value) or hasattr(type(value), "evaluate")


def _name_of(code: Any) -> str:
    return code.__name__ if inspect.isroutine(code) or inspect.isclass(code) else type(code).__name__


def _package_of(code: Any) -> str:
    module = code.__name__ if inspect.ismodule(code) else getattr(code, "__module__", None) or ""
    return module.partition(".")[0]


def _is_users(code: Any, users_package: str) -> bool:
    return _package_of(code) == users_package or is_users_package(_package_of(code))


def is_users_package(package: str) -> bool:
    """Whether it is neither installed nor Python's own."""
    if package == "__main__":
        return True
    place = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(place.parts)
    return not (is_installed or package in sys.stdlib_module_names or package in ("reflexion_agent", "smolagents"))


def _digest(value: Any) -> str:
    return f"digest {hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:8]}"
