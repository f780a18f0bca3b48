import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "reflexion_agent"


def imports_of(path):
    """The modules that a file imports when it runs; those under TYPE_CHECKING are left out."""
    pending = [ast.parse(path.read_text(encoding="utf-8"))]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            pending.extend(ast.iter_child_nodes(node))


def test_the_loop_knows_no_library():
    packages = {module.split(".")[0] for module in imports_of(PACKAGE / "core" / "loop.py")}
    assert packages <= {"reflexion_agent", *sys.stdlib_module_names} - {"sqlite3"}


HEAVY = {"litellm", "xllamacpp", "gguf", "scipy", "matplotlib", "distributed"}


# The command opens the store, which needs pydantic.
@pytest.mark.parametrize(
    ("module", "unwanted"), [("reflexion_agent", HEAVY | {"pydantic"}), ("reflexion_agent.cli", HEAVY)]
)
def test_importing_loads_nothing_heavy_and_opens_no_connection(module, unwanted):
    program = f"""
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event))
import {module}
print(*{unwanted}.intersection(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"
