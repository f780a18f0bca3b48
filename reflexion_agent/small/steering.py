"""Steering a small model: what it is asked at each step, and what it may reply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from smolagents import CodeAgent, PlanningStep, TaskStep

from reflexion_agent.core.attempts import Step
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.seams import Abilities, Brief
from reflexion_agent.core.text import cut
from reflexion_agent.models.chat import tool_call_format
from reflexion_agent.models.route import Call
from reflexion_agent.prompts import render
from reflexion_agent.small import gbnf
from reflexion_agent.small.plain_text import PlainText, PlainTextReading

MAX_CODE_CHARS = 2_000
ABILITIES = Abilities(can_insist=False, needs_undone_calls=False)

Team = Mapping[str, Any]
"""Tools and managed agents, by name."""


@dataclass(frozen=True)
class _Turn:
    text: str
    grammar: str
    must_call: bool = False
    may_call: bool = True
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

    def frame(self, call: Call) -> Call:
        """A step's call, reworded as the model's next turn. Any other call is left as it is."""
        if not call.reading.is_step:
            return call
        agent, steps = self.agent, self.steps
        last = agent.step_number >= (self.brief.max_steps or agent.max_steps)
        code = _code_allowed(steps, last)
        team, tags, constraint = _team(agent), _tags(agent), profile_of(agent.model).constraint
        free = {name: member for name, member in team.items() if name not in self.brief.held}
        turn = _choosing(agent, free, steps, self.links, last) or _calling(agent, free, steps, code)
        turn = turn or _answering(agent, steps, self.links, code)
        calls_in_json = turn.must_call and constraint == "json_schema"
        step = PlainText(tags, tuple(team) if turn.may_call else (), agent.task or "", self._text(turn), calls_in_json)
        reading = PlainTextReading(step.task, (), call.reading.thinking_tags, tags, is_slow=True, step=step)
        options, stops = dict(call.options), reading.stops_to_send()
        if constraint == "grammar":
            options["grammar"] = turn.grammar
        elif calls_in_json:
            options["response_format"] = tool_call_format(list(free.values()))
        sources = call.messages, options | {"dialect": step, "stop": stops}
        return Call(step.prompt(call.messages), options | {"stop_sequences": stops}, reading, reworded_from=sources)

    def _text(self, turn: _Turn) -> str:
        reminders = list(self.brief.reminders)
        if turn.choices:  # Told of a later step, it skips those that lead there.
            reminders = [reminder for reminder in reminders if any(choice in reminder for choice in turn.choices)]
        return render("compact.reminded", turn=turn.text, reminders=reminders) if reminders else turn.text


def _choosing(agent: CodeAgent, team: Team, steps: Sequence[Step], links: Sequence[str], last: bool) -> _Turn | None:
    """For tools that say what they would take next. Free to answer, a small model makes up the rest of the job."""
    outcomes = list(map(_outcome, steps))
    offering = [name for name, member in team.items() if hasattr(member, "next_choices") and len(member.inputs) == 1]
    must_end = last or (len(outcomes) > 1 and outcomes[-1] == outcomes[-2])
    choices = {name: values for name in offering if not must_end and (values := list(team[name].next_choices()))}
    others = {name: member.inputs for name, member in team.items() if name not in offering}
    if not offering or (others and not choices):
        return None
    text = render("compact.choosing_turn", task=agent.task, outcomes=outcomes, plan=_plan(agent), choices=choices)
    if choices:
        grammar = gbnf.choice(_tags(agent), choices, others)
        return _Turn(text, grammar, must_call=True, choices=tuple(map(str, chain(*choices.values()))))
    return _Turn(text, gbnf.later_step(_tags(agent), links, code="none"), may_call=False)


def _calling(agent: CodeAgent, team: Team, steps: Sequence[Step], code: gbnf.Code) -> _Turn | None:
    """Until a call has worked, an answer could only be made up."""
    functions = {name: member.inputs for name, member in team.items()}
    if not (functions and code == "any" and all(step.error for step in steps)):
        return None
    text = render("compact.first_turn", task=agent.task, functions=functions, failures=dict(map(_outcome, steps)))
    return _Turn(text, gbnf.first_step(_tags(agent), functions, filter(str.isidentifier, agent.state)), must_call=True)


def _answering(agent: CodeAgent, steps: Sequence[Step], links: Sequence[str], code: gbnf.Code) -> _Turn:
    task, plan = agent.task or "", _plan(agent)
    grammar = gbnf.later_step(_tags(agent), links, code=code)
    if not steps:
        return _Turn(f"{task}\n{plan}" if plan else task, grammar)
    text = render(
        "compact.later_turn",
        task=task,
        outcomes=dict(map(_outcome, steps)),
        plan=plan,
        failed=bool(steps[-1].error),
        brief=profile_of(agent.model).wordy and bool(_team(agent)),
    )
    return _Turn(text, grammar)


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


def _plan(agent: CodeAgent) -> str:
    latest = next((step for step in reversed(agent.memory.steps) if isinstance(step, PlanningStep | TaskStep)), None)
    return latest.plan if isinstance(latest, PlanningStep) else ""


def _team(agent: CodeAgent) -> Team:
    return {name: member for name, member in {**agent.tools, **agent.managed_agents}.items() if name != "final_answer"}


def _tags(agent: CodeAgent) -> tuple[str, str]:
    return agent.code_block_tags[0], agent.code_block_tags[1]
