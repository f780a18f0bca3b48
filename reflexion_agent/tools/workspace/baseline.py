"""The folder as it would be if no attempt had touched it. A rollback goes back to that, not to the run's start.

A disk does not say who wrote a file, so changes are put down to whoever has the turn when they are made.
"""

import re
from collections.abc import Collection
from typing import Any, Literal

from reflexion_agent.support.caches import is_cache
from reflexion_agent.tools.workspace import open_files
from reflexion_agent.tools.workspace.entries import (
    Changes,
    Tree,
    changes_between,
    changes_from_json,
    is_folder,
    is_index,
    merged,
    repository_of,
    with_changes,
)
from reflexion_agent.tools.workspace.history import History
from reflexion_agent.tools.workspace.timeline import Timeline

Turn = Literal["attempt", "others", "lasting"]
"""An attempt's changes are undone. Others' stay, unless an attempt changed that file too. Lasting ones always stay."""

_UNFINISHED = "unfinished"
# What git may write while it stays on the same commit, so that the old index still fits.
_SAME_COMMIT = re.compile(r"/(index|ORIG_HEAD|FETCH_HEAD|objects|logs|refs/(stash|remotes|tags))(/|$)")


class Baseline:
    """It is on disk after every step, so that a run that is killed still knows whose changes are whose."""

    def __init__(self, timeline: Timeline, tree: Tree, seen: Tree, turn: Turn) -> None:
        self._timeline, self._history = timeline, timeline.history
        self.tree, self.seen, self.turn = tree, seen, turn
        self._note()

    @classmethod
    def resumed(cls, timeline: Timeline) -> "Baseline":
        record, found = _record(timeline.history), timeline.found
        if record.get("start") != timeline.snapshots[0].start:
            now = timeline.look()
            return cls(timeline, timeline.without_trials(now), now, "others")
        tree, seen = (with_changes(found, changes_from_json(record.get(name, {}))) for name in ("tree", "seen"))
        return cls(timeline, tree, seen, record.get("turn", "attempt"))

    def hand_to(self, turn: Turn) -> None:
        """Looks at the folder, and ends the present turn."""
        now = self._timeline.look()
        if self.turn != "attempt":
            changed = changes_between(self.seen, now)
            contested = {p for p in changed if self.seen.get(p) != self.tree.get(p) and not is_index(p)}
            self._adopt([path for path in changed if self.turn == "lasting" or path not in contested], now)
        self.seen, self.turn = now, turn
        self._note()

    def adopt_what_must_stay(self, held: Collection[str]) -> list[str]:
        """Commits, which may have been pushed, and files that a program is still writing. Gives their paths."""
        changes = changes_between(self.tree, self.seen)
        destroyed = {repository_of(path) for path, entry in changes.items() if not entry and _holds_history(path)}
        repositories = {each for each in map(repository_of, changes) if is_folder(self.tree.get(each))} - destroyed
        moved = {repository_of(p) for p in changes if not _SAME_COMMIT.match(p, len(repository_of(p)))}
        paths = [p for p in changes if repository_of(p) in (repositories & moved if is_index(p) else repositories)]
        paths += [path for path in changes if path in held and self._is_being_written(path)]
        self._adopt(paths, self.seen)
        self._note()
        return paths

    def go_to(self, work: Changes, turn: Turn) -> None:
        """Leaves only that work of all that attempts have done, and gives the turn away."""
        self.hand_to("attempt")  # So that a rollback that is killed is not taken for somebody's work.
        held = open_files.held_for_writing(self._history.root)
        self.adopt_what_must_stay(held)
        # An index is never brought back with a trial's work, since there may have been commits since.
        work = work | {path: self.seen[path] for path in work if is_index(path) and path in self.seen}
        self._rewrite(merged(self.tree, work, self.seen), held, work)
        self.turn = turn
        self._note()

    def accept(self) -> None:
        """After a pass nothing is undone. Only the caches that the checks left are cleared away."""
        attempted = self.seen
        self.hand_to("lasting")
        caches = [path for path in self.seen.keys() - attempted.keys() if is_cache(path)]
        self._rewrite(with_changes(self.seen, dict.fromkeys(caches)), (), {})
        self._note()

    def close(self) -> None:
        self._history.erase(_UNFINISHED)

    def _rewrite(self, target: Tree, held: Collection[str], work: Changes) -> None:
        mended = self._timeline.rewrite(self.seen, target, held)
        self.seen = self._timeline.look() if mended else target
        self._adopt([path for path in mended if path not in work], self.seen)

    def _is_being_written(self, path: str) -> bool:
        """A log, which only grows, or a program's own format, which would break if it changed under that program."""
        vault, old, new = self._history.vault, self.tree.get(path), self.seen.get(path)
        if not new or path.endswith(open_files.JOURNALS) or open_files.is_database(self._history.root / path):
            return False
        grew = old is None or vault.extends(old, new)
        return b"\0" in vault.read(new.content) or (grew and path in open_files.not_to_be_shortened(self._history.root))

    def _adopt(self, paths: Collection[str], now: Tree) -> None:
        if paths:
            self.tree = merged(self.tree, {path: now.get(path) for path in paths}, now)

    def _note(self) -> None:
        found = self._timeline.found
        trees = {"tree": changes_between(found, self.tree), "seen": changes_between(found, self.seen)}
        self._history.write(_UNFINISHED, {"start": self._timeline.snapshots[0].start, "turn": self.turn} | trees)


def unfinished_run(history: History) -> int | None:
    """The start of the folder's last run, if that was killed or could not put the folder back."""
    return _record(history).get("start")


def _record(history: History) -> dict[str, Any]:
    record = history.read(_UNFINISHED)
    return record if isinstance(record, dict) else {"start": record}  # The first format has only the number.


def _holds_history(path: str) -> bool:
    inner = path.removeprefix(repository_of(path))
    return inner == "/HEAD" or inner.startswith("/objects/")
