"""One run's snapshots, and moving the folder between them. Nothing is replaced before it is in a snapshot."""

import json
import logging
import shlex
from collections.abc import Sequence
from dataclasses import replace
from time import time
from typing import Literal, Self

from reflexion_agent.core.text import printable
from reflexion_agent.tools.workspace.entries import (
    Changes,
    Entry,
    Tree,
    changes_between,
    changes_from_json,
    is_folder,
    parents,
    with_changes,
    worth_showing,
)
from reflexion_agent.tools.workspace.folder import Folder
from reflexion_agent.tools.workspace.history import History, Snapshot
from reflexion_agent.tools.workspace.scope import Scope, files_in_use

logger = logging.getLogger(__name__)

_ROLLBACK = "rollback"
_MAX_NAMED = 10


class Timeline:
    """Use it only while its history is locked."""

    def __init__(self, history: History, folder: Folder, scope: Scope, found: Tree, snapshots: list[Snapshot]) -> None:
        self._history, self._folder, self._scope = history, folder, scope
        self.found = found
        self.snapshots = snapshots

    @classmethod
    def begin(cls, history: History, run_id: str, mark: str) -> Self:
        cls._finish_rollback(history)
        scope = Scope(in_use=files_in_use(history.root))
        scope.read_surroundings(history.root, history.vault)
        folder = Folder(history.root, history.vault, scope)
        found = folder.save(first=True)
        base = history.vault.add_text(json.dumps({"scope": vars(scope), "found": found}, sort_keys=True))
        number = history.next_number()
        start = history.add(Snapshot(number, "start", run_id, number, base, mark=mark))
        return cls(history, folder, scope, found, [start])

    @classmethod
    def load(cls, history: History, start: int) -> Self:
        snapshots = [snapshot for snapshot in history.snapshots() if snapshot.start == start]
        base = json.loads(history.vault.read(snapshots[0].base))
        scope = Scope(**base["scope"])
        scope.in_use += files_in_use(history.root)
        found = {path: Entry(*entry) for path, entry in base["found"].items() if path not in scope.in_use}
        return cls(history, Folder(history.root, history.vault, scope), scope, found, snapshots)

    def look(self) -> Tree:
        return self._folder.save()

    def keep(self, tree: Tree, kind: Literal["trial", "replaced"], trial: int = 0, mark: str = "") -> Snapshot:
        number, changes = self._history.next_number(), changes_between(self.found, tree)
        snapshot = replace(
            self.snapshots[0], number=number, kind=kind, changes=changes, trial=trial, mark=mark, time=time()
        )
        self.snapshots.append(self._history.add(snapshot))
        return snapshot

    def restore(self, wanted: Changes, only: Sequence[str] = ()) -> Snapshot | None:
        """Makes the folder, or `only` those paths, what the run found with the `wanted` changes.

        Gives a snapshot of what was there before, or None if there was nothing to do.
        """
        now, target = self.look(), with_changes(self.found, wanted)
        changes = changes_between(now, target)
        if only:
            if unknown := [path for path in only if path not in now and path not in target]:
                raise ValueError(f"{unknown[0]} is not in that snapshot. Ignored files never are.")
            needed = {parent for path in only if path in target for parent in parents(path)}
            needed = {parent for parent in needed if not is_folder(now.get(parent))}
            changes = {p: entry for p, entry in changes.items() if p in needed or {p, *parents(p)} & set(only)}
        return self._rewrite(now, {path: entry for path, entry in changes.items() if path not in self._scope.in_use})

    def _rewrite(self, now: Tree, changes: Changes) -> Snapshot | None:
        before = self._set_aside(now, changes) if changes else None
        if before:
            self._history.write(
                _ROLLBACK, {"start": before.start, "from": {path: now.get(path) for path in changes}, "to": changes}
            )
            self._folder.apply(changes)
        self._history.erase(_ROLLBACK)
        return before

    def _set_aside(self, now: Tree, changes: Changes) -> Snapshot:
        """A snapshot of the folder as it is. If no trial made it so, somebody may miss their work, and is told."""
        state = changes_between(self.found, now)
        if same := next((snapshot for snapshot in self.snapshots if snapshot.changes == state), None):
            return same
        unexplained = [
            path
            for path in worth_showing(changes, now, with_changes(now, changes))
            if all(each.changes.get(path, self.found.get(path)) != now.get(path) for each in self.snapshots)
        ]
        snapshot = self.keep(now, "replaced")
        if unexplained:
            paths = ["--", *unexplained] if len(unexplained) <= _MAX_NAMED else []
            command = ["reflexion", "workspace", "restore", str(snapshot.number), "--folder", str(self._history.root)]
            logger.warning(
                "Set aside changes that no finished trial made. To get them back: %s",
                printable(shlex.join(command + paths)),
            )
        return snapshot

    @classmethod
    def _finish_rollback(cls, history: History) -> None:
        """A new run must not take the mixture that a kill left for the user's files, unless they have worked on it."""
        if rollback := history.read(_ROLLBACK):
            timeline = cls.load(history, rollback["start"])
            now, old, new = timeline.look(), changes_from_json(rollback["from"]), changes_from_json(rollback["to"])
            untouched = all(now.get(path) in (old[path], new[path], None) or is_folder(now[path]) for path in new)
            timeline._rewrite(now, changes_between(now, with_changes(now, new)) if untouched else {})
