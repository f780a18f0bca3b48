import argparse
import logging
import math
import sys
from collections.abc import Sequence
from functools import partial

from benchmarks import speed
from benchmarks.speed import from_python, from_the_command
from benchmarks.speed.measuring import Feature, profile, seconds, warm_up
from benchmarks.speed.targets import RATIOS, Ratio


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def show_ratios(ratios: Sequence[Ratio]) -> bool:
    """Whether every target is met."""
    met = []
    heading("measure", "seconds", "ratio", "target")
    for each in ratios:
        warm_up(each.baseline)
        baseline, measured = seconds(each.baseline, rounds=7), seconds(each.measured, rounds=7)
        met.append(measured / baseline <= each.target)
        target = "" if math.isinf(each.target) else f"{each.target}{'' if met[-1] else ' (missed)'}"
        row(each.title, f"{measured:.2f} and {baseline:.2f}", f"{measured / baseline:.2f}", target)
    return all(met)


def show_features(title: str, features: Sequence[Feature]) -> None:
    heading(title, "usual size", "ms", "ms at ten times the size", "growth")
    for each in features:
        warm_up(partial(each.setup, 2))
        usual, large = (seconds(partial(each.setup, size), rounds=2) for size in (each.usual, 10 * each.usual))
        size = f"{each.usual:,} {each.unit}"
        row(each.title, size, f"{usual * 1000:,.0f}", f"{large * 1000:,.0f}", f"{large / usual:.1f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=speed.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--profile", action="store_true")
    args = parser.parse_args()
    logging.getLogger("reflexion_agent").setLevel(logging.ERROR)
    ratios, in_python, commands = (
        [each for each in rows if not args.words or any(word in each.title for word in args.words)]
        for rows in (RATIOS, from_python.FEATURES, from_the_command.FEATURES)
    )
    if not (ratios or in_python or commands):
        parser.error("No row's title contains any of these words.")
    if args.profile:
        for ratio in ratios:
            warm_up(ratio.baseline)
            profile(ratio.measured)
        for feature in in_python:
            warm_up(partial(feature.setup, 2))
            profile(partial(feature.setup, 10 * feature.usual))
        return 0
    are_met = not ratios or show_ratios(ratios)
    for title, features in {"from Python": in_python, "from the command": commands}.items():
        if features:
            show_features(title, features)
    return 0 if are_met else 1


if __name__ == "__main__":
    sys.exit(main())
