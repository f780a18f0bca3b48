"""Runs the keyless demo once for each seed, and records whether it passed, its time, its peak memory and its output.

Run: python benchmarks/demo.py --seeds 4 5 6 --out demo.jsonl [--beside ANOTHER_CHECKOUT] [--force-reflection]
With --beside, that checkout runs each seed too, and the times are compared.
Any other flag goes to example.py. Run the demo once beforehand, so that no download is timed.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parents[1]
TIME_RATIO = 0.6
PASS_RATE = 0.8
PEAK_GB = 4.5


def run(root: Path, seed: int, flags: list[str]) -> dict:
    command = [sys.executable, "example.py", "--model", "local", "--seed", str(seed), *flags]
    environment = os.environ | {"PYTHONPATH": str(root), "COLUMNS": "120"}
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=root, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ) as demo:
        output = demo.stdout.read()
        _, status, usage = os.wait4(demo.pid, 0)
    return {
        "root": str(root),
        "seed": seed,
        "flags": flags,
        "passed": status == 0,
        "trial": max(map(int, re.findall(r"Passed in trial (\d+)", output)), default=None),
        "seconds": round(time.perf_counter() - start, 1),
        "peak_gb": round(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9, 2),
        "output": output,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--seeds", type=int, nargs="+", required=True)
    parser.add_argument("--out", type=Path, required=True, help="a JSONL file to add to")
    parser.add_argument("--beside", type=Path, help="another checkout, such as the last release's")
    options, flags = parser.parse_known_args()
    runs, others = [], []
    checkouts = [(ROOT, runs), (options.beside, others)] if options.beside else [(ROOT, runs)]
    for seed, (root, kept) in product(options.seeds, checkouts):
        kept.append(latest := run(root.resolve(), seed, flags))
        with options.out.open("a", encoding="utf-8") as out:
            print(json.dumps(latest), file=out)
        print({name: value for name, value in latest.items() if name not in ("flags", "output")}, flush=True)
    if others:
        ratio = sum(each["seconds"] for each in runs) / sum(each["seconds"] for each in others)
        print(f"Time, over that of {options.beside}: {ratio:.2f} (target: at most {TIME_RATIO})")
    passed, peak = sum(each["passed"] for each in runs), max(each["peak_gb"] for each in runs)
    median = statistics.median(each["seconds"] for each in runs)
    print(f"{passed} of {len(runs)} passed; median {median:.0f} s; peak {peak} GB (target: under {PEAK_GB})")
    sys.exit(passed < PASS_RATE * len(runs) or peak >= PEAK_GB)


if __name__ == "__main__":
    main()
