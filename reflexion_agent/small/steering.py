"""Steering a small model: what it is asked at each step, and what it may reply."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from smolagents import ActionStep, CodeAgent, PlanningStep, TaskStep

from reflexion_agent.core.attempts import Step
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.seams import Abilities, Brief
from reflexion_agent.core.text import cut
from reflexion_agent.models.chat import tool_call_format
from reflexion_agent.models.route import Call
from reflexion_agent.prompts import render
from reflexion_agent.small import gbnf
from reflexion_agent.small.plain_text import DECLINED, REFUSAL, PlainText, PlainTextReading, working_in

MAX_CODE_CHARS = 2_000
ABILITIES = Abilities(can_insist=False, builds_on_calls=False)

Team = Mapping[str, Any]
"""Tools and managed agents, by name."""


@dataclass(frozen=True)
class _Turn:
    text: str
    grammar: str
    one_call_of: tuple[str, ...] = ()
    """For a server that takes a schema and no grammar."""
    may_call: bool = True
    may_decline: bool = False
    may_work: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Steering:
    """Leads a small model through one attempt. All that the rest of the code knows of it is `frame`."""

    agent: CodeAgent
    brief: Brief
    steps: Sequence[Step]
    """The finished steps that the next one builds on."""
    links: Sequence[str]
    """Those that an answer may hold, if tools have supplied any: a small model invents others that look alike."""
    with_effects: Collection[str]
    """The tools that it must not be made to call, since the task may not need them."""
    needs_working: Callable[[], bool]
    """Whether the task is a problem to be worked out. To find out costs a call."""

    def frame(self, call: Call) -> Call:
        """A step's call, reworded as the model's next turn. Any other call is left as it is."""
        if not call.reading.is_step:
            return call
        agent, steps = self.agent, [step for step in self.steps if step.code != DECLINED and not working_in(step.code)]
        working = _working_to_conclude(agent)
        last = agent.step_number >= (self.brief.max_steps or agent.max_steps)
        code = "none" if working else _code_allowed(steps, last)
        team, tags, constraint = _team(agent), _tags(agent), profile_of(agent.model).constraint
        free = {name: member for name, member in team.items() if name not in self.brief.held}
        harmless = {name: member for name, member in free.items() if name not in self.with_effects}
        has_declined = any(step.code == DECLINED for step in self.steps)
        actions = {name: free[name] for name in free if name not in harmless and not has_declined}
        turn = (
            _choosing(agent, free, steps, self.links, last)
            or _calling(agent, harmless, steps, code)
            or _acting(agent, actions, steps, code)
            or _answering(agent, steps, self.links, code)
        )
        calls_in_json = bool(turn.one_call_of) and constraint == "json_schema"
        works = bool(working) or (turn.may_work and not last and self.needs_working())
        text = render("steering.working_turn", turn=self._text(turn)) if works else self._text(turn)
        step = PlainText(tags, tuple(team) if turn.may_call else (), agent.task or "", text, calls_in_json)
        step = replace(step, working=working, is_working=works and not working, may_decline=turn.may_decline)
        reading = PlainTextReading(step.task, (), call.reading.thinking_tags, tags, is_slow=True, step=step)
        options, stops = dict(call.options), reading.stops_to_send()
        if constraint == "grammar":
            options["grammar"] = turn.grammar
        elif calls_in_json:
            options["response_format"] = tool_call_format([{**agent.tools, **team}[name] for name in turn.one_call_of])
        return Call(step.prompt(call.messages), options | {"stop_sequences": stops}, reading)

    def _text(self, turn: _Turn) -> str:
        reminders = list(self.brief.reminders)
        if turn.choices:  # Told of a later step, it skips those that lead there.
            reminders = [reminder for reminder in reminders if any(choice in reminder for choice in turn.choices)]
        return render("steering.reminded", turn=turn.text, reminders=reminders) if reminders else turn.text


def _choosing(agent: CodeAgent, team: Team, steps: Sequence[Step], links: Sequence[str], last: bool) -> _Turn | None:
    """For tools that say what they would take next. Free to answer, a small model makes up the rest of the job."""
    outcomes = list(map(_outcome, steps))
    offering = [name for name, member in team.items() if hasattr(member, "next_choices") and len(member.inputs) == 1]
    must_end = last or (len(outcomes) > 1 and outcomes[-1] == outcomes[-2])
    choices = {name: values for name in offering if not must_end and (values := list(team[name].next_choices()))}
    others = {name: member.inputs for name, member in team.items() if name not in offering}
    if not offering or (others and not choices):
        return None
    text = render("steering.choosing_turn", task=agent.task, outcomes=outcomes, plan=_plan(agent), choices=choices)
    if choices:
        grammar = gbnf.choice(_tags(agent), choices, others)
        return _Turn(text, grammar, tuple(team), choices=tuple(map(str, chain(*choices.values()))))
    return _Turn(text, gbnf.later_step(_tags(agent), links, code="none"), may_call=False)


def _calling(agent: CodeAgent, team: Team, steps: Sequence[Step], code: gbnf.Code) -> _Turn | None:
    """Until a call has worked, an answer could only be made up."""
    functions = {name: member.inputs for name, member in team.items()}
    if not (functions and code == "any" and all(step.error for step in steps)):
        return None
    text = render("steering.first_turn", task=agent.task, functions=functions, failures=dict(map(_outcome, steps)))
    return _Turn(text, gbnf.first_step(_tags(agent), functions, filter(str.isidentifier, agent.state)), tuple(team))


def _acting(agent: CodeAgent, team: Team, steps: Sequence[Step], code: gbnf.Code) -> _Turn | None:
    """It is asked outright for the next action. Left to write, a small model only says that it has taken them."""
    done = "\n".join(step.code for step in steps if not step.error)
    left = {name: member.inputs for name, member in team.items() if f"{name}(" not in done}
    if not (left and code == "any"):
        return None
    text = render("steering.acting_turn", so_far=_so_far(agent, steps, advises=False), functions=left, refusal=REFUSAL)
    grammar = gbnf.action(left, filter(str.isidentifier, agent.state), REFUSAL)
    return _Turn(text, grammar, (*left, "final_answer"), may_decline=True)


def _answering(agent: CodeAgent, steps: Sequence[Step], links: Sequence[str], code: gbnf.Code) -> _Turn:
    return _Turn(_so_far(agent, steps), gbnf.later_step(_tags(agent), links, code=code), may_work=True)


def _so_far(agent: CodeAgent, steps: Sequence[Step], *, advises: bool = True) -> str:
    outcomes, failed = dict(map(_outcome, steps)), advises and bool(steps and steps[-1].error)
    return render("steering.later_turn", task=agent.task, outcomes=outcomes, plan=_plan(agent), failed=failed)


def _code_allowed(steps: Sequence[Step], last: bool) -> gbnf.Code:
    """The last step must answer, which spares the out-of-steps call. So must one that follows a repeat."""
    actions = [step.code for step in steps]
    if len(set(actions)) < len(actions):
        return "none"
    if last:
        return "none" if steps else "answer"
    return "any"


def _outcome(step: Step) -> tuple[str, tuple[str, str]]:
    return cut(step.code or "nothing", MAX_CODE_CHARS), (step.output, step.error)


def _working_to_conclude(agent: CodeAgent) -> str:
    latest = next((step for step in reversed(agent.memory.steps) if not isinstance(step, PlanningStep)), None)
    return working_in(latest.code_action or "") if isinstance(latest, ActionStep) else ""


def _plan(agent: CodeAgent) -> str:
    latest = next((step for step in reversed(agent.memory.steps) if isinstance(step, PlanningStep | TaskStep)), None)
    return latest.plan if isinstance(latest, PlanningStep) else ""


def _team(agent: CodeAgent) -> Team:
    return {name: member for name, member in {**agent.tools, **agent.managed_agents}.items() if name != "final_answer"}


def _tags(agent: CodeAgent) -> tuple[str, str]:
    return agent.code_block_tags[0], agent.code_block_tags[1]
