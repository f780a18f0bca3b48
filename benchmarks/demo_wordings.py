"""Runs the keyless demo with its five criteria in other words, and prints how each run ends.

Run from the project's folder: python -m benchmarks.demo_wordings
The wordings are model-written, and nothing was tuned on them.
"""

import sys

import example

FIRST_SEED = 41
WORDINGS = [
    [
        "The text opens by briefly setting out the problem.",
        "Three or more concrete strategies are put forward.",
        "Every strategy gets an explanation of two or three sentences.",
        "At least two particular sources, like a report or an organisation, are named.",
        "The text is divided into clear sections.",
    ],
    [
        "Start with a brief intro to the issue.",
        "Suggest no fewer than three specific strategies.",
        "Describe each strategy in 2-3 sentences.",
        "Refer to at least two named reports or organisations.",
        "Use clearly separated sections.",
    ],
    [
        "Does the answer begin with a short introduction to the problem?",
        "Does it propose at least three specific approaches?",
        "Is each approach explained in two to three sentences?",
        "Does it cite at least two specific sources?",
        "Is it structured in clear sections?",
    ],
    [
        "There should be a short opening that explains what the problem is.",
        "It should recommend at least 3 concrete measures.",
        "Each measure should come with 2 to 3 sentences of explanation.",
        "It should name at least 2 sources, for example studies or institutions.",
        "It should be laid out in distinct sections.",
    ],
    [
        "A short introduction to the problem comes first.",
        "The reader is given at least three specific solutions.",
        "Each solution is described in between two and three sentences.",
        "Two or more specific sources are mentioned.",
        "The content is arranged under clear sections.",
    ],
]


def passes(number: int) -> bool:
    example.CRITERIA = "\n".join(f"- {criterion}" for criterion in WORDINGS[number])
    return example.main(["--model", "local", "--seed", str(FIRST_SEED + number)]) == 0


if __name__ == "__main__":
    outcomes = [passes(number) for number in map(int, sys.argv[1:] or range(len(WORDINGS)))]
    print(f"{sum(outcomes)} of {len(outcomes)} passed: {outcomes}")
