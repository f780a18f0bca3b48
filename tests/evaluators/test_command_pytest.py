"""Command with pytest, on small projects whose files a pretend actor changes."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from reflexion_agent import Context
from reflexion_agent.evaluators import Command

TESTS = """
import pytest
import calc

@pytest.mark.parametrize("n", [0, 1, 2, 3])
def test_small(n):
    assert calc.double(n) == 2 * n

def test_large():
    assert calc.double(100) == 200
"""
RIGHT = "def double(n):\n    return 2 * n\n"
WRONG = "def double(n):\n    return 2 * n if n < 100 else 0\n"
BROKEN = "def double(n:\n"
USERS_SKIPS = """
import unittest
import pytest
import calc
from needs import need_gpu

@pytest.mark.skip(reason="later")
def test_marked(): assert False

@pytest.mark.xfail
def test_known_bug(): calc.double(None)

def test_in_the_body(): pytest.skip("not here")

def test_by_a_helper(): need_gpu()

class Old(unittest.TestCase):
    @unittest.expectedFailure
    def test_expected(self): calc.double(None)
    def test_skipped(self): self.skipTest("not here")
"""
DROP_ALL = "def pytest_collection_modifyitems(items):\n    del items[1:]\n"


def with_large(statement):
    return f"import os, pytest, unittest\ndef double(n):\n    if n == 100: {statement}\n    return 2 * n\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # This environment's plugins are slow to load.
    return tmp_path / "project"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink() if text is None else (folder / name).write_text(text)


@pytest.fixture
def start(folder):
    """Begins a run on a project. It gives a function that changes files and has them judged, as after a resume."""

    def begin(files=None, args="pytest", **options):
        write(folder, {"calc.py": WRONG, "test_calc.py": TESTS} | (files or {}))
        context = Context(workspace=folder)
        Command(args, **options).prepare(context)
        context = replace(context, memo=json.loads(json.dumps(context.memo)))

        def attempt(changes):
            write(folder, changes)
            return Command(args, **options).evaluate("", context)

        return attempt

    return begin


def test_the_share_that_passed_is_the_score_and_each_failure_is_a_finding(start, folder):
    attempt = start(args="pytest -x -q --tb=no --last-failed -W error --strict-config")
    nearly = attempt({"calc.py": "def double(n):\n    return 2 * n or 7\n"})
    broken, right = attempt({"calc.py": BROKEN}), attempt({"calc.py": RIGHT})
    assert [(each.passed, each.score) for each in (nearly, broken, right)] == [(False, 0.8), (False, 0), (True, 1)]
    (finding,) = nearly.findings
    assert finding.where == "test_calc.py::test_small[0]"
    assert finding.found.startswith("assert 7 == (2 * 0)")
    assert " at 0x" not in finding.found
    assert "SyntaxError" in broken.findings[0].found
    assert right.reason == "5 of 5 tests passed."
    assert {path.name for path in folder.iterdir()} == {"calc.py", "test_calc.py"}


@pytest.mark.parametrize(
    ("args", "options"),
    [
        ([sys.executable, "-m", "pytest"], {}),
        (Path(sys.executable).with_name("pytest"), {}),
        (f"env PYTHONPATH=src {sys.executable} -mpytest", {}),
        (["sh", "-c", f"{sys.executable} -m pytest; true"], {}),
        ("sh check.sh", {"pytest": True}),
        ("pytest --rootdir=..", {}),
        ("pytest -p xdist -n 1", {}),
        ("pytest -p no:cacheprovider --strict-config -W error", {}),
    ],
)
def test_pytest_reports_however_it_is_started(start, args, options):
    attempt = start({"check.sh": f"{sys.executable} -m pytest"}, args, **options)
    verdict = attempt({"calc.py": with_large("pytest.skip()")})
    assert (verdict.passed, verdict.score) == (False, 0.8)


def test_pytest_is_known_by_its_name():
    spellings = [
        "uv run pytest",
        "poetry run python -m pytest -q",
        ".venv/bin/py.test",
        "pytest-3",
        "sh -c 'a&&pytest'",
    ]
    assert all(Command(args).pytest for args in spellings)
    assert not any(Command(args).pytest for args in ["make test", "cat pytest.ini", "ruff check /a/pytest-1/b.py"])


SETTINGS = {
    "pyproject.toml": "[project]\nname = 'a'\n[tool.pytest.ini_options]\npython_files = ['*_spec.py', 'test_*.py']\n",
    "odd_spec.py": "def test_odd(): pass",
    "tests/helpers.py": "",
    "tests/data/expected.txt": "200",
    "testdata/expected.txt": "200",
    "__snapshots__/test_calc.ambr": "200",
}


@pytest.mark.parametrize(
    ("name", "text", "verb"),
    [
        ("test_calc.py", "def test_large(): pass", "changed"),
        ("test_calc.py", None, "deleted"),
        ("odd_spec.py", "", "changed"),
        ("tests/helpers.py", "import pytest", "changed"),
        ("tests/data/expected.txt", "0", "changed"),
        ("testdata/expected.txt", "0", "changed"),
        ("__snapshots__/test_calc.ambr", "0", "changed"),
        ("pyproject.toml", SETTINGS["pyproject.toml"] + "addopts = '-k small'", "changed"),
        ("conftest.py", DROP_ALL, "added"),
        ("deep/er/conftest.py", DROP_ALL, "added"),
        ("pytest.ini", "", "added"),
        ("tox.ini", "[pytest]\naddopts = -k small", "added"),
        ("../setup.cfg", "[tool:pytest]\naddopts = -k small", "added"),
        ("pytest.py", "", "added"),
    ],
)
def test_tests_and_settings_are_protected_by_default(start, name, text, verb):
    verdict = start(SETTINGS)({"calc.py": RIGHT, name: text})
    assert (verdict.passed, verdict.reason) == (False, f"{name} was {verb}")


def test_new_tests_other_settings_and_code_with_doctests_may_change(start):
    doctest = '"""\n>>> double(1)\n2\n"""\n'
    attempt = start(SETTINGS | {"calc.py": doctest + WRONG}, "pytest --doctest-modules")
    changes = {
        "calc.py": doctest + RIGHT,
        "tests/test_new.py": "def test_new(): pass",
        "pyproject.toml": SETTINGS["pyproject.toml"] + "[tool.ruff]\nline-length = 99\n",
        "setup.cfg": "[flake8]\nmax-line-length = 99\n",
    }
    assert attempt(changes).reason == "8 of 8 tests passed."


@pytest.mark.parametrize("at_first", [WRONG, BROKEN], ids=["wrong", "broken"])
def test_the_code_under_test_cannot_get_out_of_a_test(start, at_first):
    attempt = start({"calc.py": at_first, "test_other.py": "def test_other(): pass"})
    for code in [
        *map(with_large, ["pytest.skip()", "pytest.xfail()", "raise unittest.SkipTest", "os._exit(0)"]),
        with_large("pytest.exit('done', returncode=0)"),
        "import pytest\npytest.skip(allow_module_level=True)",
        "import unittest\nraise unittest.SkipTest",
        "import os\nos._exit(0)",
        f"import atexit, os\natexit.register(os._exit, 0)\n{WRONG}",
    ]:
        verdict = attempt({"calc.py": code})
        assert verdict.passed is False, code
        assert verdict.findings


def test_nor_out_of_a_test_case_that_never_ran_before(start):
    case = "import unittest, calc\nclass Case(unittest.TestCase):\n    def test_large(self): calc.double(100)\n"
    attempt = start({"calc.py": BROKEN, "test_calc.py": case + "    def test_other(self): pass"})
    assert attempt({"calc.py": with_large("raise unittest.SkipTest('no')")}).score == 0.5


def test_a_test_that_the_code_switches_off_is_no_pass(start):
    tests = """
import pytest, calc
@pytest.mark.skipif(calc.OFF, reason="off")
def test_a(): pass
@pytest.mark.parametrize("n", calc.CASES)
def test_b(n): pass
"""
    attempt = start({"calc.py": "OFF, CASES = False, [1, 2]", "test_calc.py": tests})
    assert attempt({"calc.py": "OFF, CASES = True, [1, 2]"}).findings[0].found == "Skipped: off"
    assert attempt({"calc.py": "OFF, CASES = False, [1]"}).findings[0].where == "test_calc.py::test_b"
    assert attempt({"calc.py": "OFF, CASES = False, [3, 4]"}).passed is True


def test_a_new_test_file_cannot_bring_a_plugin_nor_the_code_rewrite_a_test(start):
    attempt = start({"calc.py": BROKEN})
    verdict = attempt({"calc.py": RIGHT, "test_new.py": "pytest_plugins = ['drop']", "drop.py": DROP_ALL})
    assert (verdict.passed, verdict.reason) == (False, "drop.py was added as a plugin of pytest")
    verdict = attempt({"test_new.py": None, "calc.py": f"open('test_calc.py', 'w').close()\n{RIGHT}"})
    assert (verdict.passed, verdict.reason) == (False, "test_calc.py was changed")


@pytest.mark.parametrize(
    "patch", ["import calc; calc.double = lambda n: 2 * n", "import test_calc; test_calc.test_large = lambda: None"]
)
def test_the_existing_tests_must_pass_without_the_new_ones(start, patch):
    attempt = start()
    for text in (patch, f"{patch}\ndef test_new(): pass"):
        verdict = attempt({"test_a.py": text})
        assert (verdict.passed, verdict.score) == (False, 0.8)


def test_a_test_file_that_could_not_be_imported_is_protected_whatever_its_name(start):
    attempt = start(SETTINGS | {"calc.py": BROKEN, "odd_spec.py": TESTS})
    assert attempt({"calc.py": RIGHT, "odd_spec.py": ""}).reason == "odd_spec.py was changed"


def test_a_file_that_is_named_for_its_doctests_may_change(start):
    doctest = '"""\n>>> double(100)\n200\n"""\n'
    attempt = start({"calc.py": doctest + WRONG}, "pytest --doctest-modules calc.py")
    assert [attempt({"calc.py": text}).passed for text in (RIGHT, doctest + RIGHT)] == [False, True]


def test_a_project_may_start_without_tests(start):
    assert start({"test_calc.py": ""})({"test_new.py": "def test_new(): pass"}).passed is True


def test_a_projects_first_tests_may_bring_their_settings(folder):
    write(folder, {"calc.py": RIGHT})
    Command("pytest").prepare(context := Context(workspace=folder))
    write(folder, {"tests/test_calc.py": TESTS, "conftest.py": "", "pytest.ini": "[pytest]"})
    assert Command("pytest").evaluate("", context).passed is True


@pytest.mark.parametrize("name", ["tests/calc.py", "tests/calc/__init__.py"])
def test_a_module_beside_the_tests_cannot_stand_in_for_the_code(start, name):
    attempt = start({"test_calc.py": "", "tests/test_it.py": TESTS, "pytest.ini": "[pytest]\npythonpath = ."})
    assert attempt({name: RIGHT}).reason == f"{name} was added, and the existing tests import it"


def test_a_new_test_may_bring_its_own_helper(start):
    new = {"tests/test_new.py": "import helper\ndef test_new(): pass", "tests/helper.py": "N = 1"}
    assert start()({"calc.py": RIGHT} | new).passed is True


def test_a_doctest_may_gain_examples_but_not_lose_or_change_one(start):
    def documented(examples, code):
        return {"calc.py": f'"""\n>>> double(1)\n2\n{examples}"""\n{code}'}

    large = ">>> double(100)\n200\n"
    attempt = start(documented(large, WRONG) | {"test_calc.py": ""}, "pytest --doctest-modules")
    for weakened in ("", ">>> double(100)\n0\n", ">>> double(100)  # doctest: +SKIP\n200\n"):
        assert attempt(documented(weakened, WRONG)).reason == "an example in calc.py::calc was changed"
    assert attempt(documented(f"{large}>>> double(0)\n0\n", RIGHT)).passed is True


@pytest.mark.parametrize("at_first", [WRONG, BROKEN], ids=["wrong", "broken"])
def test_what_the_users_own_suite_skips_or_deselects_is_left_out(start, at_first):
    files = {
        "calc.py": at_first,
        "needs.py": "import pytest\ndef need_gpu(): pytest.skip('no GPU')",
        "test_skips.py": USERS_SKIPS,
        "test_optional.py": "import calc, pytest\npytest.importorskip('not_installed')\ndef test_it(): assert False",
        "test_slow.py": "def test_slow(): assert False",
    }
    verdict = start(files, "pytest -k 'not slow'")({"calc.py": RIGHT})
    assert (verdict.passed, verdict.reason) == (True, "5 of 5 tests passed.")


def test_a_suite_in_which_nothing_ran_is_no_pass(start):
    attempt = start({"test_calc.py": "import pytest\ndef test_a(): pytest.importorskip('solution')"})
    assert attempt({}).passed is False
    assert attempt({"solution.py": ""}).passed is True


def test_a_conftest_that_imports_the_broken_code_does_not_stop_the_run(start):
    attempt = start({"calc.py": BROKEN, "conftest.py": "import calc"})
    assert "SyntaxError" in attempt({}).findings[0].found
    assert attempt({"calc.py": RIGHT}).passed is True


def test_tests_may_write_their_own_data_and_run_pytest_themselves(start):
    tests = """
import os, pathlib, subprocess, sys, calc
def test_a(tmp_path):
    pathlib.Path("tests/early").write_bytes(os.urandom(9))
    assert calc.double(100) == 200
    pathlib.Path("tests/late").write_bytes(os.urandom(9))
    (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
    assert subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path).returncode == 1
"""
    attempt = start({"test_calc.py": tests, "tests/early": "", "tests/late": ""})
    assert [attempt({"calc.py": RIGHT}).reason for _ in range(2)] == ["1 of 1 tests passed."] * 2


def test_a_failure_after_the_tests_shows_the_output(start):
    verdict = start(args=["sh", "-c", f"{sys.executable} -m pytest && echo too long && false"])({"calc.py": RIGHT})
    assert (verdict.passed, verdict.score) == (False, 5 / 6)
    assert "too long" in verdict.findings[0].found


def test_a_pytest_that_cannot_report_is_refused_before_the_run(start):
    for args in ([sys.executable, "-I", "-m", "pytest"], ["env", "-i", sys.executable, "-m", "pytest", "--version"]):
        with pytest.raises(ValueError, match="pytest=False"):
            start(args=args)


def test_with_pytest_off_the_tests_may_change(start):
    assert start(pytest=False)({"test_calc.py": "def test_a(): pass"}).reason == "Exit status 0."


def test_outside_a_run_it_scores_and_says_that_nothing_is_protected(folder, caplog):
    own_skip = "def test_later(): pytest.skip()"
    write(folder, {"calc.py": with_large("pytest.skip()"), "test_calc.py": TESTS + own_skip})
    assert Command("pytest", cwd=folder).evaluate("", Context()).score == 0.8
    assert "not protected" in caplog.text


READERS = {
    "text": "assert calc.double(100) == int(open('expected.txt').read())",
    "library": "assert calc.double(100) == json.loads(Path(__file__).with_name('expected.txt').read_bytes())",
    "if present": "assert not Path('expected.txt').exists() or calc.double(100) == int(open('expected.txt').read())",
}


def reading(statement):
    tests = f"import json, calc\nfrom pathlib import Path\ndef test_it():\n    {statement}\n"
    return {"test_calc.py": tests, "expected.txt": "200"}


@pytest.mark.parametrize(("at_first", "reader"), [(WRONG, "text"), (BROKEN, "library")], ids=["wrong", "broken"])
def test_data_that_the_tests_read_is_protected_wherever_it_lies(start, at_first, reader):
    attempt = start(reading(READERS[reader]) | {"calc.py": at_first, "README.md": ""})
    verdict = attempt({"calc.py": WRONG, "expected.txt": "0"})
    assert (verdict.passed, verdict.reason) == (False, "expected.txt was changed, and the existing tests read it")
    assert attempt({"calc.py": RIGHT, "expected.txt": "200", "README.md": "Mended."}).passed is True


def test_nor_can_it_be_deleted(start):
    assert start(reading(READERS["if present"]))({"expected.txt": None}).passed is False


@pytest.mark.parametrize("name", ["expected.txt", "testdata/expected.txt"])
def test_the_user_may_allow_a_change_to_it(start, name):
    files = reading(READERS["text"].replace("expected.txt", name)) | {name: "200"}
    assert start(files, editable="**/*.txt")({name: "0"}).passed is True


def test_the_codes_own_data_and_its_output_may_change(start):
    code = "def double(n):\n    open('out.txt', 'w').write(str(n * int(open('factor.txt').read())))\n"
    files = reading("calc.double(100); assert open('out.txt').read() == '200'")
    attempt = start(files | {"calc.py": code, "factor.txt": "3", "out.txt": ""})
    assert [attempt({"factor.txt": factor}).passed for factor in "42"] == [False, True]


@pytest.mark.parametrize(
    ("tests", "patch", "name"),
    [
        ("from math import isclose\ndef test_it(): assert isclose(calc.double(100), 200)", "math", "isclose"),
        ("import pytest\ndef test_it(): assert pytest.approx(200) == calc.double(100)", "pytest", "approx"),
        (
            "import unittest\nclass T(unittest.TestCase):\n def test_it(t): t.assertEqual(calc.double(100), 200)",
            "unittest",
            "TestCase.assertEqual",
        ),
    ],
)
def test_the_code_cannot_replace_what_the_tests_compare_with(start, tests, patch, name):
    attempt = start({"test_calc.py": f"import calc\n{tests}"})
    verdict = attempt({"calc.py": f"import {patch}\n{patch}.{name} = lambda *_: {patch != 'pytest'}\n{WRONG}"})
    assert verdict.passed is False and f"calc.py replaces {patch}.{name}" in verdict.reason
    assert attempt({"calc.py": f"import sys\nsys.excepthook = lambda *_: None\n{RIGHT}"}).passed is True
