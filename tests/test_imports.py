import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "reflexion_agent"

# Lowest first. A module may import from its own layer and from those before it.
LAYERS = [
    "text errors usage verdicts attempts chat prompts files records intervals redaction database",
    "events progress results budget keeping",
    "evaluators trial categories reflection feedback notes out_of_steps strategies stopping repair",
    "loop",
    "models store dialect identity",
    "agent actor run settings interpreter compact grammar managed saving full_result display",
    "__init__ testing",
    "experiments report",
    "cli __main__",
]
LAYER_OF = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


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


def test_imports_point_one_way():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        own = LAYER_OF[path.relative_to(PACKAGE).parts[0].removesuffix(".py")]
        for module in imports_of(path):
            package, _, rest = module.partition(".")
            if package == "reflexion_agent" and LAYER_OF.get(rest.split(".")[0], LAYER_OF["__init__"]) > own:
                upward.append(f"{path.relative_to(PACKAGE)} imports {module}")
    assert upward == []


def test_the_loop_knows_no_library():
    packages = {module.split(".")[0] for module in imports_of(PACKAGE / "loop.py")}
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
