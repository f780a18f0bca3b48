import gzip
import json
import shutil

import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments.task_files import load_tasks
from reflexion_agent.testing import ScriptedModel, answer

PYTHON = {
    "task_id": "Ours/0",
    "prompt": 'def double(x):\n    """Twice x.\n    >>> double(2)\n    4\n    """\n',
    "entry_point": "double",
    "canonical_solution": "    return x + x\n",
    "test": "def check(candidate):\n    assert candidate(4321) == 8642\n",
}
RUST = {
    "name": "Ours_0",
    "language": "rs",
    "prompt": "/// Twice x.\nfn double(x: isize) -> isize {\n",
    "tests": "}\n\nfn main() {\n    let candidate = double;\n    assert_eq!(candidate(4321), 8642);\n}\n",
    "stop_tokens": ["\n}"],
}
SQUARE, DOUBLE = (f"def double(x):\n    return x * {factor}" for factor in ("x", 2))


@pytest.fixture
def load(tmp_path):
    def load(record):
        (tmp_path / "HumanEval.jsonl.gz").write_bytes(gzip.compress(json.dumps(record).encode()))
        return load_tasks(tmp_path / "HumanEval.jsonl.gz").tasks[0]

    return load


def passes_loop(task, code):
    (evaluator,) = task.evaluators()
    return evaluator.evaluate(code, Context(task.task)).passed


def test_the_loop_runs_the_examples_and_the_grader_the_hidden_tests(load):
    task = load(PYTHON)
    assert (passes_loop(task, SQUARE), task.grade(SQUARE), task.grade(DOUBLE)) == (True, False, True)
    assert task.grade(None) is False


def test_a_plain_call_is_graded_on_the_code_in_its_reply(load):
    task = load(PYTHON)
    assert "final_answer" not in task.plain_prompt() and "Twice x." in task.plain_prompt()
    assert task.grade(task.plain_answer(f"Here it is:\n\n```python\n{DOUBLE}\n```\n\nIt doubles `x`."))


def test_without_examples_the_loop_checks_that_the_code_loads(load):
    task = load(PYTHON | {"prompt": 'def double(x):\n    """Twice x."""\n'})
    assert [passes_loop(task, code) for code in (SQUARE, "def double(x) oops")] == [True, False]


def test_neither_the_hidden_tests_nor_the_solution_reach_a_prompt(load):
    task, model = load(PYTHON), ScriptedModel(answer(SQUARE), "assert double(3) == 6", "Add.", answer(DOUBLE))
    result = ReflexionAgent([], model, evaluators=task.evaluators(self_tests=1), verbosity_level=-1).run(task.task)
    assert (result.trials, result.success) == (2, True)
    assert not any(secret in prompt for prompt in model.prompts for secret in ("4321", "x + x"))


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_rust_in_multipl_es_own_layout(load):
    task = load(RUST)
    assert [task.grade(f"fn double(x: isize) -> isize {{ x * {factor} }}") for factor in (2, 3)] == [True, False]
    assert [passes_loop(task, body) for body in ("x", "true")] == [True, False]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"language": "go"}, "'go' cannot be run"), ({"test": ""}, "'test' is empty"), ({"entry_point": "f"}, "not in")],
)
def test_a_problem_that_cannot_be_run_is_refused(load, change, message):
    with pytest.raises(ValueError, match=message):
        load(PYTHON | change)


def test_the_published_file(shared_data):
    loaded = load_tasks(shared_data / "humaneval.jsonl")
    assert (loaded.name, len(loaded.tasks)) == ("humaneval", 164)
    assert all(task.evaluators() for task in loaded.tasks)
