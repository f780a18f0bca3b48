"""The processor time of every feature. No real model runs.

    python -m benchmarks.speed [WORDS...] [--profile]

The first table has the ratios that have a target, and the exit status is 1 if one is missed. The others time each
feature on an input of the usual size and on one ten times that size. A growth of 10 is linear, and less means that a
fixed cost dominates. WORDS keep only the rows whose titles contain one of them, and `--profile` shows where the time
of their large case goes.
"""
