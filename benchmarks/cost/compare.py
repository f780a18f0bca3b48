"""What the long job costs in prompt characters and processor time, beside three peers.

    python benchmarks/cost/compare.py [--peers FOLDER]

The peers are installed once into a virtual environment of their own.
"""

import argparse
import json
import subprocess
import sys
import time
import venv
from pathlib import Path
from statistics import median

import job
import with_reflexion
from smolagents import CodeAgent

from reflexion_agent.testing import ScriptedModel

HERE = Path(__file__).parent
TIMINGS = 31
FULL_MEMORY = 3
UNCACHED_TARGET = 130_000
ROLES = ("actor", "judge", "reflector")
SETTINGS = [
    ("standard", "reflect"),
    ("compact", "reflect"),
    ("standard", "continue"),
    ("compact", "continue"),
    ("compact", "retry"),
]


def peers_python(folder):
    python = folder / ("Scripts/python" if sys.platform == "win32" else "bin/python")
    if not folder.exists():
        venv.create(folder, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", HERE / "peers.txt"], check=True)
    return python


def count(python, program, *arguments):
    done = subprocess.run([python, HERE / program, *arguments], stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])


def bare_steps():
    """The actor's thirty steps and nothing else: no verdicts, reflections or metrics."""
    agent = CodeAgent([with_reflexion.LOOK_UP], ScriptedModel(job.Script().act_in_code), verbosity_level=-1)
    for _ in range(job.TRIALS):
        agent.run(job.BRIEF)


def processor_seconds(*works):
    """The median of each, taken in turns so that all meet the same noise."""

    def timed(work):
        start = time.process_time()
        work()
        return time.process_time() - start

    return [median(column) for column in zip(*([*map(timed, works)] for _ in range(TIMINGS)), strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", type=Path, default=HERE.parents[1] / ".venv/peers", help="where they are installed")
    python = peers_python(parser.parse_args().peers)
    peers = {name: count(python, f"with_{name}.py") for name in ("smolagents", "pydantic_ai", "dspy")}
    ours = {", ".join(each): count(sys.executable, "with_reflexion.py", *each) for each in SETTINGS}

    roles = "".join(f"{role:>10}" for role in ROLES)
    print(f"{'':<20}{'calls':>6}{'characters':>12}{'uncached':>10}{roles}  first prompt: trial 10 over 1, and over 4")
    for name, row in (peers | ours).items():
        first, full, last = (row["first_steps"][index] for index in (0, FULL_MEMORY, -1))
        counts = f"{row['calls']:>6}{row['characters']:>12,}{row['uncached']:>10,}"
        by_role = "".join(f"{row['uncached_by_role'].get(role, 0):>10,}" for role in ROLES)
        print(f"{name:<20}{counts}{by_role}  {last / first:>5.2f}{last / full:>6.2f}")

    default, compact = ours["standard, reflect"], ours["compact, reflect"]
    least_sent, least_uncached = (min(row[kind] for row in peers.values()) for kind in ("characters", "uncached"))
    loop, bare = processor_seconds(lambda: with_reflexion.run(job.Script(), "standard"), bare_steps)
    ratios = {
        f"uncached characters by default, over {UNCACHED_TARGET:,}": (default["uncached"] / UNCACHED_TARGET, 1.0),
        **{
            f"uncached characters of {name}, over the best peer's": (ours[name]["uncached"] / least_uncached, 1.0)
            for name in ("compact, continue", "compact, retry")
        },
        "all characters by default, over smolagents'": (default["characters"] / peers["smolagents"]["characters"], 0.4),
        "all characters of compact, reflect, over the best peer's": (compact["characters"] / least_sent, 0.5),
        f"processor time over a bare CodeAgent's ({loop * 1000:.0f} and {bare * 1000:.0f} ms)": (loop / bare, 1.2),
    }
    for name, (ratio, target) in ratios.items():
        print(f"{name}: {ratio:.3f}, target {target}")
    sys.exit(any(ratio > target for ratio, target in ratios.values()))


if __name__ == "__main__":
    main()
