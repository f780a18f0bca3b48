"""The files of a saved agent that smolagents writes only for its own classes."""

import json
from pathlib import Path
from typing import Any

from smolagents import MultiStepAgent

from reflexion_agent.actors.watching import staff_of
from reflexion_agent.models.chat import is_embedded
from reflexion_agent.saving.requirements import write_requirements
from reflexion_agent.saving.wrappers import MODELS, export_wrappers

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


def finish_folder(folder: Path, agent: MultiStepAgent) -> None:
    """After smolagents has saved the unwrapped agent there."""
    saved = _settings_in(folder) | {"wrappers": export_wrappers(agent)}
    (folder / "agent.json").write_text(json.dumps(saved, indent=4), encoding="utf-8")
    variable = f"agent_{agent.name}" if agent.name else "agent"  # A manager's app.py imports it by this name.
    app = _APP.format(module=type(agent).__module__, kind=type(agent).__name__, variable=variable)
    (folder / "app.py").write_text(app, encoding="utf-8")
    models = [getattr(member, role, None) for member in (agent, *staff_of(agent)) for role in MODELS]
    write_requirements(folder, saved["requirements"], extras=["local"] if any(map(is_embedded, models)) else [])


def read_folder(folder: Path) -> dict[str, Any]:
    """For `from_dict`, less the managed agents."""
    saved = _settings_in(folder)
    tools = [{"code": (folder / "tools" / f"{name}.py").read_text(encoding="utf-8")} for name in saved["tools"]]
    return saved | {"tools": tools, "managed_agents": []}


def _settings_in(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / "agent.json").read_bytes()))
