import tempfile
from itertools import count
from types import SimpleNamespace

from reflexion_agent.support import processes


def time_runs_out_when_stuck(monkeypatch, folder):
    """A child's clock stands still until it makes a file named `stuck`, and then any timeout has passed."""
    days = count(86_400, 86_400)
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    clock = SimpleNamespace(monotonic=lambda: next(days) if any(folder.rglob("stuck")) else 0)
    monkeypatch.setattr(processes, "time", clock)
