"""The compact prompt style: a short system prompt, a lean history, and step-by-step steering of a small model."""

import copy
from collections.abc import Sequence
from typing import Any, cast

from smolagents import ActionStep, ChatMessage, CodeAgent, MessageRole, PlanningStep, PromptTemplates, TaskStep
from smolagents.memory import MemoryStep

from reflexion_agent.actors.code_agent import gbnf
from reflexion_agent.actors.code_agent.plain_text import PlainText
from reflexion_agent.actors.recorder import printed_by
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.text import cut
from reflexion_agent.evaluators.rules import links_in
from reflexion_agent.models.chat import message
from reflexion_agent.models.tool_calls import tool_call_format
from reflexion_agent.prompts import load, render

MAX_PRINTED_CHARS = 6_000
MAX_ERROR_CHARS = 1_000
MAX_CODE_CHARS = 2_000


def prompt_templates() -> PromptTemplates:
    """A full set of CodeAgent templates, which the caller may change."""
    return cast(PromptTemplates, {key: copy.deepcopy(load("compact")[key]) for key in PromptTemplates.__annotations__})


def step_messages(step: MemoryStep) -> list[ChatMessage]:
    """What the actor is shown of a step: the task, or its own reply and what came of it."""
    if isinstance(step, TaskStep):
        return [_from_user(step.task, step.task_images)]
    if not isinstance(step, ActionStep):
        return step.to_messages()
    reply = step.model_output.strip() if isinstance(step.model_output, str) else ""
    said = [message("assistant", reply)] if reply else []
    if step.is_final_answer:
        return said
    return [*said, _from_user(_outcome(step), step.observations_images)]


def step_options(agent: CodeAgent, steps: Sequence[ActionStep], last: bool, reminders: Sequence[str]) -> dict[str, Any]:
    """The options for a steered actor's next call, given this trial's finished steps."""
    opening, closing = tags = agent.code_block_tags[0], agent.code_block_tags[1]
    task, profile = agent.task or "", profile_of(agent.model)
    team = {**agent.tools, **agent.managed_agents}
    functions = {name: member.inputs for name, member in team.items() if name != "final_answer"}
    code = _code_allowed(steps, last)
    # Until a call has worked, an answer could only be made up.
    must_call = bool(functions) and code == "any" and all(step.error for step in steps)
    if must_call:
        grammar = gbnf.first_step(tags, functions, filter(str.isidentifier, agent.state))
        turn = render("compact.first_turn", task=task, functions=functions, failures=_outcomes(steps))
    else:
        grammar = gbnf.later_step(tags, _citable_links(task, steps), code=code)
        turn = _later_turn(task, steps, _plan(agent), brief=profile.wordy and bool(functions))
    calls_in_json = must_call and profile.constraint == "json_schema"
    options: dict[str, Any] = {
        "dialect": PlainText(tags, tuple(functions), task, _reminded(turn, reminders), calls_in_json),
        # CodeAgent's other stop sequences, such as "Observation:", could stand in an answer.
        "stop": [] if closing in opening else [closing],
    }
    if profile.constraint == "grammar":
        options["grammar"] = grammar
    elif calls_in_json:
        options["response_format"] = tool_call_format([team[name] for name in functions])
    return options


def _code_allowed(steps: Sequence[ActionStep], last: bool) -> gbnf.Code:
    """The last step must answer, which spares the out-of-steps call. So must one that follows a repeat."""
    actions = [step.code_action for step in steps]
    if len(set(actions)) < len(actions):
        return "none"
    if last:
        return "none" if steps else "answer"
    return "any"


def _reminded(turn: str, reminders: Sequence[str]) -> str:
    return render("compact.reminded", turn=turn, reminders=reminders) if reminders else turn


def _citable_links(task: str, steps: Sequence[ActionStep]) -> list[str]:
    """Once tools have supplied links, the answer is held to them: a small model invents others that look alike."""
    found = [link for step in steps for link in links_in(_printed(step))]
    return [*found, *links_in(task)] if found else []


def _later_turn(task: str, steps: Sequence[ActionStep], plan: str, *, brief: bool) -> str:
    if not steps:
        return f"{task}\n{plan}" if plan else task
    failed = bool(steps[-1].error)
    return render("compact.later_turn", task=task, outcomes=_outcomes(steps), plan=plan, failed=failed, brief=brief)


def _outcomes(steps: Sequence[ActionStep]) -> dict[str, tuple[str, str]]:
    return {cut(step.code_action or "nothing", MAX_CODE_CHARS): (_printed(step), _error(step)) for step in steps}


def _plan(agent: CodeAgent) -> str:
    latest = next((step for step in reversed(agent.memory.steps) if isinstance(step, PlanningStep | TaskStep)), None)
    return latest.plan if isinstance(latest, PlanningStep) else ""


def _outcome(step: ActionStep) -> str:
    parts = []
    if printed := _printed(step):
        parts.append(render("compact.printed", text=printed))
    if error := _error(step):
        parts.append(render("compact.failed", text=error))
    return "\n".join(parts) or render("compact.printed_nothing")


def _printed(step: ActionStep) -> str:
    return cut(printed_by(step), MAX_PRINTED_CHARS)


def _error(step: ActionStep) -> str:
    return cut(str(step.error or ""), MAX_ERROR_CHARS)


def _from_user(text: str, images: Sequence[Any] | None) -> ChatMessage:
    pictures = [{"type": "image", "image": image} for image in images or ()]
    return ChatMessage(role=MessageRole.USER, content=[{"type": "text", "text": text}, *pictures])
