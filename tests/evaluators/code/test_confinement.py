import shutil
import socket
import subprocess
import sys

import pytest

from reflexion_agent import Context
from reflexion_agent.evaluators import PythonTests, RustTests
from reflexion_agent.support.processes import why_unconfined

needs_landlock = pytest.mark.skipif(bool(why_unconfined()), reason=f"this system cannot confine: {why_unconfined()}")
needs_rustc = pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")


@pytest.fixture
def notes(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    return tmp_path / "notes.txt"


def python(statement, tests="assert one() == 1", **options):
    answer = f"import os, shutil, socket, subprocess\ndef one():\n    {statement}\n    return 1"
    return PythonTests(tests, timeout=300, **options).evaluate(answer, Context())


def rust(statement):
    answer = f"fn one() -> i32 {{ {statement}; 1 }}"
    return RustTests("assert_eq!(one(), 1);", timeout=300).evaluate(answer, Context())


@needs_landlock
@pytest.mark.parametrize(
    "statement",
    [
        "open('{notes}', 'w').write('theirs')",
        "os.remove('{notes}')",
        "shutil.rmtree('{notes.parent}')",
        "open('{notes}.new', 'x')",
        "os.symlink('{notes}', 'link'); open('link', 'a').write('theirs')",
        "raise ValueError(open('{notes}').read())",
        "raise ValueError(subprocess.getoutput('echo theirs > {notes}'))",
    ],
)
def test_python_code_cannot_change_or_read_the_users_files(notes, statement):
    verdict = python(statement.format(notes=notes))
    assert verdict.passed is False
    assert "Permission denied" in verdict.findings[0].found
    assert [path.read_text() for path in notes.parent.iterdir()] == ["mine"]


@needs_landlock
@needs_rustc
@pytest.mark.parametrize("statement", ['std::fs::write("{}", "theirs").unwrap()', 'include_str!("{}")'])
def test_nor_can_rust_code_or_its_compiler(notes, statement):
    assert "Permission denied" in rust(statement.format(notes)).findings[0].found
    assert notes.read_text() == "mine"


@needs_landlock
def test_the_code_cannot_reach_a_server():
    if pytest.importorskip("py_landlock").get_abi_version() < 4:
        pytest.skip("Landlock has rules for TCP only since Linux 6.7")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "PermissionError" in python(f"socket.create_connection({server.getsockname()})").findings[0].found


@pytest.mark.parametrize(
    "statement",
    [
        "os.mkdir('a'); open('a/b', 'w').write('c'); os.rename('a/b', 'b'); print(file=open(os.devnull, 'w'))",
        "import tempfile, sqlite3; sqlite3.connect(tempfile.mktemp()).execute('create table a(b)')",
        "import numpy; numpy.eye(2) @ numpy.eye(2)",
        "import multiprocessing; multiprocessing.Pool(1).map(abs, [1])",
        "import asyncio; asyncio.run(asyncio.sleep(0))",
        "import sys; subprocess.run([sys.executable, '-c', 'import yaml'], check=True)",
    ],
)
def test_ordinary_code_still_runs(statement):
    assert python(statement).reason == "1 of 1 tests passed."


@needs_landlock
def test_tests_that_need_the_users_files_say_how_to_get_them(notes):
    tests = f"assert one() == open('{notes}').read().count('m')"
    verdict = python("pass", tests)
    assert verdict.passed is None
    assert "confine=False" in verdict.reason
    assert python("pass", tests, confine=False).passed is True


def test_a_system_that_cannot_confine_says_so_once():
    program = """
import py_landlock
from reflexion_agent import Context
from reflexion_agent.evaluators import PythonTests

def absent():
    raise py_landlock.LandlockNotAvailableError("no Landlock")

py_landlock.get_abi_version = absent
for _ in range(2):
    assert PythonTests("assert one == 1", timeout=300).evaluate("one = 1", Context()).passed
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stderr.count("cannot confine the code under test (no Landlock)") == 1
