"""Asking for a reflection at the end of the trial's own conversation, which the provider has cached."""

import re
from dataclasses import dataclass

from smolagents import ChatMessage, Model

from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.findings import MAX_OUTPUT_CHARS, only_spells_out_the_answer, summarise_findings
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.seams import Actor, Transcript
from reflexion_agent.core.state import Trial
from reflexion_agent.core.text import cut, python_statements
from reflexion_agent.models.chat import ending_of, message, text_of
from reflexion_agent.models.code_reading import blocks_in
from reflexion_agent.models.failures import diagnose
from reflexion_agent.models.metered import RunModels
from reflexion_agent.models.prompt_cache import cost_of_resending, length_of
from reflexion_agent.models.wrapper import settings_of
from reflexion_agent.prompts import render
from reflexion_agent.support.redaction import redact

# The request has the actor's settings. These would reshape a note, or leave the cache to the user.
_UNFIT_SETTINGS = {"stop", "response_format", "cache_control_injection_points"}
# How a line begins in which a model acts or answers without a code block.
_UNTAGGED_ACTION = re.compile(r"^[ *#]*(?:final[_ ]answer[(:]|calling tools:|<tool_call>)", re.I | re.M)


@dataclass
class InConversation:
    """It lasts for a run, so that a model which has once failed to reflect there is not asked again."""

    actor: Actor
    model: Model
    """The reflector's."""
    models: RunModels
    has_failed: bool = False

    def reply(self, trial: Trial, answer: str, aftermath: str, *, for_less_than: int) -> ChatMessage | None:
        """The reflection, or None if it is to be asked for separately. Costs are in uncached characters."""
        transcript = self.actor.transcript
        if not (transcript and self._may_follow(transcript)):
            return None
        added = _question(transcript, trial, answer, aftermath)
        if cost_of_resending(self.model, transcript.sent) + length_of(added) >= for_less_than:
            return None
        try:
            reply = self.models.actor_reflecting(trial.number, self.model).generate([*transcript.sent, *added])
        except ModelError as error:
            if not (error.__cause__ and diagnose(error.__cause__).kind in ("context", "request")):
                raise
            self.has_failed = True
        else:
            self.has_failed = not _is_prose(reply, transcript.code_tags)
        return None if self.has_failed else reply

    def _may_follow(self, transcript: Transcript) -> bool:
        profile = profile_of(self.model)
        is_fit = not (profile.steered or profile.wordy or _UNFIT_SETTINGS & settings_of(self.model).keys())
        is_priced = not any(map(_has_pictures, transcript.sent))
        # Should this call fail, the separate one and the next attempt must still be paid for.
        may_fail = not self.has_failed and self.models.meter.affords(calls=3)
        return transcript.model is self.model and is_fit and is_priced and may_fail


def _question(transcript: Transcript, trial: Trial, answer: str, aftermath: str) -> list[ChatMessage]:
    question = render(
        "reflection.in_conversation",
        printed=cut(transcript.step.output, MAX_OUTPUT_CHARS),
        answer="" if only_spells_out_the_answer(transcript.step) else answer,
        aftermath=aftermath,
        findings=summarise_findings(trial),
        form=render("reflection.form", for_lesson=False),
    )
    return [message("assistant", redact(transcript.reply)), message("user", question)]


def _has_pictures(sent: ChatMessage) -> bool:
    return isinstance(sent.content, list) and any(part["type"] != "text" for part in sent.content)


def _is_prose(reply: ChatMessage, code_tags: tuple[str, str]) -> bool:
    """The system prompt asks for code in every reply, and a model may go on obeying it."""
    text = text_of(reply)
    is_an_action = reply.tool_calls or any(blocks_in(text, code_tags)) or python_statements(text.strip())
    return ending_of(reply) == "complete" and not (is_an_action or _UNTAGGED_ACTION.search(text))
