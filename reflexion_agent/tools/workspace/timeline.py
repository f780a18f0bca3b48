"""One run's snapshots, and moving the folder between them. Nothing is replaced before it is in a snapshot."""

import json
import logging
import shlex
from collections.abc import Collection, Sequence
from typing import Self

from reflexion_agent.core.text import printable
from reflexion_agent.tools.workspace.coverage import Coverage
from reflexion_agent.tools.workspace.entries import (
    Changes,
    Entry,
    Tree,
    as_file,
    changes_between,
    changes_from_json,
    differing_files,
    in_short,
    is_folder,
    merged,
    parents,
    repository_of,
    with_changes,
)
from reflexion_agent.tools.workspace.folder import Folder
from reflexion_agent.tools.workspace.history import History, Kind, Snapshot
from reflexion_agent.tools.workspace.open_files import held_for_writing

logger = logging.getLogger(__name__)

MAX_NAMED = 10

_ROLLBACK = "rollback"
_UNTOLD = "untold"


class Timeline:
    """Use it only while its history is locked."""

    def __init__(self, history: History, coverage: Coverage) -> None:
        self.history, self.coverage = history, coverage
        self._folder = Folder(history, coverage.left_out)
        self.found: Tree = {}
        self.snapshots: list[Snapshot] = []
        self.notices: list[str] = []
        self._named: set[str] = set()

    @classmethod
    def begin(cls, history: History, run_id: str, mark: str) -> Self:
        cls._finish_rollback(history)
        timeline = cls(history, Coverage.of(history.root, history.vault))
        timeline.found = timeline.look()
        base = json.dumps({"scope": vars(timeline.coverage), "found": timeline.found}, sort_keys=True)
        number = history.next_number()
        timeline.snapshots = [
            history.add(Snapshot(number, "start", run_id, number, history.vault.add(base), mark=mark))
        ]
        return timeline

    @classmethod
    def load(cls, history: History, start: int) -> Self:
        snapshots = [snapshot for snapshot in history.snapshots() if snapshot.start == start]
        base = json.loads(history.vault.read(snapshots[0].base))
        timeline = cls(history, Coverage.from_json(base["scope"], history.root, history.vault))
        timeline.found = {path: Entry(*entry) for path, entry in base["found"].items()}
        timeline.snapshots = snapshots
        return timeline

    def look(self) -> Tree:
        return self._folder.save()

    def keep(self, tree: Tree, kind: Kind, trial: int = 0, mark: str = "", undo: Changes | None = None) -> Snapshot:
        first, number, changes = self.snapshots[0], self.history.next_number(), changes_between(self.found, tree)
        snapshot = Snapshot(number, kind, first.run_id, first.start, first.base, changes, trial, mark, undo=undo)
        self.snapshots.append(self.history.add(snapshot))
        return snapshot

    def work_of(self, trial: Snapshot) -> Changes:
        """What the trial itself changed."""
        return {path: self._entry_in(trial, path) for path in self.undoing(trial)}

    def undoing(self, trial: Snapshot) -> Changes:
        return {path: self.found.get(path) for path in trial.changes} if trial.undo is None else trial.undo

    def without_trials(self, now: Tree) -> Tree:
        """The folder without whatever is still just as one of the run's trials left it."""
        if self.history.read(self._undone):
            return now
        undo = {
            path: before
            for trial in self.snapshots
            if trial.kind == "trial"
            for path, before in self.undoing(trial).items()
            if now.get(path) == self._entry_in(trial, path) and not any(as_file(now.get(p)) for p in parents(path))
        }
        return merged(now, undo, self.found)

    def note_undone(self) -> None:
        """Until the folder is next rewritten, a change in it is the user's, even if a trial made the same one."""
        self.history.write(self._undone, True)

    @property
    def _undone(self) -> str:
        return f"undone-{self.snapshots[0].start}"

    def restore(self, snapshot: Snapshot, only: Sequence[str] = ()) -> Snapshot | None:
        """Brings back a snapshot, a trial's own work, or `only` those paths. Gives what was there, if it differs."""
        now, target = self.look(), with_changes(self.found, snapshot.changes)
        if snapshot.kind == "trial" and not only:
            target = merged(self.without_trials(now), self.work_of(snapshot), target)
        changes = changes_between(now, target)
        if only:
            if unknown := [path for path in only if path not in now and path not in target]:
                raise ValueError(f"{unknown[0]} is not in that snapshot.")
            needed = {parent for path in only if path in target for parent in parents(path)}
            needed = {parent for parent in needed if not is_folder(now.get(parent))}
            changes = {p: entry for p, entry in changes.items() if p in needed or {p, *parents(p)} & set(only)}
        # A repository may have gained commits since, so it goes back only if it is asked for by name.
        unasked = {path for path in now if path.endswith(".git")} - set(map(repository_of, only))
        changes = {
            p: entry for p, entry in changes.items() if repository_of(p) not in unasked and self._folder.covers(p)
        }
        if not changes:
            return None
        before = self.keep(now, "replaced")
        self._apply(now, changes, held_for_writing(self.history.root))
        return before

    def rewrite(self, now: Tree, target: Tree, held: Collection[str]) -> list[str]:
        """Makes the folder, just seen as `now`, the target, and names what that replaces. See `Folder.apply`."""
        changes = {path: entry for path, entry in changes_between(now, target).items() if self._folder.covers(path)}
        places: dict[int, list[str]] = {}
        for path in (path for path in differing_files(now, target) if path in changes):
            known = (self.snapshots[0], *reversed(self.snapshots))
            holder = next((each for each in known if self._entry_in(each, path) == now.get(path)), None)
            places.setdefault((holder or self.keep(now, "replaced")).number, []).append(path)
        mended = self._apply(now, changes, held)
        for snapshot in self.snapshots[1:]:
            if paths := in_short(places.get(snapshot.number, ())):
                self._name_set_aside(paths, snapshot)
        return mended

    def _name_set_aside(self, paths: list[str], snapshot: Snapshot) -> None:
        """Undoing a trial, or a check's output once more, is routine, so those warnings wait for `sum_up`."""
        when = f"during trial {snapshot.trial}" if snapshot.trial else "outside any finished attempt"
        command = self.history.restore_command(snapshot.number, paths if len(paths) <= MAX_NAMED else ())
        notice = printable(f"Set aside the changes made to {named(paths)} {when}. To get them back: {command}")
        if not (snapshot.trial or self._named.issuperset(paths)):
            self._named.update(paths)
            self.tell(notice)
        elif notice not in self.notices:
            self.notices.append(notice)
            self.history.write(_UNTOLD, (self.history.read(_UNTOLD) or {}) | {notice: paths})

    def sum_up(self) -> None:
        """One warning for all routine rollbacks, those of a run that was killed included."""
        untold = self.history.read(_UNTOLD) or {}
        if len(untold) == 1:
            logger.warning("%s", *untold)
        elif untold:
            paths = sorted({path for paths in untold.values() for path in paths})
            command = shlex.join(["reflexion", "workspace", "list", "--folder", str(self.history.root)])
            summary = f"Set aside the changes made to {named(paths)} during failed trials. To list them: {command}"
            logger.warning("%s", printable(summary))
        self.history.erase(_UNTOLD)

    def tell(self, notice: str) -> None:
        if (notice := printable(notice)) not in self.notices:
            self.notices.append(notice)
            logger.warning("%s", notice)

    def _entry_in(self, snapshot: Snapshot, path: str) -> Entry | None:
        return snapshot.changes.get(path, self.found.get(path))

    def _apply(self, now: Tree, changes: Changes, held: Collection[str]) -> list[str]:
        mended = []
        self.history.erase(self._undone)
        if changes:
            old = {path: now.get(path) for path in changes}
            self.history.write(_ROLLBACK, {"start": self.snapshots[0].start, "from": old, "to": changes})
            mended = self._folder.apply(changes, held)
        self.history.erase(_ROLLBACK)
        return mended

    @classmethod
    def _finish_rollback(cls, history: History) -> None:
        """A new run must not take the mixture that a kill left for the user's files, unless they have worked on it."""
        if rollback := history.read(_ROLLBACK):
            timeline = cls.load(history, rollback["start"])
            now, old, new = timeline.look(), changes_from_json(rollback["from"]), changes_from_json(rollback["to"])
            untouched = all(
                (entry := now.get(path)) in (old[path], new[path], None)
                or is_folder(entry)
                or history.vault.extends(entry, new[path])  # It is half written.
                for path in new
            )
            timeline.rewrite(now, with_changes(now, new) if untouched else now, held_for_writing(history.root))


def named(paths: Sequence[str]) -> str:
    rest = len(paths) - MAX_NAMED
    return ", ".join(paths[:MAX_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")
