"""A call's arguments: by name, however they were passed."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, cast

from smolagents import Tool

from reflexion_agent.support.equality import key_of
from reflexion_agent.tools.mcp import McpTool

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class ToolParameters:
    """Read from its inputs, since its own function may take anything."""

    def __init__(self, tool: Tool) -> None:
        self._name, own = tool.name, FunctionParameters(tool.forward)
        self.names = list(tool.inputs)
        self.takes_any_name = own.takes_any_name and not isinstance(tool, McpTool)
        declared = {name: spec["default"] for name, spec in tool.inputs.items() if "default" in spec}
        nullable = dict.fromkeys(name for name, spec in tool.inputs.items() if spec.get("nullable"))
        self.defaults = nullable | declared | own.defaults

    def named(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """Raises TypeError if the tool would not take them."""
        match args:
            case (dict() as packed,) if not kwargs and set(packed) <= set(self.names):  # smolagents unpacks it.
                args, kwargs = (), packed
        named = dict(zip(self.names, args, strict=False)) | dict(kwargs)
        fits = self.takes_any_name or set(self.defaults | named) == {*self.names, *self.defaults}
        if len(named) < len(args) + len(kwargs) or not fits:
            raise TypeError(f"{self._name} takes the arguments ({', '.join(self.names)}).")
        return named

    def spread(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """With what the caller left out."""
        return {name: self.defaults.get(name) for name in self.names} | arguments

    def telling(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Those that tell this call from others. Naming a default makes no other call."""
        defaults = {name: key_of(value) or "" for name, value in self.defaults.items()}
        return {name: value for name, value in arguments.items() if key_of(value) != defaults.get(name, "")}

    def call(self, tool: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        return tool(**arguments)


class FunctionParameters:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._signature = _signature_of(function)
        kinds = {name: each.kind for name, each in self._signature.parameters.items()}
        self.names = list(kinds)
        self.defaults = _defaults_of(self._signature)
        self._variadic = {name for name, kind in kinds.items() if kind in _VARIADIC}
        self._keywords = next((name for name, kind in kinds.items() if kind is inspect.Parameter.VAR_KEYWORD), None)
        self.takes_any_name = self._keywords is not None

    def named(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return {name: value for name, value in bound.arguments.items() if name not in self._variadic or value}

    def spread(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """With `**options` spread out again."""
        named = {name: arguments.get(name) for name in self.names if name != self._keywords}
        return {**named, **arguments.get(self._keywords or "", {})}

    def telling(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A default that is not plain data, such as a client, would make every call unlike every other."""
        opaque = {name: value for name, value in self.defaults.items() if key_of(value) is None}
        return {name: value for name, value in arguments.items() if name not in opaque or value is not opaque[name]}

    def call(self, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        bound = inspect.BoundArguments(self._signature, cast(Any, arguments))
        return function(*bound.args, **bound.kwargs)


def _defaults_of(signature: inspect.Signature) -> dict[str, Any]:
    return {name: each.default for name, each in signature.parameters.items() if each.default is not each.empty}


def _signature_of(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # Some built-ins have none.
        return inspect.signature(lambda *args, **kwargs: None)
