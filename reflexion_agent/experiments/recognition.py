"""How a rerun tells that the user's agent is the same, without writing down what may be a key.

A description maps names to numbers and digests. It has every prompt, but not the code of libraries, this one included,
so that most upgrades leave an agent the same. The files that an agent reads while it runs are found by `reads.py`.
"""

import dis
import hashlib
import inspect
import json
import os
import re
import string
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, is_dataclass
from functools import partial
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import jinja2
from pydantic import BaseModel
from smolagents import Model, MultiStepAgent

from reflexion_agent import arguments, prompts
from reflexion_agent.evaluators.inspection import identify_evaluator
from reflexion_agent.faces import Agent, models_of, smolagent_in
from reflexion_agent.models.fingerprint import fingerprints
from reflexion_agent.models.profiled import profile_for
from reflexion_agent.models.wrapper import innermost, name_of, settings_of
from reflexion_agent.support.identity import built_with, plain
from reflexion_agent.support.redaction import is_credential, is_secret_name
from reflexion_agent.support.source import source_of

NO_SOURCE = "no source"

_PLAIN_SETTINGS = (
    "decoy_test", "instructions", "max_reflections", "max_steps", "patience", "planning_interval", "prompt_style",
    "reflect_on_success", "reflection_prompt_template",
)  # fmt: skip
_ACTOR_SETTINGS = (
    "additional_authorized_imports", "code_block_tags", "description", "instructions", "max_print_outputs_length",
    "max_steps", "planning_interval", "provide_run_summary", "_use_structured_outputs_internally",
)  # fmt: skip
_NO_DATA = object()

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
        given = {f"agent's {name}": value for name, value in values.items() if value is not None}
        return {name: describe_factory(value) if callable(value) else value for name, value in given.items()}
    referred_to = dict(_referred_to_by(routine, package)) | values
    return {"agent factory": describe_code(routine)} | describe_parts("agent's", referred_to.items(), package)


def describe_agent(agent: Agent) -> dict[str, Any]:
    """What the factory made, which may also come from files, the environment or imports inside it."""
    models, actor = models_of(agent), smolagent_in(agent)
    options = settings_of(models["model"]).items() if "model" in models else ()
    evaluators = arguments.as_evaluators(agent.evaluators)
    code = _code_among([*evaluators, type(agent)])
    doer = _code_of_team(actor) if actor else [("actor", getattr(agent, "actor", None))]
    return {role: name_of(model) for role, model in models.items()} | {
        "model options": {k: v for k, v in options if isinstance(v, str | int | float) and not is_secret_name(k)},
        "tools": sorted([*actor.tools, *actor.managed_agents]) if actor else [],
        "criteria": agent.success_criteria,
        "evaluators": [identify_evaluator(each) for each in evaluators],
        "budget": vars(arguments.as_budget(agent.budget)),
        **{name: getattr(agent, name, getattr(actor, name, None)) for name in _PLAIN_SETTINGS},
        **({"fail_fast": True} if agent.fail_fast else {}),
        **({"escalate_after": agent.escalate_after} if agent.escalate_to else {}),
        "built-in prompt text": _built_in_prompts(),
        **(_describe_set_up("agent's", actor) if actor else {}),
        **describe_parts("agent's", [*code, *doer, *models.items()]),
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
        waiting += _variables_among([value]) if not name.startswith("environment.") else ()
    return described


def describe_code(code: Any) -> str:
    if (source := source_of(code)) is not None:
        return f"{code.__name__} ({_digest(source)})"
    written = getattr(code, "__code__", None)
    words = [list(_names(written)), [each for each in written.co_consts if not inspect.iscode(each)]] if written else []
    return f"{code.__name__} ({NO_SOURCE}, {_digest(words)})"


def _built_in_prompts() -> str:
    names = sorted(each.name for each in files(prompts).iterdir() if each.name.endswith(".yaml"))
    return _digest([prompts.load(name.removesuffix(".yaml")) for name in names])


def _describe_set_up(owner: str, agent: MultiStepAgent) -> dict[str, str]:
    """All that smolagents builds its prompts from, for the agent and for those that it manages."""
    described = {f"{owner} {part} template": _digest(template) for part, template in agent.prompt_templates.items()}
    described[f"{owner} settings"] = _digest([getattr(agent, name, None) for name in _ACTOR_SETTINGS])
    for name, tool in agent.tools.items():
        described[f"{owner} tool {name}"] = _digest([tool.description, tool.inputs, tool.output_type])
    for name, managed in agent.managed_agents.items():
        settings = [managed.description, managed.instructions, name_of(managed.model)]
        described |= {f"managed agent {name}": _digest(settings)} | _describe_set_up(f"{name}'s", managed)
    return described


def _code_of_team(agent: MultiStepAgent) -> Parts:
    return _code_among([agent.tools, agent.managed_agents, agent.final_answer_checks, type(agent)])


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
    if _is_users(type(value), package) and not isinstance(value, str | tuple | list | dict):
        return None  # Its parts are named one by one.
    with suppress(TypeError, ValueError, RecursionError):
        if (data := _data_in(value)) is not _NO_DATA and data:
            return _digest(data)
    return None


def _data_in(value: Any) -> Any:
    """The plain data in a value. Anything else is as likely to be a client, a cache or a log."""
    if value is None or isinstance(value, str | bytes | int | float):
        return value
    if isinstance(value, PurePath):
        return os.path.relpath(value)  # So that a project can be moved with its results.
    if isinstance(value, jinja2.Template):
        return [each for each in _constants(value.root_render_func.__code__) if isinstance(each, str)]
    if isinstance(value, set | frozenset):
        return sorted(_data_in(list(value)))
    if isinstance(value, list | tuple):
        return [data for each in value if (data := _data_in(each)) is not _NO_DATA]
    if isinstance(record := _fields_of(value) or value, dict | MappingProxyType):
        return {name: data for name, each in record.items() if (data := _data_in(each)) is not _NO_DATA}
    return _NO_DATA


def _fields_of(value: Any) -> dict[str, Any]:
    """The fields of an object whose only job is to hold them."""
    if is_dataclass(type(value)) and _package_of(type(value)) != "reflexion_agent":
        return {each.name: getattr(value, each.name, None) for each in fields(value)}
    return dict(vars(value)) if isinstance(value, BaseModel | Namespace | SimpleNamespace | string.Template) else {}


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
        yield from _members_of(value, package)
    else:
        yield from [(name, type(value))] if _is_users(type(value), package) else ()
        yield from ((f"{name}.{key}", each) for key, each in _settings_of(value, package).items())
    if _is_code(value) and not inspect.isclass(value):  # A library's tool, wrapper or panel may hold the user's code.
        yield from _code_among([*getattr(value, "__dict__", {}).values(), getattr(type(value), "forward", None)])


def _members_of(kind: type, package: str) -> Parts:
    for base in (each for each in kind.__mro__ if _is_users(each, package)):
        for key, member in vars(base).items():
            member = getattr(member, "fget", None) or getattr(member, "__func__", member)
            # Other special names are Python's own, or generated, as those of a dataclass or an enum are.
            if not key.endswith("_") or (inspect.isfunction(member) and source_of(member)):
                yield f"{base.__name__}.{key}", member


def _settings_of(thing: Any, package: str) -> dict[str, Any]:
    """What an object was set up with. Its other attributes are likely counters and logs."""
    settings: dict[str, Any] = {}
    if isinstance(thing, Model):
        inner = innermost(thing)
        *_, without_globals = fingerprints(inner, inner, [], {})  # Globals are described with the code.
        settings["settings"] = _digest([without_globals, profile_for(thing)])
    if _is_users(type(thing), package):
        texts = {name: each for name, each in getattr(thing, "__dict__", {}).items() if isinstance(each, str)}
        settings |= built_with(thing) | _fields_of(thing) | texts
    elif _is_code(thing) and not isinstance(thing, Model) and hasattr(thing, "__dict__"):
        settings |= {name: each for name, each in built_with(thing).items() if type(each) in (str, int, float, tuple)}
        settings["requirement"] = getattr(thing, "requirement", None)
    return settings


def _code_among(values: Iterable[Any], depth: int = 3) -> Parts:
    for value in values:
        if _is_code(value):
            yield _name_of(value), value
        elif isinstance(value, list | tuple | dict) and depth:
            yield from _code_among(value.values() if isinstance(value, dict) else value, depth - 1)


def _variables_among(values: Iterable[Any]) -> Parts:
    """The environment variables that these name, in case the code reads them."""
    for name in values:
        is_name = isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w+", name, re.ASCII)
        if is_name and (value := os.environ.get(name)) and not is_credential(name, value):
            yield f"environment.{name}", value


def _referred_to_by(function: Any, package: str) -> Parts:
    """Its defaults, closure and globals, what it takes from the user's other modules, and the variables it names."""
    if not isinstance(function := inspect.unwrap(function), FunctionType):
        return
    code, namespace = function.__code__, function.__globals__
    names = list(dict.fromkeys(_names(code)))
    values = {name: namespace[name] for name in names if name in namespace} | built_with(function)
    values |= {module.__name__: module for module in _imported_by(code, namespace, package)}
    waiting, seen = deque(values.items()), set[ModuleType]()
    while waiting:
        name, value = waiting.popleft()
        if not (inspect.ismodule(value) and _is_users(value, package)):
            yield name, value
        elif value not in seen:
            seen.add(value)
            waiting += ((f"{name}.{each}", vars(value)[each]) for each in names if each in vars(value))
    yield from _variables_among(_constants(code))


def _imported_by(code: CodeType, namespace: dict[str, Any], package: str) -> Iterator[ModuleType]:
    """The user's modules that are imported inside a function. They are loaded now, as they would be when it runs."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, taken, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with suppress(Exception):  # The function will meet the same error, and may expect it.
                top = step.argval.partition(".")[0]
                if level.argval or top == package or is_users_package(top):
                    yield __import__(step.argval, namespace, None, taken.argval or (), level.argval)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _imported_by(inner, namespace, package)


def _constants(code: CodeType) -> Iterator[Any]:
    for each in code.co_consts:
        yield from _constants(each) if inspect.iscode(each) else each if isinstance(each, tuple) else [each]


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
    if package in sys.stdlib_module_names or package in ("reflexion_agent", "smolagents", "__main__"):
        return package == "__main__"
    return {"site-packages", "dist-packages"}.isdisjoint(Path(_place_of(package)).parts)


def _place_of(package: str) -> str:
    if module := sys.modules.get(package):
        return str(getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), ""))
    spec = find_spec(package) if package.isidentifier() else None
    return spec.origin or next(iter(spec.submodule_search_locations or ()), "") if spec else ""


def _digest(value: Any) -> str:
    return f"digest {hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:8]}"
