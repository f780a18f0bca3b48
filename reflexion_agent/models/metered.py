"""The models of one run, by role."""

import logging
import threading
from collections.abc import Iterator

from reflexion_agent.core.budget import Meter
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.usage import Role
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike
from reflexion_agent.models.reliable import Account, Frame, ReliableModel

logger = logging.getLogger(__name__)


class RunModels:
    """`model` may be None if nothing will ask for it."""

    def __init__(
        self,
        meter: Meter,
        model: ModelLike | None,
        *,
        judge: ModelLike | None = None,
        reflector: ModelLike | None = None,
    ) -> None:
        self.meter = meter
        self._model, self._judge, self._reflector = model, judge or model, reflector or model
        # Each model is kept beside its id, which could else pass to another.
        self._reliable: dict[tuple[int, Role], tuple[ModelLike, ReliableModel]] = {}
        self._draws: dict[tuple[int, Role, int], Iterator[int]] = {}
        self._actor_failures: list[Exception] = []
        self._lock = threading.Lock()

    def raise_actor_failure(self) -> None:
        """Raise what stopped an actor's call. smolagents may have turned it into a step's error, or an answer."""
        if self._actor_failures:
            raise self._actor_failures[0]

    def actor(self, trial: int, model: ModelLike | None = None, frame: Frame | None = None) -> ReliableModel:
        return self._for(model or self._model, "actor", trial, frame)

    def judge(self, trial: int, model: ModelLike | None = None) -> ReliableModel:
        return self._for(model or self._judge, "judge", trial)

    def reflector(self, trial: int, model: ModelLike | None = None) -> ReliableModel:
        return self._for(model or self._reflector, "reflector", trial)

    def actor_reflecting(self, trial: int, model: ModelLike) -> ReliableModel:
        """Sends as the actor does, so that the provider's cache serves it, and is counted as the reflector."""
        return self._reliable_for(model, "actor").charging(Account(self.meter, "reflector", trial, self._draws, []))

    def _for(self, model: ModelLike | None, role: Role, trial: int, frame: Frame | None = None) -> ReliableModel:
        if model is None:
            raise ModelError(f"The {role} needs a model, and none was given. Pass model=.")
        account = Account(self.meter, role, trial, self._draws, self._actor_failures if role == "actor" else [])
        return self._reliable_for(model, role).charging(account, frame)

    def _reliable_for(self, model: ModelLike, role: Role) -> ReliableModel:
        with self._lock:
            if (id(model), role) not in self._reliable:
                is_own = model is not self._model
                reliable = ReliableModel(
                    as_model(model), role=role, notify=logger.warning, pause=self.meter.pause, keep_limits=is_own
                )
                self._reliable[id(model), role] = model, reliable
        return self._reliable[id(model), role][1]
