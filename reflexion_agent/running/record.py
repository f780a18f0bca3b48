"""What a trial is told of the trials before it: what they did, what was undone, and what stands."""

from dataclasses import dataclass

from reflexion_agent.core import findings
from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_text, cut
from reflexion_agent.prompts import render

MAX_CALLS_TOLD_CHARS = 3_000
MAX_PATHS_CHARS = 500


@dataclass(frozen=True)
class Record:
    state: Progress
    reader: object
    """The model that will read it."""
    starts_afresh: bool
    """Whether the workspace and the tools that can be reset are put back."""

    def in_full(self, notices: str) -> str:
        made = {call.name for call in self.state.lasting_calls}
        look_ups = [
            [call for call in calls if call.effect == "none" and not call.is_queued and call.name not in made]
            for calls in (trial.attempt.tool_calls for trial in self.state.trials)
        ]
        looked_up = findings.account_of_look_ups(look_ups, self._failed_answers, self._room)
        return self._render(looked_up, self.aftermath(), notices)

    def of_effects(self, notices: str) -> str:
        """For an actor that makes its harmless calls over anyway."""
        return self._render("", self.aftermath(lists_undone_calls=False), notices)

    def in_brief(self, notices: str) -> str:
        """For a strategy that tells nothing of the calls."""
        return self._render("", "", notices)

    def aftermath(self, *, lists_undone_calls: bool = True) -> str:
        attempts = [trial.attempt for trial in self.state.trials] if self.starts_afresh else []
        resettable = [call for call in self.state.tool_calls if call.effect == "reset"]
        lasting = self.state.lasting_calls + ([] if self.starts_afresh else resettable)
        return render(
            "actor.aftermath",
            put_back=cut(", ".join(dict.fromkeys(path for one in attempts for path in one.changed)), MAX_PATHS_CHARS),
            not_undone=list(dict.fromkeys(each for one in attempts for each in one.not_undone)),
            reset=self._account(resettable) if self.starts_afresh and lists_undone_calls else "",
            lasting=findings.account_of_effects(lasting, self._room),
        )

    def dropped(self) -> list[str]:
        """The tools whose queued calls were never made. A queue that was released replaces those before it."""
        names: set[str] = set()
        for attempt in (trial.attempt for trial in self.state.trials):
            unmade = self.state.unmade(attempt)
            names = {call.name for call in unmade} | (names if len(unmade) == len(attempt.queued) else set())
        return sorted(names)

    def _render(self, looked_up: str, aftermath: str, notices: str) -> str:
        told = {"looked_up": looked_up, "aftermath": aftermath, "notices": notices, "feedback": self.state.feedback}
        return render("actor.record", may_be_stale=bool(self.state.lasting_calls), **told)

    def _account(self, calls: list[ToolCall]) -> str:
        return findings.account_of_calls(calls, self._failed_answers, self._room)

    @property
    def _failed_answers(self) -> str:
        return "\n".join(as_text(trial.attempt.answer) for trial in self.state.trials if trial.shortfalls)

    @property
    def _room(self) -> int:
        return min(profile_of(self.reader).account_chars // 2, MAX_CALLS_TOLD_CHARS)
