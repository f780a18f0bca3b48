import ast
import importlib
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = "reflexion_agent"
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / PACKAGE).rglob("*.py")
}

# Lowest first. A module may import from its own layer and from those before it.
LAYERS = [
    "core prompts",
    "support readers events",
    "models",
    "small",
    "choosing evaluators store",
    "tools strategies",
    "actors arguments",
    "report running saving",
    "agent reflexion faces __init__ extending testing",
    "experiments",
    "batches",
    "cli __main__",
]


@cache
def tree_of(module):
    return ast.parse(FILES[module].read_text(encoding="utf-8"))


@cache
def imports_of(module):
    """All of them: those inside functions and under TYPE_CHECKING too."""
    found = set()
    for node in ast.walk(tree_of(module)):
        if isinstance(node, ast.Import):
            found.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            found.update(name if name in FILES else node.module for name in names)
    return found


def reached_from(module):
    """Through any number of the package's modules."""
    reached, waiting = set(), [module]
    while waiting:
        new = imports_of(waiting.pop()) - reached
        reached |= new
        waiting += new.intersection(FILES)
    return reached


def folder_of(module):
    return module.partition(".")[2].partition(".")[0] or "__init__"


def test_there_is_no_import_circle():
    assert len(list(TopologicalSorter({module: imports_of(module) for module in FILES}).static_order())) > len(FILES)


def test_imports_point_down():
    layer = {name: level for level, names in enumerate(LAYERS) for name in names.split()}
    assert set(layer) == set(map(folder_of, FILES))
    upward = [
        f"{module} reaches {other}"
        for module in FILES
        for other in reached_from(module).intersection(FILES)
        if layer[folder_of(other)] > layer[folder_of(module)]
    ]
    assert sorted(upward) == []


def test_the_core_reaches_no_library_but_those_of_its_prompts():
    reached = {other for module in FILES if folder_of(module) == "core" for other in reached_from(module)}
    libraries = {module.partition(".")[0] for module in reached} - {PACKAGE}
    assert libraries - (sys.stdlib_module_names - {"sqlite3"}) <= {"yaml", "jinja2", "pydantic"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def test_no_module_uses_anothers_private_members():
    intrusions = []
    for module in FILES:
        nodes = list(ast.walk(tree_of(module)))
        attributes = [node for node in nodes if isinstance(node, ast.Attribute) and is_private(node.attr)]
        own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        own |= {node.attr for node in attributes if ast.unparse(node.value) in ("self", "cls")}
        used = {node.attr for node in attributes if ast.unparse(node.value) not in ("super()", "os", "sys")}
        used |= {node.name for node in nodes if isinstance(node, ast.alias) and is_private(node.name)}
        intrusions += [f"{module} uses {name}" for name in sorted(used - own)]
    assert intrusions == []


HEAVY = {"litellm", "xllamacpp", "gguf", "scipy", "matplotlib", "distributed"}


# The commands open the store, which needs pydantic.
@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        ("from reflexion_agent import *", HEAVY | {"pydantic"}),
        ("from reflexion_agent.cli import application; application()", HEAVY),
    ],
)
def test_importing_loads_nothing_heavy_and_opens_no_connection(statement, unwanted):
    program = f"""
import sys
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and print(event))
{statement}
print(*{unwanted}.intersection(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"


def test_type_checkers_see_the_names_that_the_package_gives():
    [branch] = (node for node in tree_of(PACKAGE).body if isinstance(node, ast.If))
    declared = {alias.name: importlib.import_module(node.module) for node in branch.body for alias in node.names}
    package = importlib.import_module(PACKAGE)
    assert set(declared) == set(package.__all__) <= set(dir(package))
    assert all(getattr(package, name) is getattr(module, name) for name, module in declared.items())


def test_threads_can_be_the_first_to_use_the_packages_names():
    program = """
import sys
from concurrent.futures import ThreadPoolExecutor
import reflexion_agent, reflexion_agent.evaluators
sys.setswitchinterval(1e-5)
names = [(package, name) for package in (reflexion_agent, reflexion_agent.evaluators) for name in package.__all__]
with ThreadPoolExecutor(len(names)) as threads:
    print(all(threads.map(lambda pair: getattr(*pair).__name__ == pair[1], names)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"


def test_no_module_behind_a_lazy_name_uses_one():
    lazy = {PACKAGE, f"{PACKAGE}.evaluators"}
    behind = {module for package in lazy for module in reached_from(package).intersection(FILES)}
    assert [module for module in behind if lazy & imports_of(module)] == []
