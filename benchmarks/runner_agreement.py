"""Do PythonTests and RustTests agree with published verdicts?

    python benchmarks/runner_agreement.py --python humaneval.jsonl --rust rust-solutions.jsonl

Every HumanEval reference solution must pass, and its empty stub must fail. Every Rust solution must get the verdict
recorded as `is_solved`. The exit status is 1 on any disagreement.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from reflexion_agent.evaluators import PythonTests, RustTests
from reflexion_agent.evaluators.protocol import Context


def records(path: Path) -> Iterator[dict]:
    return map(json.loads, path.read_text(encoding="utf-8").splitlines())


def agrees(title: str, runner: type[PythonTests | RustTests], cases: list[tuple[dict, str, bool]]) -> bool:
    agreed = passed = 0
    for record, answer, expected in cases:
        tests = runner(record["test"], prompt=record["prompt"], entry_point=record["entry_point"])
        verdict = tests.evaluate(answer, Context())
        passed += verdict.passed is True
        agreed += verdict.passed is expected
        if verdict.passed is not expected:
            print(f"  {record.get('task_id') or record['name']}: {verdict.label}. {verdict.reason}")
    print(f"{title}: {agreed} of {len(cases)} verdicts agree; {passed} pass")
    return agreed == len(cases)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", type=Path, help="HumanEval, as JSON Lines")
    parser.add_argument("--rust", type=Path, help="Rust problems with `solution` and `is_solved`, as JSON Lines")
    paths = parser.parse_args()
    if not (paths.python or paths.rust):
        parser.error("give --python, --rust or both")
    results = []
    if paths.python:
        problems = list(records(paths.python))
        solved = [(problem, problem["canonical_solution"], True) for problem in problems]
        results.append(agrees("Python reference solutions", PythonTests, solved))
        results.append(agrees("Python stubs", PythonTests, [(problem, "    pass", False) for problem in problems]))
    if paths.rust:
        judged = [(record, record["solution"], record["is_solved"]) for record in records(paths.rust)]
        results.append(agrees("Rust solutions", RustTests, judged))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
