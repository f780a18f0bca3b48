"""The files of a saved agent that smolagents writes only for its own classes."""

import json
from pathlib import Path
from typing import Any

from reflexion_agent.saving.requirements import write_requirements

_APP = '''"""A chat page for the saved agent. In this folder: pip install -r requirements.txt, then python app.py."""

from pathlib import Path

from smolagents import GradioUI

from {module} import {kind}

# What cannot be saved, such as evaluators=, has to be passed again here. Loading names what is missing.
{variable} = {kind}.from_folder(Path(__file__).parent)

if __name__ == "__main__":
    # A public link would let anyone run code on this machine.
    GradioUI({variable}).launch(share=False)
'''


def finish_folder(folder: Path, kind: type, whole: dict[str, Any]) -> None:
    """`whole` is the agent's `to_dict()`."""
    saved = _settings_in(folder) | {"wrappers": whole["wrappers"]}
    (folder / "agent.json").write_text(json.dumps(saved, indent=4), encoding="utf-8")
    variable = f"agent_{whole['name']}" if whole["name"] else "agent"  # A manager's app.py imports it by this name.
    app = _APP.format(module=kind.__module__, kind=kind.__name__, variable=variable)
    (folder / "app.py").write_text(app, encoding="utf-8")
    write_requirements(folder, whole["requirements"], extras=["local"] if _has_local_model(whole) else [])


def read_folder(folder: Path) -> dict[str, Any]:
    """For `from_dict`, less the managed agents."""
    saved = _settings_in(folder)
    tools = [{"code": (folder / "tools" / f"{name}.py").read_text(encoding="utf-8")} for name in saved["tools"]]
    return saved | {"tools": tools, "managed_agents": []}


def _settings_in(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / "agent.json").read_bytes()))


def _has_local_model(saved: dict[str, Any]) -> bool:
    is_local = any(isinstance(each, dict) and each.get("class") == "LocalModel" for each in saved.values())
    return is_local or any(map(_has_local_model, saved["managed_agents"]))
