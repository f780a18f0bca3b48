"""MCP tools, read as the protocol says.

The adapter behind smolagents' MCPClient gives an error as a result, refuses an empty result, keeps only the first of
several items, and drops a tool's hints and the list of its required arguments. It has no public way to them, so they
are taken from the closures of the tool that it made.
"""

import base64
import inspect
import io
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from PIL import Image
from smolagents import Tool

_ADAPTER = "mcpadapt.smolagents_adapter"


class McpToolError(RuntimeError):
    """The server ran the tool, and it failed."""


class McpTool(Tool):
    skip_forward_signature_validation = True

    def __init__(self, adapted: Any, request: Callable[[dict[str, Any]], Any], spec: Any) -> None:
        required = spec.inputSchema.get("required", ())
        self._request, self._is_structured = request, adapted.structured_output
        self._schemas = spec.inputSchema.get("properties", {})
        self.name, self.description = adapted.name, adapted.description
        self.output_type, self.output_schema = adapted.output_type, adapted.output_schema
        self.inputs = {
            # The adapter calls any argument a string that names no single type.
            name: {**given, "type": given["type"] if "type" in self._schemas[name] else "any"}
            | ({} if name in required else {"nullable": True})
            for name, given in adapted.inputs.items()
        }
        self.is_read_only = bool(spec.annotations and spec.annotations.readOnlyHint)
        self.is_initialized = True

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        given = dict(zip(self.inputs, args, strict=False)) | kwargs
        result = self._request({name: value for name, value in given.items() if self._takes(name, value)})
        parts = [_content_of(item) for item in result.content]
        if result.isError:
            raise McpToolError("\n".join(map(str, parts)) or f"{self.name} failed, and the server gave no reason.")
        if result.structuredContent is not None and self._is_structured:
            return result.structuredContent
        if self._is_structured:
            parts = [_parsed(part) for part in parts]
        if all(isinstance(part, str) for part in parts):
            return "\n".join(parts)
        return parts[0] if len(parts) == 1 else parts

    def _takes(self, name: str, value: Any) -> bool:
        """A model passes None for an argument that it means to leave out."""
        return value is not None or '"null"' in json.dumps(self._schemas.get(name))


def read_by_spec(tool: Any) -> Any:
    """Our reading of a tool from an MCPClient. Any other tool is returned as it is."""
    if type(tool).__module__ != _ADAPTER:
        return tool
    request = inspect.getclosurevars(type(tool).forward).nonlocals["func"]
    session, name = request.args
    client = inspect.getclosurevars(request.func).nonlocals["self"]
    specs = client.mcp_tools[client.sessions.index(session)]
    return McpTool(tool, request, next(spec for spec in specs if spec.name == name))


def _content_of(item: Any) -> Any:
    match item.type:
        case "text":
            return item.text
        case "image":
            return Image.open(io.BytesIO(base64.b64decode(item.data)))
        case "audio":
            return base64.b64decode(item.data)
        case "resource":
            return item.resource.text if hasattr(item.resource, "text") else base64.b64decode(item.resource.blob)
    return str(item.uri)


def _parsed(part: Any) -> Any:
    with suppress(ValueError):
        return json.loads(part) if isinstance(part, str) else part
    return part
