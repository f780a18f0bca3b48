"""Getting a tool call from a model that can be held to a JSON schema."""

from collections.abc import Sequence
from typing import Any

from smolagents import Tool
from smolagents.models import get_tool_json_schema


def tool_call_format(tools: Sequence[Tool]) -> dict[str, Any]:
    """A response format that allows one call of one tool, as the JSON that `Model.parse_tool_calls` reads."""
    calls = [
        {
            "type": "object",
            "properties": {
                "name": {"const": tool.name},
                "arguments": get_tool_json_schema(tool)["function"]["parameters"],
            },
            "required": ["name", "arguments"],
        }
        for tool in tools
    ]
    return {"type": "json_schema", "json_schema": {"name": "tool_call", "schema": {"anyOf": calls}}}
