"""How many labelled criteria code decides, and how many of them wrongly.

    python benchmarks/criteria_coverage.py [FILE] [--show]

Each line of FILE is JSON with `criterion`, `countable`, and the answers that it `passes` and `fails`.
"""

import argparse
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from reflexion_agent.evaluators.rules import read_rule

CORPUS = Path(__file__).parents[1] / "tests/evaluators/data/criteria.jsonl"


@dataclass
class Coverage:
    countable: int = 0
    others: int = 0
    verdicts: int = 0
    missed: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    overreached: list[str] = field(default_factory=list)

    @property
    def share_decided(self) -> float:
        return 1 - len(self.missed) / max(self.countable, 1)

    def add(self, row: dict) -> None:
        criterion, rule = row["criterion"], read_rule(row["criterion"])
        if not row["countable"]:
            self.others += 1
            self.overreached += [f"{criterion} -> {rule}"] if rule else []
            return
        self.countable += 1
        if rule is None:
            self.missed.append(criterion)
            return
        for expected, answers in ((True, row["passes"]), (False, row["fails"])):
            for answer in [answers] if isinstance(answers, str) else answers:
                self.verdicts += 1
                if (verdict := rule.evaluate(answer)).passed is not expected:
                    self.wrong.append(f"{criterion} -> {rule} On {answer!r}: {verdict.label}. {verdict.reason}")


def measure(path: Path) -> Coverage:
    coverage = Coverage()
    for line in filter(str.strip, path.read_text(encoding="utf-8").split("\n")):
        coverage.add(json.loads(line))
    return coverage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", type=Path, default=CORPUS)
    parser.add_argument("--show", action="store_true", help="list every miss and mistake")
    arguments = parser.parse_args()
    found = measure(arguments.file)
    decided = found.countable - len(found.missed)
    print(f"Countable criteria decided: {decided}/{found.countable} ({found.share_decided:.1%})")
    print(f"Wrong verdicts: {len(found.wrong)}/{found.verdicts}")
    print(f"Other criteria wrongly taken: {len(found.overreached)}/{found.others}")
    if arguments.show:
        for label, lines in (("missed", found.missed), ("wrong", found.wrong), ("taken", found.overreached)):
            print("".join(f"{label}: {line}\n" for line in lines), end="")
    sys.exit(bool(found.wrong or found.overreached))


if __name__ == "__main__":
    main()
