"""Which of a folder's stored runs belong to an agent. Each edit makes a new version of it, with runs of its own."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from reflexion_agent.experiments.coordination.folder import ExperimentFolder, as_stored, changes_between, listed
from reflexion_agent.experiments.recognition import NO_SOURCE

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Version:
    number: int
    name: str | None
    """What it was last called, where several agents were compared."""
    described: dict[str, Any] = field(compare=False)
    """The descriptions of its `factory` and of the `agent` that the factory built."""
    is_verified: bool = True
    """False if a release that kept no record of every prompt began it."""


def stored_versions(folder: ExperimentFolder) -> list[Version]:
    """The one that was used last comes first."""
    return [Version(**each) for each in folder.fact("agents") or ()]


def choose_versions(folder: ExperimentFolder, agents: Mapping[str | None, dict[str, Any]]) -> list[Version]:
    """For each agent, by its name and description, the stored version that is the same, or else a new one."""
    stored = stored_versions(folder)
    unclaimed = list(stored) if folder.has_work() else []
    if not unclaimed:
        folder.forget_files()
    chosen: list[Version] = []
    last_number = max((each.number for each in unclaimed), default=0)
    for name, described in ((name, as_stored(each)) for name, each in agents.items()):
        unclaimed.sort(key=lambda each: each.name != name)
        if same := next((each for each in unclaimed if not _changes(folder, each, described)), None):
            unclaimed.remove(same)
            chosen.append(replace(same, name=name, described=described))
            _warn_of_unread_code(described)
            continue
        if earlier := next((each for each in unclaimed if each.name == name), None):
            logger.warning(
                "%s has changed, so it is run afresh: %s. Its earlier results stay in %s, and count again if you undo "
                "the change.",
                f"The agent {name}" if name else "The agent",
                listed(_changes(folder, earlier, described)),
                folder.path / "agents" / str(earlier.number),
            )
        last_number += 1
        chosen.append(Version(last_number, name, described))
    folder.set_fact("agents", [asdict(each) for each in (*chosen, *sorted(unclaimed, key=stored.index))])
    return chosen


def _changes(folder: ExperimentFolder, version: Version, described: dict[str, Any]) -> list[str]:
    files = [f"the file {path} has changed" for path in folder.changed_files(version.number)]
    return list(dict.fromkeys([*files, *changes_between(version.described, described)]))


def _warn_of_unread_code(described: dict[str, Any]) -> None:
    if unread := [name for part in described.values() for name, each in part.items() if f"({NO_SOURCE}," in str(each)]:
        logger.warning("Python has no source text for %s, so an edit there may go unseen.", ", ".join(unread))
