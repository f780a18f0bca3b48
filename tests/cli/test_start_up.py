import os
import subprocess
import sys

import pytest

from reflexion_agent.cli import COMMANDS
from tests.mock_provider import KEY, MockProvider

PROGRAM = """
import sys
from reflexion_agent.cli import main
try:
    main()
finally:
    print(*sys.modules, file=sys.stderr)
"""


def run(*args):
    """The command's output, and the modules that it loaded."""
    keys = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}
    command = [sys.executable, "-c", PROGRAM, *map(str, args)]
    ended = subprocess.run(command, capture_output=True, text=True, env=os.environ | keys, check=True)
    return ended.stdout, set(ended.stderr.splitlines()[-1].split())


def test_help_lists_every_command_and_loads_no_heavy_module():
    printed, modules = run("--help")
    assert all(f"\n  {name} " in printed for name in COMMANDS)
    assert not modules & {"smolagents", "litellm", "pydantic", "jinja2", "rich", "PIL"}


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_its_own_help(reflexion, name):
    status, printed, _ = reflexion(name, "--help")
    assert status == 0
    assert printed.startswith(f"Usage: reflexion {name} ")
    assert len(printed.splitlines()) > 4


def test_a_mistyped_command_is_refused(reflexion):
    status, _, error = reflexion("rnu", "run")
    assert (status, "No such command 'rnu'" in error) == (2, True)


@pytest.mark.parametrize("model", ["openai/gpt-4.1-mini", "anthropic/claude-haiku-4-5"])
def test_a_replay_does_not_import_litellm(reflexion, model, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with MockProvider("<code>final_answer('Paris')</code>") as provider:
        args = ["run", "Name a city.", "--criteria", "At most 3 words.", "--model", model, "--api-base", provider.url]
        args += ["--store", tmp_path / "store.db", "--run-id", "city"]
        assert reflexion(*args)[0] == 0
        printed, modules = run(*args)
    assert ("Paris" in printed, len(provider.requests)) == (True, 1)
    assert "litellm" not in modules
