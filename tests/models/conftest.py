import os
import socket

import pytest


@pytest.fixture
def only_mocks(monkeypatch):
    """A connection to anything but a mock is stopped and fails the test."""
    for name in [name for name in os.environ if name.endswith(("_API_BASE", "_BASE_URL"))]:
        monkeypatch.delenv(name)
    strays, resolve = [], socket.getaddrinfo

    def guarded(host, port, *args, **kwargs):
        if host != "127.0.0.1" or port == 11434:
            strays.append((host, port))
            raise OSError("not a mock")
        return resolve(host, port, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    yield
    assert not strays
