"""Writing a reflection."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from string import Formatter
from typing import Any

from smolagents import ChatMessage, Model

from reflexion_agent.core.attempts import Attempt, Step
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.events import Note
from reflexion_agent.core.findings import account, only_spells_out_the_answer, summarise_findings
from reflexion_agent.core.passages import without_quotations
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.state import Trial
from reflexion_agent.core.text import CUT_MARK, as_text, cut
from reflexion_agent.models.chat import message, text_of, was_cut_off
from reflexion_agent.models.prompt_cache import length_of
from reflexion_agent.prompts import render
from reflexion_agent.strategies.in_conversation import InConversation
from reflexion_agent.support.redaction import redact

logger = logging.getLogger(__name__)

MAX_REFLECTION_CHARS = 2_000

TEMPLATE_FIELDS = ("task", "memory_text", "error", "error_type", "answer", "criteria")
# Asked for one sentence, a wordy model still retells the attempt until its tokens run out.
_ONE_SENTENCE_OF_ADVICE = {"grammar": r'root ::= "Next time, " [^\n]+', "stop": [". "]}


def check_template(template: str) -> None:
    """Refuse now a template that would fail after the first trial was paid for."""
    advice = f"Use only {{{'}, {'.join(TEMPLATE_FIELDS)}}}, and double any other brace."
    try:
        fields = {field for _, field, _, _ in Formatter().parse(template) if field is not None}
        if unknown := sorted(fields.difference(TEMPLATE_FIELDS)):
            raise ValueError(f"unknown field {{{unknown[0]}}}")
        template.format(**dict.fromkeys(TEMPLATE_FIELDS, ""))
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"reflection_prompt_template cannot be filled: {error}. {advice}") from None


@dataclass(frozen=True)
class Reflector:
    model: Model
    task: str
    criteria: Sequence[str]
    template: str | None = None
    keeps_lessons: bool = False
    in_conversation: InConversation | None = None

    def reflect(self, trial: Trial, earlier: Sequence[Note], aftermath: str = "") -> str:
        """The model's reflection on the trial, or "" where it gives none. `aftermath` says what was undone."""
        if self._would_add_nothing(trial):
            return ""
        try:
            reply = self._reply(trial, earlier, aftermath)
        except ModelError as error:
            logger.warning("No reflection on trial %d: %s", trial.number, error)
            return ""
        reflection = redact(text_of(reply)).strip()
        if trial.shortfalls and self.template is None:
            reflection = without_quotations(as_text(trial.attempt.answer), reflection)
        return cut(
            reflection + CUT_MARK.rstrip() if reflection and was_cut_off(reply) else reflection, MAX_REFLECTION_CHARS
        )

    def _reply(self, trial: Trial, earlier: Sequence[Note], aftermath: str) -> ChatMessage:
        separate = self._messages(trial, earlier, aftermath)
        # A conversation may hold other tasks and the user's instructions, which must not reach a lesson.
        if self.in_conversation and trial.shortfalls and self.template is None and not self.keeps_lessons:
            cost = length_of(separate)
            if reply := self.in_conversation.reply(trial, self._answer(trial), aftermath, for_less_than=cost):
                return reply
        return self.model.generate(separate, **self._options(trial))

    def _answer(self, trial: Trial) -> str:
        room = profile_of(self.model).account_chars * 2 // 5
        return cut(redact(as_text(trial.attempt.answer)), room) if trial.attempt.answered else "(no answer)"

    def _would_add_nothing(self, trial: Trial) -> bool:
        """A user's template may ask for anything, and a lesson needs words that hold beyond this task."""
        is_for_this_run = self.template is None and not self.keeps_lessons
        return is_for_this_run and profile_of(self.model).restates_repairs and _has_repairs(trial)

    def _options(self, trial: Trial) -> dict[str, Any]:
        profile = profile_of(self.model)
        options: dict[str, Any] = {"max_tokens": profile.reflection_tokens} if profile.reflection_tokens else {}
        if profile.wordy and profile.constraint == "grammar" and trial.shortfalls and self.template is None:
            options |= _ONE_SENTENCE_OF_ADVICE
        return options

    def _messages(self, trial: Trial, earlier: Sequence[Note], aftermath: str) -> list[ChatMessage]:
        room = profile_of(self.model).account_chars
        attempt, answer = trial.attempt, self._answer(trial)
        findings = summarise_findings(trial, room // 4)
        template = self.template if trial.shortfalls else None
        # A user's template may show the steps without the answer.
        steps = attempt.steps if template is not None else _work(attempt)
        fields = {
            "task": self.task,
            "criteria": "\n".join(f"- {criterion}" for criterion in self.criteria),
            "memory_text": account(steps, room - len(answer) - len(findings)),
            "answer": answer,
            "error": findings,
            "error_type": trial.error_type or "criteria_not_confirmed",
        }
        if template is not None:
            fields["memory_text"] = "\n\n".join(filter(None, (fields["memory_text"], aftermath)))
            return [message("user", template.format(**fields))]
        if not profile_of(self.model).reflects_on_criteria:
            fields["criteria"] = ""
        prompt = "reflection.failure" if trial.shortfalls else "reflection.success"
        advice = earlier[-1].text if earlier else ""
        form = {"brief": profile_of(self.model).wordy, "form": render("reflection.form", for_lesson=self.keeps_lessons)}
        return [
            message("system", render("reflection.system")),
            message("user", render(prompt, earlier=advice, aftermath=aftermath, **form, **fields)),
        ]


def _has_repairs(trial: Trial) -> bool:
    """Judges and tests say what is wrong, but seldom why, so there a reflection has something to add."""
    return bool(trial.failures) and all(
        verdict.decider in ("code", "Schema", "function") and any(finding.repair for finding in verdict.findings)
        for verdict in trial.failures
    )


def _work(attempt: Attempt) -> tuple[Step, ...]:
    """The steps, less a last one that only spells out the answer."""
    return attempt.steps[:-1] if attempt.steps and only_spells_out_the_answer(attempt.steps[-1]) else attempt.steps
