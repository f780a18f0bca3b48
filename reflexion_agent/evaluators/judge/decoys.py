"""Testing a judge on answers that are known to fail."""

from collections.abc import Callable, Sequence
from typing import Any

from reflexion_agent.prompts import load

DECOY_APPROVED = "The judge did not reject a decoy answer that is known to fail, so its verdict cannot be believed."


def fooled_on(
    items: Sequence[str],
    approves: Callable[[str, Sequence[str]], Sequence[bool]],
    memo: dict[str, Any],
    judge_name: str,
) -> set[str]:
    """The items on which the judge approves a decoy. Each result is kept in `memo`, and so is bought once a run."""
    keys = {item: f"decoy approved by {judge_name}: {item}" for item in items}
    untested = [item for item, key in keys.items() if key not in memo]
    for decoy in load("judge")["decoys"]:
        if untested:
            approvals = dict(zip(untested, approves(decoy, untested), strict=True))
            memo.update({keys[item]: True for item in untested if approvals[item]})
            untested = [item for item in untested if not approvals[item]]
    memo.update({keys[item]: False for item in untested})
    return {item for item, key in keys.items() if memo[key]}
