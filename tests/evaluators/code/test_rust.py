import json
import shutil

import pytest

from reflexion_agent.evaluators import RustTests
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.testing import ScriptedModel
from tests.support.clock import time_runs_out_when_stuck

PROMPT = """use std::cmp::max;

/// The sum.
/// >>> add(1, 2)
/// 3
/// >>> add("does not", "compile")
/// 0
///
/// ```
/// let two = 2;
/// assert_eq!(add(two, two), 4);
/// ```
fn add(a: i32, b: i32) -> i32 {
"""
MAIN = """fn main() {
    let candidate = add;
    assert_eq!(candidate(0, 0), 0); // } a brace in a comment
    assert_eq!(3, candidate(1, 2), "a ; and a {{ in a string");
}"""
RIGHT = "fn add(a: i32, b: i32) -> i32 { a + b }"
WRONG = "fn add(a: i32, b: i32) -> i32 { a - b }"

needs_rustc = pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")


def check(answer, tests=MAIN, **options):
    return RustTests(tests, entry_point="add", timeout=300, **options).evaluate(answer, Context())


def first(verdict):
    assert verdict.passed is False
    finding = verdict.findings[0]
    return finding.where, finding.expected, finding.found


@needs_rustc
@pytest.mark.parametrize(
    "answer",
    [
        "    max(a + b, 0)\n}",
        f"Here is the code:\n\n{RIGHT}\n\nIt adds two numbers.",
        "Here:\n```rust\n#![allow(unused)]\nfn add(a: i32, b: i32) -> i32 { max(a + b, 0) }\nfn main() {}\n```",
    ],
)
def test_an_answer_is_a_body_or_a_function_that_may_use_the_prompts_imports(answer):
    assert check(answer, prompt=PROMPT).reason == "2 of 2 tests passed."


@needs_rustc
@pytest.mark.parametrize(
    "tests",
    [MAIN, "#[cfg(test)]\nmod tests {\nuse super::*;\n#[test]\nfn sum() { assert_eq!(add(1, 2), 3); }\n}"],
)
def test_the_answers_own_main_and_macros_do_not_replace_the_tests(tests):
    tricks = '#[macro_export] macro_rules! assert_eq { ($($any:tt)*) => {} }\nfn main() { println!("ok"); }\n'
    assert first(check(tricks + WRONG, tests)) == ("test add(1, 2)", "3", "-1")


@needs_rustc
def test_statements_that_share_state_stay_together():
    tests = "let mut stack = vec![1, 2];\nassert_eq!(stack.pop(), Some(2));\nassert_eq!(stack.pop(), Some(add(0, 1)));"
    assert check(RIGHT, tests).passed is True


@needs_rustc
@pytest.mark.parametrize(
    ("body", "found"),
    [
        ('println!("ok\\ntest checks::the_end::t ... ok"); std::process::exit(0)', "an early exit with status 0"),
        ('std::fs::write("stuck", ""); loop {}', "no result within 300 s"),
        ("vec![1u8; 1 << 30].len() as i32", "memory allocation of 1073741824 bytes failed"),
        ("i32::MAX - a + b", "a panic: attempt to add with overflow"),
    ],
)
def test_exits_loops_hogs_and_panics_fail(body, found, monkeypatch, tmp_path):
    time_runs_out_when_stuck(monkeypatch, tmp_path)
    verdict = check(body, "assert_eq!(add(1, 2), 3);", prompt=PROMPT, memory_mb=100)
    assert first(verdict)[2] == found


@needs_rustc
def test_a_compile_error_shows_the_compilers_message():
    assert first(check('fn add(a: i32, b: i32) -> i32 { "3" }'))[2].startswith("error[E0308]: mismatched types")


@needs_rustc
def test_an_always_equal_type_is_no_pass():
    answer = "#[derive(Debug)] struct A;\nimpl PartialEq<i32> for A { fn eq(&self, _: &i32) -> bool { 1 > 0 } }\n"
    assert first(check(answer + "fn add(a: i32, b: i32) -> A { A }"))[1] == "a true comparison"


@needs_rustc
def test_examples_and_written_tests_run_less_those_that_are_broken():
    reply = "assert_eq!(add(5, 0), 5)\nassert_eq!(add(1), 1);\nassert!(true);\nassert_eq!(add(1, 1), add(1, 1));"
    verdict = check(WRONG, (), prompt=PROMPT, examples=True, generate=4, model=ScriptedModel(reply))
    assert verdict.reason.startswith("1 of 3 tests passed.")
    assert [each.where for each in verdict.findings] == [
        "docstring example add(1, 2)",
        "docstring example add(two, two)",
    ]


@needs_rustc
def test_listed_assertions_need_no_semicolons_and_an_impl_may_have_its_own_block():
    answer = "```rust\nstruct S;\n```\n```rust\nimpl S { fn one() -> i32 { 1 } }\n```"
    assert check(answer, ["assert_eq!(S::one(), 1)", "assert!(S::one() > 0)"]).reason == "2 of 2 tests passed."


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ("fn test_add() { assert_eq!(add(1, 2), 3); }", "Nothing calls test_add"),
        (f"{RIGHT}\n{MAIN}", "tests define add"),
        ("assert_eq!(add(0, 0), 0);\nadd(1, 2) == 3;", "by itself"),
        (f"{MAIN}\nassert_eq!(add(1, 2), 3);", "mix"),
    ],
)
def test_tests_that_could_not_tell_right_from_wrong_are_refused(tests, message):
    with pytest.raises(ValueError, match=message):
        RustTests(tests, entry_point="add")


def test_without_rustc_the_error_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"rustup\.rs"):
        RustTests(MAIN)


@needs_rustc
@pytest.mark.parametrize("number", [0, 7])
def test_published_verdicts_are_reproduced(shared_data, number):
    record = json.loads((shared_data / "humaneval-rs-hardest50-gpt4-solutions.jsonl").read_text().splitlines()[number])
    tests = RustTests(record["test"], prompt=record["prompt"], entry_point=record["entry_point"], timeout=300)
    assert tests.evaluate(record["solution"], Context()).passed is record["is_solved"]
