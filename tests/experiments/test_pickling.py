import linecache
import pickle

import pytest

pickling = pytest.importorskip("reflexion_agent.experiments.workers.pickling")

CELL = '''\
from smolagents import tool
NOT_NEEDED = "a private note"
RATE = 3

def make_tool():
    @tool
    def triple(number: int) -> int:
        """Triples a number.

        Args:
            number: The number.
        """
        return number * RATE

    return triple
'''


def test_a_notebook_cell_that_makes_a_tool_works_where_its_source_is_unknown(monkeypatch):
    name, namespace = "/notebook/cell-1.py", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, name, (0, None, CELL.splitlines(keepends=True), name))
    exec(compile(CELL, name, "exec"), namespace)
    pickled = pickling.dumps(namespace["make_tool"])
    del linecache.cache[name]

    assert pickle.loads(pickled)()(2) == 6
    assert b"a private note" not in pickled
