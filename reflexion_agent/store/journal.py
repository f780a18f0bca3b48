"""One live run's place in a store."""

import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from reflexion_agent.core.events import EffectNoted, Event, Reopened, RunComplete
from reflexion_agent.core.state import Progress
from reflexion_agent.core.usage import add_up
from reflexion_agent.store import codec, run_tables
from reflexion_agent.store.locks import RunLock
from reflexion_agent.support.database import Database, StoreError

logger = logging.getLogger(__name__)


def warn_unstored(run_id: str, error: StoreError) -> None:
    logger.warning("The run %r goes on, but is not being stored. %s", run_id, error)


def _refuse_if_an_effect_begins(unstored: Event) -> None:
    """The next process would know nothing of the call, and make it again."""
    if isinstance(unstored, EffectNoted) and unstored.status == "begun":
        raise StoreError(f"{unstored.call.name} was not called, because the call could not be noted in the store.")


class ReadOnlyJournal:
    """For a run that is over, or whose store cannot be used."""

    def __init__(self, recorded: Sequence[Event] = ()) -> None:
        self.recorded = recorded

    def append(self, event: Event) -> None:
        _refuse_if_an_effect_begins(event)

    def close(self) -> None:
        pass


class RunJournal:
    """Events that cannot be written wait their turn, so what is stored is always the run's beginning, with no gap."""

    def __init__(
        self,
        database: Database,
        lock: RunLock,
        records: Sequence[codec.Record],
        progress: Progress,
        settings: Mapping[str, Any] | None,
    ) -> None:
        self._database = database
        self._lock = lock
        self._settings = settings
        self._has_failed = False
        self._waiting: list[str] = []
        self._progress = progress
        self._has_lost_unjudged_answer = False
        self._give_up_an_altered_answer(records)
        self.recorded = tuple(self._progress.events)

    def append(self, event: Event) -> None:
        if isinstance(event, Reopened) and not event.feedback and self._has_lost_unjudged_answer:
            raise ValueError(
                "This run's answer could not be stored exactly, and only the real answer may be judged. "
                "Reject it with feedback=, or have the actor answer with text or JSON data."
            )
        self._queue(event)
        self._write()
        if self._waiting:
            _refuse_if_an_effect_begins(event)

    def close(self) -> None:
        self._lock.release()

    def _queue(self, event: Event) -> None:
        self._waiting.append(json.dumps(codec.encode(event)))
        self._progress.record(event)

    def _write(self) -> None:
        try:
            with self._database.write() as connection:
                run_tables.write(connection, self._progress, self._waiting, self._settings)
            self._waiting.clear()
        except StoreError as error:
            if not self._has_failed:
                self._has_failed = True
                warn_unstored(self._progress.started.run_id, error)
                self._database = self._database.impatient()

    def _give_up_an_altered_answer(self, records: Sequence[codec.Record]) -> None:
        """Only the real answer may be judged. If it is gone, the attempt counts as cut off; its cost stays."""
        progress = self._progress
        if not (progress.trials and progress.awaits_verdict):
            return
        trial = progress.trials[-1]
        position = next(index for index, event in enumerate(progress.events) if event is trial.events[0])
        if progress.finished:
            self._has_lost_unjudged_answer = codec.has_altered_answer(records[position])
        elif codec.has_altered_answer(records[position]):
            dropped = progress.events[position:]
            self._progress = Progress(progress.events[:position])
            self._queue(
                RunComplete(
                    "interrupted",
                    f"Trial {trial.number} was cut off before its verdict, and its answer could not be stored exactly.",
                    usage=add_up(event.usage for event in dropped),
                    seconds=sum(event.seconds for event in dropped),
                )
            )
