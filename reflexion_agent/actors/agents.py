"""Any smolagents agent as an actor, through its public methods alone."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from smolagents import (
    ActionStep,
    AgentMaxStepsError,
    AgentText,
    CodeAgent,
    FinalAnswerStep,
    MemoryStep,
    Model,
    MultiStepAgent,
    TaskStep,
)

from reflexion_agent.actors.code_agent.out_of_steps import answer_in
from reflexion_agent.actors.interpreter import Interpreter
from reflexion_agent.actors.recorder import Recorder
from reflexion_agent.actors.team import enlisted, objection_to
from reflexion_agent.actors.watching import runs_remotely, staff_of
from reflexion_agent.core.attempts import Attempt, Step, snapshot
from reflexion_agent.core.seams import Actor, Attempting, Brief, Transcript
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_text
from reflexion_agent.models.code_reading import read_as_its_own
from reflexion_agent.models.route import Call
from reflexion_agent.models.wrapper import name_of
from reflexion_agent.prompts import render
from reflexion_agent.tools.scope import scope_of_attempt

_CUT_OFF = "It was cut off at the token limit (max_tokens)."


class AgentActor(Actor):
    def __init__(self, agent: MultiStepAgent, *, made_its_executor: bool = False) -> None:
        self.agent = agent
        self.interpreter = Interpreter(agent, made_by_agent=made_its_executor) if isinstance(agent, CodeAgent) else None
        self.resets = True
        """Whether the next run forgets the conversation so far."""
        self._earlier_steps: list[Any] = []
        self._failed_steps: list[MemoryStep] = []
        self._staffs_interpreters: list[Interpreter] = []
        self._transcript: Transcript | None = None
        self._busy = threading.Lock()

    @property
    def can_go_on(self) -> bool:
        return len(self.agent.memory.steps) > len(self._earlier_steps)

    @property
    def transcript(self) -> Transcript | None:
        return self._transcript

    @property
    def conversation(self) -> tuple[tuple[str, str], ...]:
        return tuple(turn for step in self._earlier_steps for turn in _turns_in(step))

    @property
    def tools(self) -> Sequence[object]:
        return [tool for member in (self.agent, *staff_of(self.agent)) for tool in member.tools.values()]

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        """The last trial stays in `memory` to be looked at, but a failed one is not carried into the next run."""
        if not self._busy.acquire(blocking=False):
            raise RuntimeError("This agent is already running. Give each concurrent task its own agent.")
        memory, failed = self.agent.memory, {id(step) for step in self._failed_steps}
        self._earlier_steps = [] if self.resets else [step for step in memory.steps if id(step) not in failed]
        memory.steps = list(self._earlier_steps)
        if self.resets:
            self.agent.monitor.reset()
        if self.interpreter:
            self.interpreter.begin_run(reset=self.resets)
        self._staffs_interpreters = [Interpreter(each, made_by_agent=False) for each in _plain_local_staff(self.agent)]
        for interpreter in self._staffs_interpreters:
            interpreter.begin_run(reset=False)
        try:
            yield
        finally:
            self._transcript = None
            latest: list[Any] = memory.steps[len(self._earlier_steps) :]
            last = state.trials[-1] if state.trials else None
            stands = bool(latest and state.finished and last and last is state.best and not last.failures)
            self._failed_steps = [] if stands else latest
            if self.interpreter:
                self.interpreter.end_run(keep_last_trial=stands)
            self._busy.release()

    def attempt(self, brief: Brief) -> Attempting:
        """Yields smolagents' events, all but the final answer, which is not final yet."""
        agent, models = self.agent, brief.models
        models.meter.check()
        recorder = Recorder(scope_of_attempt().calls, writes_code=isinstance(agent, CodeAgent))
        given, self._transcript = brief.model or agent.model, None
        model = models.actor(brief.trial, given, partial(self.frame, brief))
        scope_of_attempt().model_id = name_of(model)
        answer: Any = None
        with self._running(brief, model) as events:
            for event in events:
                if isinstance(event, FinalAnswerStep):
                    answer = event.output
                elif not isinstance(event, ActionStep):
                    yield event
                elif recorder.add(event):
                    self._transcribe(given, event, recorder.steps[-1])
                    yield event
                    models.raise_actor_failure()
                    if recorder.is_stuck:
                        return Attempt(None, tuple(recorder.steps), crashed=True)
                    if not event.is_final_answer:
                        models.meter.check()
        models.raise_actor_failure()
        answer = str(answer) if isinstance(answer, AgentText) else snapshot(answer)
        attempt = Attempt(answer, tuple(recorder.steps))
        if not isinstance(getattr(agent.memory.steps[-1], "error", None), AgentMaxStepsError):
            return replace(attempt, rejection=_CUT_OFF if model.last_steps_ending == "cut_off" else "")
        answer = answer_in(answer or "", getattr(agent, "code_block_tags", ("<code>", "</code>")))
        attempt = replace(attempt, answer=answer, out_of_steps=True)
        if answer is None:
            return attempt
        return replace(attempt, rejection=_CUT_OFF if model.last_ending == "cut_off" else objection_to(answer, agent))

    @contextmanager
    def briefed(self, brief: Brief, task: str, arguments: dict[str, Any]) -> Iterator[Any]:
        guidance = "" if brief.follow_up else brief.guidance
        yield self.agent.run(f"{task}\n\n{guidance}".strip(), **arguments)

    def frame(self, brief: Brief, call: Call) -> Call:
        """How each of the attempt's calls is put to the model, and its reply is read."""
        return read_as_its_own(self.agent, replace(call, options={**brief.sampling, **call.options}))

    def _transcribe(self, model: Model, event: ActionStep, step: Step) -> None:
        """Only plain code steps. A provider's cache would not outlast a change of `tool_choice` or response format."""
        if isinstance(self.agent, CodeAgent) and (sent := event.model_input_messages):
            reply, tags = str(event.model_output or "").strip(), self.agent.code_block_tags
            transcript = Transcript(model=model, sent=sent, reply=reply, step=step, code_tags=tags)
            self._transcript = transcript if reply and not reply.startswith("{") else None

    @contextmanager
    def _running(self, brief: Brief, model: Model) -> Iterator[Iterator[object]]:
        arguments: dict[str, Any] = {"stream": True, "reset": False, "max_steps": brief.max_steps}
        for interpreter in filter(None, (self.interpreter, *self._staffs_interpreters)):
            interpreter.begin_trial(fresh=not brief.follow_up)
        if not brief.follow_up:
            self.agent.memory.steps = list(self._earlier_steps)
            arguments |= {"images": brief.images, "additional_args": brief.additional_args}
        task = brief.follow_up or render("actor.task", task=brief.task, requirements=brief.requirements)
        with ExitStack() as undo:
            undo.enter_context(enlisted(self.agent, model, brief))
            events = undo.enter_context(self.briefed(brief, task, arguments))
            undo.callback(_close, events)
            yield events


def _plain_local_staff(manager: MultiStepAgent) -> list[CodeAgent]:
    """A managed ReflexionAgent starts each of its runs clean by itself."""
    coders = (member for member in staff_of(manager) if isinstance(member, CodeAgent))
    return [member for member in coders if not (runs_remotely(member) or hasattr(member, "reflections"))]


def _turns_in(step: MemoryStep) -> Iterator[tuple[str, str]]:
    if isinstance(step, TaskStep):
        yield "user", " ".join([step.task, *map(as_text, step.task_images or ())])
    elif isinstance(step, ActionStep) and step.is_final_answer:
        yield "assistant", as_text(step.action_output if step.code_action else step.observations)
    elif isinstance(step, ActionStep) and step.observations:
        yield "tool", step.observations


def _close(events: Generator[Any, None, None]) -> None:
    # Closed in mid-step, smolagents' generator yields once more from a `finally`; a second close ends it.
    with suppress(RuntimeError):
        events.close()
    events.close()
