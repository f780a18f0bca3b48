"""What `import reflexion_agent` costs beside `import smolagents`, each in a new interpreter."""

import subprocess
import sys
from statistics import median

ROUNDS = 15
TARGET = 1.3


def seconds(module):
    program = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    # -I ignores PYTHONDONTWRITEBYTECODE, under which every round would compile the source again.
    return float(subprocess.check_output([sys.executable, "-I", "-c", program]))


if __name__ == "__main__":
    _warm_up, *rounds = [(seconds("reflexion_agent"), seconds("smolagents")) for _ in range(ROUNDS + 1)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    print(f"reflexion_agent {ours:.3f} s, smolagents {theirs:.3f} s: {ours / theirs:.2f} times (target: {TARGET})")
    sys.exit(ours / theirs > TARGET)
