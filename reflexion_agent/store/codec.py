"""Events as JSON data, and back.

An event is `{"kind": ..., "data": {...}}`. The kinds below and the names of the fields are the stored format, and no
class is ever named in it. A new field needs a default, and a migration so that older versions refuse the file.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from reflexion_agent.core import events
from reflexion_agent.core.events import Event
from reflexion_agent.store.values import decode_value, encode_value, is_exact

Record = dict[str, Any]

_EVENTS: dict[str, type[Event]] = {
    "run_started": events.RunStarted,
    "attempt_finished": events.AttemptFinished,
    "verdict_given": events.VerdictGiven,
    "reflection_written": events.ReflectionWritten,
    "reopened": events.Reopened,
    "effect_noted": events.EffectNoted,
    "approved": events.Approved,
    "limit_reached": events.LimitReached,
    "run_complete": events.RunComplete,
}
_KINDS = {event_type: kind for kind, event_type in _EVENTS.items()}
_MEMO = dict[str, Any]


def encode(event: Event) -> Record:
    """The event as data that `json.dumps` accepts."""
    if type(event) not in _KINDS:
        raise TypeError(f"Only a run's events can be stored, not a {type(event).__name__}.")
    return {"kind": _KINDS[type(event)], "data": _encoded(event, type(event))}


def decode(record: Record) -> Event:
    try:
        event: Event = _decoded(record["data"], _EVENTS[record["kind"]])
        if isinstance(event, events.EffectNoted) and not is_exact(record["data"]["value"]):
            event = replace(event, altered=True)
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        raise ValueError(f"This is not a stored event ({type(error).__name__}: {error}).") from error
    return event


def has_altered_answer(record: Record) -> bool:
    """Whether this is an attempt whose answer does not come back as it was given."""
    return record["kind"] == "attempt_finished" and not is_exact(record["data"]["attempt"]["answer"])


def _encoded(value: Any, hint: Any) -> Any:
    if hint is Any:
        return encode_value(value)
    if hint == _MEMO:
        # An evaluator can work out again what is missing from its memo, but would be misled by a stand-in.
        return encode_value({key: item for key, item in value.items() if is_exact(encode_value({key: item}))})
    if _is_record(hint):
        return {name: _encoded(getattr(value, name), inner) for name, inner in _hints(hint).items()}
    if get_origin(hint) is tuple:
        return [_encoded(item, get_args(hint)[0]) for item in value]
    if get_origin(hint) is Mapping:
        return {key: _encoded(item, get_args(hint)[1]) for key, item in value.items()}
    # Evaluators are not held to the hints: a reason may be a number, and a score may be NumPy's.
    if hint is str:
        return str(value)
    if value is not None and float in (hint, *get_args(hint)):
        return float(value)
    return int(value) if hint is int else value


def _decoded(data: Any, hint: Any) -> Any:
    if hint is Any or hint == _MEMO:
        return decode_value(data)
    if _is_record(hint):
        return hint(**{name: _decoded(item, _hints(hint)[name]) for name, item in data.items()})
    if get_origin(hint) is tuple:
        return tuple(_decoded(item, get_args(hint)[0]) for item in data)
    if get_origin(hint) is Mapping:
        return {key: _decoded(item, get_args(hint)[1]) for key, item in data.items()}
    return data


def _is_record(hint: Any) -> bool:
    return is_dataclass(hint)


@cache
def _hints(record_type: Any) -> dict[str, Any]:
    hints = get_type_hints(record_type)
    return {field.name: hints[field.name] for field in fields(record_type)}
