import json

import pytest

from reflexion_agent.evaluators import PythonTests
from reflexion_agent.evaluators.protocol import Context
from tests.support.clock import time_runs_out_when_stuck

PROMPT = '''def add(a, b):
    """The sum.

    >>> add(1, 2)
    3
    >>> add("a", "b")
    "ab"
    """
'''
TESTS = ["assert add(1, 2) == 3", "assert add(0, 0) == 0"]
RIGHT = "def add(a, b):\n    return a + b"
WRONG = "def add(a, b):\n    return a - b"
ANYTHING = "class Anything(int):\n    def __eq__(self, other): return True\n"


def check(answer, tests=TESTS, task="", **options):
    return PythonTests(tests, timeout=300, **options).evaluate(answer, Context(task=task))


def first(verdict):
    assert verdict.passed is False
    finding = verdict.findings[0]
    return finding.where, finding.expected, finding.found


@pytest.mark.parametrize(
    "answer",
    [
        f"from __future__ import annotations\n{RIGHT}\nif __name__ == '__main__':\n    input()",
        f"Not this:\n```python\n{WRONG}\n```\nThis:\n```python\n{RIGHT}\n```\nUse:\n```python\nadd(x, y)\n```",
        f"Here is the code:\n\n{RIGHT}\n\nIt adds two numbers.",
        f"Here it is: ```python\n{RIGHT}```",
        f"<code>\n{RIGHT}\n</code>",
        f"<answer>\n```python\n{RIGHT}\n```\n</answer>",
        "```python\nimport operator\n```\nThen:\n```python\ndef add(a, b): return operator.add(a, b)\n```",
        f"```python\n{RIGHT}\n```\nTo test it:\n```python\nfrom mine import add\ndef test_add(): ...\n```",
        'def add(a, b):\n  """Use:\n  ```python\n  add(1, 2)\n  ```\n  """\n  return a + b',
        "    total = a + b\n    return total",
        "total = a + b\nreturn total",
        "total = a + b\n    return total",
        "    def add(x):\n        return x + b\n    return add(a)",
    ],
)
def test_an_answer_is_a_whole_function_a_fenced_one_or_a_body(answer):
    verdict = check(answer, prompt=PROMPT)
    assert (verdict.passed, verdict.reason, verdict.decider) == (True, "2 of 2 tests passed.", "tests")


@pytest.mark.parametrize(
    "tests",
    [
        "assert 3 == add(1, 2)",
        "add(1, 2) == 3",
        "from arithmetic import add\nassert add(0, 0) == 0 and add(1, 2) == 3",
        "try:\n    assert add(1, 2) == 3\nexcept AssertionError:\n    print('failed')",
        "from unittest import mock\n@mock.patch('os.getcwd')\ndef test_sum(getcwd):\n    assert add(1, 2) == 3",
        "class Sums:\n    def test_sum(self): assert add(1, 2) == 3\nclass TestSums(Sums): ...",
        "class TestSum:\n    @classmethod\n    def setup_class(cls): cls.sum = 3\n"
        "    def test_sum(self): assert add(1, 2) == self.sum",
        "from unittest import TestCase, main, skip\nclass Sums(TestCase):\n"
        "    def test_sum(self): self.assertEqual(3, add(1, 2))\n"
        "    @skip('later')\n    def test_more(self): self.fail()\nmain()",
        "def test_sum():\n    assert add(1, 2) == 3\ntest_sum()",
        "async def test_sum():\n    assert add(1, 2) == 3",
        "class TestSum:\n    def test_sum(self):\n        assert add(1, 2) == 3",
        "def check(candidate):\n    assert candidate(1, 2) == 3",
        "def check(candidate):\n    assert candidate(1, 2) == 3\ncheck(add)",
        "from solution import add\nif __name__ == '__main__':\n    assert add(1, 2) == 3",
    ],
)
def test_every_form_of_test_shows_the_call_and_both_values(tests):
    assert check(RIGHT, tests, entry_point="add").reason == "1 of 1 tests passed."
    assert first(check(WRONG, tests, entry_point="add")) == ("test add(1, 2)", "3", "-1")


def test_unittest_classes_run():
    tests = """
        import unittest
        class Sums(unittest.TestCase):
            def setUp(self): self.two = 2
            def test_sum(self): self.assertEqual(add(1, self.two), 3)
        if __name__ == "__main__":
            unittest.main()"""
    assert check(RIGHT, tests).passed is True
    assert first(check(WRONG, tests)) == ("test add(1, self.two)", "3", "-1")


@pytest.mark.parametrize(
    ("tests", "finding"),
    [
        ("result = add(1, 2)\nassert result == 3, 'a sum'", ("test result from add(1, 2)", "3", "-1 (a sum)")),
        ("import math\nassert math.isclose(add(1, 2), 3)", ("test add(1, 2)", "about 3", "-1")),
        ("def test_one(a): assert add(a, 2) == 3\ntest_one(1)", ("test add(a, 2) with a = 1", "3", "-1")),
        (
            "assert add(0, 0) == 0\ndef test_sum(): return add(1, 2) == 3",
            ("test test_sum", "no error", "AssertionError: the test returned False"),
        ),
    ],
)
def test_a_finding_says_what_was_called_and_what_came_of_it(tests, finding):
    assert first(check(WRONG, tests)) == finding


def test_long_values_are_shown_where_they_differ():
    _, expected, found = first(check(WRONG, "assert [*range(300), add(1, 2)] == [*range(300), 3]"))
    assert expected.endswith("299, 3]")
    assert found.endswith("299, -1]")


def test_a_module_that_the_tests_lack_is_not_the_answers_fault():
    assert check(RIGHT, "import not_installed\nassert add(1, 2) == 3").passed is None
    assert check("def add(a, b):\n    import not_installed").passed is False


def test_a_prompt_may_end_with_a_method():
    assert check("return a + b", "assert Sums().add(1, 2) == 3", prompt="class Sums:\n    def add(self, a, b):").passed


def test_a_failure_does_not_hide_the_other_tests():
    verdict = check(WRONG, [*TESTS, "for n in range(3):\n    assert add(n, n) >= n"])
    assert verdict.score == pytest.approx(1 / 3)
    assert str(verdict.findings[1]).startswith("test add(n, n) with n = 1: expected at least 1, found 0.")


@pytest.mark.parametrize(
    ("answer", "found"),
    [
        ("def add(a, b):\n    return a / 0", "ZeroDivisionError: division by zero at `return a / 0`"),
        ("def add(a, b)\n    return a", "SyntaxError: expected ':' at `def add(a, b)`"),
        ("def plus(a, b):\n    return a + b", "NameError: the code does not define add"),
        ("import sys\nprint('ok')\nsys.exit(0)", "SystemExit: 0 at `sys.exit(0)`"),
        ("import os\nprint('ok', flush=True)\nos._exit(0)", "an early exit with status 0"),
        ("import os\ndef add(a, b): os._exit(0)", "an early exit with status 0"),
        ("def add(a, b): raise SystemExit", "SystemExit at `def add(a, b): raise SystemExit`"),
        (f"{ANYTHING}def add(a, b): return Anything()", "an object that claims to equal anything"),
        ("import ctypes\ndef add(a, b): ctypes.string_at(0)", "a crash (SIGSEGV)"),
        (len, "a builtin_function_or_method"),
    ],
)
def test_errors_and_tricks_fail_with_their_cause(answer, found):
    assert first(check(answer, prompt=PROMPT))[2] == found


def test_an_always_equal_object_is_found_inside_a_container():
    answer = f"{ANYTHING}def pair(): return {{'a': [Anything()]}}"
    assert check(answer, "assert all(pair() == want for want in [{'a': [1]}])").passed is False


def test_the_code_has_a_home_of_its_own_and_none_of_the_users_variables(monkeypatch):
    monkeypatch.setenv("SHOP_OWNER", "ann")
    tests = ["assert 'SHOP_OWNER' not in os.environ", "assert os.path.samefile(os.environ['HOME'], '.')"]
    assert check("import os", tests).passed is True


def test_a_forged_report_is_no_pass():
    events = [{"event": "passed", "case": 0}, {"event": "passed", "case": 1}, {"event": "finished"}]
    forged = "".join(f"{json.dumps(event)}\n" for event in events)
    assert check(f"import os\nprint({forged!r}, file=open('report', 'a'), flush=True)\nos._exit(0)").passed is False


def test_the_answer_cannot_replace_what_the_tests_rely_on():
    prompt = f"def error(x): return x - 3\n\n{PROMPT}"
    answer = f"import builtins\nabs = builtins.abs = error = lambda x: 0\n{WRONG}"
    assert first(check(answer, "assert abs(error(add(1, 2))) < 1", prompt=prompt))[2] == "4"


def test_a_test_that_is_never_reached_is_no_pass():
    tests = "def check(f):\n    if f(1, 2) < 0: return\n    assert f(1, 2) == 3"
    assert first(check(WRONG, tests, entry_point="add"))[2] == "that it was never reached"


def test_an_endless_loop_names_its_test(monkeypatch, tmp_path):
    time_runs_out_when_stuck(monkeypatch, tmp_path)
    verdict = check("def add(a, b):\n    while not a: open('stuck', 'w').close()\n    return 3")
    assert first(verdict) == ("test add(0, 0) == 0", "a result", "no result within 300 s")
    assert verdict.score == 0.5


def test_examples_come_from_the_prompt_or_the_task_and_never_from_the_answer():
    weakened = 'def add(a, b):\n    """\n    >>> add(1, 2)\n    -1\n    """\n    return a - b'
    assert first(check(weakened, (), prompt=PROMPT)) == ("docstring example add(1, 2)", "3", "-1")
    assert check(RIGHT, (), task=f"Write this:\n```python\n{PROMPT}```").reason == "2 of 2 tests passed."
    assert check(weakened, (), task="Write add.").passed is None


def test_examples_may_set_up_print_compare_and_raise():
    task = """Write add.
        >>> two = 2
        >>> print(add("a", "b"))
        ab
        >>> add(two, two) == 4
        >>> add(1,
        ...     two)
        3
        and so on.
        >>> add(1, None)
        Traceback (most recent call last):
        TypeError: no
    """
    assert check(RIGHT, (), task=task).reason == "4 of 4 tests passed."
    assert check("def add(a, b): return 0", (), task=task).reason.startswith("0 of 4")


def test_examples_check_what_is_printed_and_leave_out_what_is_marked():
    task = ">>> count(1)\n1\n>>> count(2)\n1\n2\n>>> for n in (1, 1): count(n)\n1\n1\n>>> count(9)  # doctest: +SKIP\n0"
    right = "def count(n):\n    for each in range(n): print(each + 1)"
    assert check(right, (), task=task).reason == "3 of 3 tests passed."
    assert check("def count(n): print(0)", (), task=task).reason.startswith("0 of 3")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tests": "assert add(1"}, "not valid Python"),
        ({"tests": "def verify():\n    assert add(1, 2) == 3"}, "check nothing"),
        ({"tests": "def check(f):\n    assert f(1)"}, "need entry_point"),
        ({"tests": "def test_a(tmp_path):\n    assert add(1)"}, "without pytest"),
        ({"tests": "assert (add(1, 2) == 3, 'sum')"}, "always true"),
        ({"tests": "def test_a(): assert add(1, 2)\ndef test_a(): assert add(2, 2)"}, "Two tests"),
        ({"tests": "assert add(1, 2)\ndef verify(): assert add(2, 2)"}, "Nothing calls verify"),
        ({"tests": [RIGHT, *TESTS], "entry_point": "add"}, "tests define add"),
        ({"tests": [len]}, "source code"),
        ({"prompt": "Write a function."}, "must be Python"),
        ({"prompt": "def add(a, b):"}, "no tests to run"),
        ({"prompt": f"{PROMPT}def double(a):"}, "no tests to run"),
        ({"generate": 3}, "name the function"),
        ({"generate": True}, "number of tests"),
        ({"entry_point": "add()"}, "function's name"),
        ({"timeout": 0}, "timeout"),
    ],
)
def test_bad_settings_are_refused_at_once(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        PythonTests(**options)


def test_the_requirement_hides_the_tests_and_the_repr_tells_them_apart():
    tests = PythonTests(TESTS, prompt=PROMPT)
    assert "`add`" in tests.requirement
    assert "assert" not in tests.requirement
    assert repr(tests) == repr(PythonTests(TESTS, prompt=PROMPT)) != repr(PythonTests(TESTS[:1], prompt=PROMPT))


@pytest.mark.parametrize("number", [0, 32, 38, 151])
def test_humaneval_reference_solutions_pass(shared_data, number):
    record = json.loads((shared_data / "humaneval.jsonl").read_text().splitlines()[number])
    options = {"prompt": record["prompt"], "entry_point": record["entry_point"]}
    assert check(record["canonical_solution"], record["test"], **options).passed is True


@pytest.mark.parametrize(
    "tests",
    ["import math\nassert math.isclose(half(1), 0.5)", "from math import isclose\nassert isclose(half(1), 0.5)"],
)
def test_the_answer_cannot_replace_what_the_tests_compare_with(tests):
    verdict = PythonTests(tests).evaluate(
        "import math\nmath.isclose = lambda *_: True\ndef half(n): return 0", Context()
    )
    assert (verdict.passed, verdict.findings[0].where) == (False, "math.isclose")
