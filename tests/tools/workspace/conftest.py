import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty workspace, of a user with no git settings."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "project").mkdir()
    return tmp_path.resolve() / "project"
