"""Whether splitting, reading and measuring take time in proportion to their input, up to the size limits.

    python benchmarks/criteria_scaling.py

Each input is timed at a quarter of its limit and at the limit, in processor seconds. Growth of 4 is linear, and 16
quadratic. The exit status is 1 if anything that takes a measurable time grows by more than 8.
"""

import gc
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from reflexion_agent.core.text import MAX_ANSWER_CHARS, MAX_CRITERIA_CHARS
from reflexion_agent.evaluators.rules import Count, Each, document, grammar, measured_facts, read_rule
from reflexion_agent.evaluators.rules.units import PARTS, UNITS
from reflexion_agent.evaluators.splitting import split_criteria

MAX_GROWTH = 8
MEASURABLE_SECONDS = 0.05
REPEATS = 5

CRITERIA = {
    "numbered": "1. It has at least 3 headings, and no sentence is longer than 20 words.\n",
    "one line": "1. a 2. b ",
    "wrapped": "and more\n",
    "nested": "".join(f"{' ' * depth}- must:\n" for depth in range(12)),
    "open quotes": "“a 'b ",
    "spaces": "a" + " " * 2_000,
    "conjunctions": "no commas and " * 19 + "no links\n",
    "clauses": "it has 3 lines, " * 11 + "it has 3 lines\n",
    "quotations": "Mentions " + '"a", ' * 28 + '"b"\n',
}
ANSWERS = {
    "essay": "## Part\n\nDr. Li saw 3.5% more, e.g. at https://example.org/a. It **grew**!\n\n1. One.\n2. Two.\n\n",
    "one word": "a",
    "sentences": "A b. ",
    "initials": "A.",
    "digits": "1,",
    "spaces": "a" + " " * 100_000,
    "lines": "a\n",
    "items": "- a\n",
    "headings": "# a\n",
    "nested lists": "- ",
    "block quotes": "> ",
    "brackets": "[",
    "links": "[a](",
    "images": "![[]()",
    "references": "[a]: b\n",
    "emphasis": "*a _b ",
    "backticks": "`a``",
    "entities": "&#a",
    "addresses": "http://a)",
    "table": "a|b\n-|-\n",
}
EVERY_RULE = [
    *(Count(unit) for unit in UNITS),
    *(Each(part, Count("words", at_most=5)) for part in PARTS),
    *map(read_rule, ['Mentions "a a b"', 'Ends with "a"', "Is valid JSON", 'The section "a" has no links']),
]


def split(text: str) -> None:
    with suppress(ValueError):  # Too many items: refused, but only after splitting.
        split_criteria(text)


def read(text: str) -> None:
    for item in text.splitlines():
        grammar.read.cache_clear()
        read_rule(item)


def measure(text: str) -> None:
    document._document.cache_clear()
    measured_facts(text)
    for rule in EVERY_RULE:
        rule.evaluate(text)


def seconds(job: Callable[[str], None], pattern: str, size: int) -> float:
    text = (pattern * (size // len(pattern) + 1))[: size - 1] + "a"
    times = []
    while len(times) < REPEATS and sum(times) < 0.5:
        gc.collect()
        start = time.process_time()
        job(text)
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    jobs = (
        (split, CRITERIA, MAX_CRITERIA_CHARS),
        (read, CRITERIA, MAX_CRITERIA_CHARS),
        (measure, ANSWERS, MAX_ANSWER_CHARS),
    )
    worst = 0.0
    print(f"{'job':<9}{'input':<14}{'characters':>11}{'seconds':>9}{'growth':>8}")
    for job, patterns, limit in jobs:
        for name, pattern in patterns.items():
            small, large = seconds(job, pattern, limit // 4), seconds(job, pattern, limit)
            growth = large / max(small, 1e-6)
            worst = max(worst, growth if large > MEASURABLE_SECONDS else 0)
            print(f"{job.__name__:<9}{name:<14}{limit:>11,}{large:>9.3f}{growth:>8.1f}", flush=True)
    print(f"Largest growth: {worst:.1f}")
    sys.exit(worst > MAX_GROWTH)


if __name__ == "__main__":
    main()
