"""A function that serves as a model is known to the cache by the globals that it reads, too."""

import pytest
from smolagents import ChatMessage

from reflexion_agent import CachedModel

MODULE = """
NAME, SIZE, API_KEY, calls = "small", 1, "first", 0

def size():
    return SIZE + 0

def ask(messages):
    global calls
    calls += bool(API_KEY)
    return f"{NAME} {size()}"
"""


def reply_of(source, cache):
    """The reply, and whether the function was called for it."""
    module = {}
    exec(source, module)
    before = module["calls"]
    reply = CachedModel(module["ask"], cache).generate([ChatMessage(role="user", content="Hello")])
    return reply.content, module["calls"] > before


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('"small"', '"large"', ("large 1", True)),
        (", 1,", ", 2,", ("small 2", True)),
        ("SIZE + 0", "SIZE + 5", ("small 6", True)),
        ('"first", 0', '"second", 7', ("small 1", False)),
    ],
    ids=["text", "a helper's number", "a helper's code", "a key and a counter"],
)
def test_a_reply_is_given_again_only_while_what_shapes_it_is_the_same(tmp_path, old, new, expected):
    assert reply_of(MODULE, tmp_path / "replies.db") == ("small 1", True)
    assert reply_of(MODULE.replace(old, new), tmp_path / "replies.db") == expected


def test_a_reply_that_was_kept_without_the_globals_is_still_found(tmp_path, monkeypatch):
    with monkeypatch.context() as older_format:
        older_format.setattr("reflexion_agent.models.fingerprint._globals_of", lambda routine: {})
        assert reply_of(MODULE, tmp_path / "cache.db") == ("small 1", True)
    assert reply_of(MODULE, tmp_path / "cache.db") == ("small 1", False)
