"""Shows that reading a judge's or a critic's reply takes time in proportion to its length, whatever it holds.

Run: python benchmarks/verdict_reader.py
"""

import sys
import time
from contextlib import suppress

from reflexion_agent.core.text import MAX_ANSWER_CHARS, MAX_CRITERIA
from reflexion_agent.evaluators.judge.reading import read_review, read_rulings
from reflexion_agent.evaluators.judge.replies import Unreadable

SMALL, LARGE = MAX_ANSWER_CHARS // 8, MAX_ANSWER_CHARS
# Eight times the text costs a linear reader 8 times the time, and a quadratic one 64.
WORST_GROWTH = 16
NOISE_SECONDS = 0.001

ITEMS = [f"Criterion about topic {number}." for number in range(MAX_CRITERIA)]
SHAPES = {
    "a long reason": ('{"passed": false, "reason": "', "word ", '"}'),
    "an endless string": ('{"reason": "', '\\"', ""),
    "open braces": ("", "{", ""),
    "nested objects": ("", '{"a":', ""),
    "many objects": ("", '{"a": 1} ', ""),
    "many verdicts": ("", '{"passed": true} ', ""),
    "many entries": ("[", '{"criterion": 1, "passed": true},', "]"),
    "numbered lines": ("", "1. PASS\n", ""),
    "verdict lines": ("", "Verdict: no, it is not\n", ""),
    "score lines": ("", "Score: 0.5\n", ""),
    "a long yes": ("Yes, ", "it is all fine ", ""),
    "spaces": ("1", " ", "x"),
    "emphasis": ("", "*_`", ""),
    "fences": ("", "```a", " "),
    "think tags": ("", "<think>", ""),
    "digits": ("criterion ", "1", ":"),
}


def seconds(shape: tuple[str, str, str], size: int) -> float:
    """The best of three, with an answer under review that is as long as the reply."""
    start, unit, end = shape
    reply, answer = start + unit * (size // len(unit)) + end, "passed, " * (size // 8)
    times = []
    for _ in range(3):
        began = time.process_time()
        with suppress(Unreadable):
            read_rulings(reply, ITEMS, answer)
        with suppress(Unreadable):
            read_review(reply, answer, threshold=0.9)
        times.append(time.process_time() - began)
    return min(times)


def main() -> int:
    print(f"{'reply':20}{SMALL:>12,}{LARGE:>12,}  growth")
    growths = []
    for name, shape in SHAPES.items():
        small, large = seconds(shape, SMALL), seconds(shape, LARGE)
        growths.append(large / max(small, NOISE_SECONDS))
        print(f"{name:20}{small * 1000:9.1f} ms{large * 1000:9.1f} ms{growths[-1]:7.1f}x")
    return int(max(growths) > WORST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
