import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from smolagents import FinalAnswerTool

from reflexion_agent.choosing import announce

settings.register_profile("any_machine", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("any_machine")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(autouse=True)
def _away_from_the_users_keys_and_folders(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name in ("REFLEXION_MODEL", "REFLEXION_SLOTS"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("REFLEXION_DATA_DIR", str(tmp_path / "user-data"))
    monkeypatch.setenv("PYTHON_DOTENV_DISABLED", "1")


@pytest.fixture(autouse=True)
def _this_environments_programs_come_first(monkeypatch):
    """A command such as `pytest` is the one installed with the project, whether or not its environment is active."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture(autouse=True)
def _no_model_has_been_announced():
    announce.cache_clear()


@pytest.fixture(autouse=True)
def _final_answer_keeps_its_source():
    """A remote executor of smolagents' marks the class itself, after which no agent in the process could be saved."""
    yield
    vars(FinalAnswerTool.forward).pop("__source__", None)


@pytest.fixture(autouse=True)
def step_clock(monkeypatch):
    """The clock of a step's time limit. It stands still until a test adds to `now`."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("reflexion_agent.support.supervision.time", clock)
    return clock


@pytest.fixture
def shared_data():
    """The folder of public data sets, which are not part of the project."""
    folder = Path(os.environ.get("REFLEXION_PUBLIC_DATA", SHARED_DATA))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent; set REFLEXION_PUBLIC_DATA to their folder")
    return folder


@pytest.fixture
def reflexion(capsys):
    """Runs the command, and gives its exit status, standard output and standard error."""
    from reflexion_agent.cli import main

    def run(*args):
        with pytest.raises(SystemExit) as ended:
            main([str(arg) for arg in args])
        return (ended.value.code, *capsys.readouterr())

    return run
