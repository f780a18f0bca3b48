"""The agents that `bench` runs: one, or one for each `--agent` or each `--model`."""

from collections.abc import Sequence
from dataclasses import dataclass

from reflexion_agent.cli.own_agent import OwnAgents
from reflexion_agent.experiments.factory import AgentFactory, PlainAgents
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.faces import Agent, smolagent_in
from reflexion_agent.reflexion import Reflexion


@dataclass(frozen=True)
class JudgedBy:
    """Agents with another's model as their judge, unless they have chosen one."""

    agents: AgentFactory
    judge: PlainAgents

    def __call__(self, task: Task) -> Agent:
        agent = self.agents(task)
        has_loops_model = isinstance(agent, Reflexion) and smolagent_in(agent) and agent.model
        if not (agent.judge_model or has_loops_model):
            agent.judge_model = self.judge(task).model
        return agent


def choose_agents(
    names: Sequence[str], models: Sequence[str], addresses: Sequence[str], max_steps: int | None, tasks: Sequence[Task]
) -> AgentFactory | dict[str, AgentFactory]:
    _check(names, models, addresses)
    servers = [each or None for each in addresses] or [None]
    if len(servers) < len(models):
        servers *= len(models)

    def factory(name: str | None, model: str | None, api_base: str | None) -> AgentFactory:
        if name is None:
            return PlainAgents.choose(model, api_base, max_steps)
        return OwnAgents.choose(name, model, api_base, max_steps)

    name, model = next(iter(names), None), next(iter(models), None)
    if len(names) > 1:
        return {each: factory(each, model, servers[0]) for each in names}
    first = factory(name, model, servers[0])
    if len(models) < 2:
        return first
    others = {each: factory(name, each, server) for each, server in zip(models[1:], servers[1:], strict=True)}
    if not all(task.gradable for task in tasks):  # If each model graded itself, the kinder one would win.
        judge = PlainAgents(models[0].strip(), servers[0], None)
        others = {each: JudgedBy(agents, judge) for each, agents in others.items()}
    return {models[0]: first} | others


def _check(names: Sequence[str], models: Sequence[str], addresses: Sequence[str]) -> None:
    if len(names) > 1 and len(models) > 1:
        raise ValueError("Repeat --agent or --model, but not both. To pair each with a model, set it in the factory.")
    for flag, values in (("--agent", names), ("--model", models)):
        if twice := next((each for each in values if values.count(each) > 1), None):
            raise ValueError(f"{flag} {twice} is given twice. Name two different ones to compare them.")
    # One provider's key must not be sent to the server that was meant for another.
    providers = {model.partition("/")[0] if "/" in model else model for model in models}
    if addresses and len(addresses) != max(len(models), 1) and (len(addresses) > 1 or len(providers) > 1):
        raise ValueError("Give one --api-base for each --model, in the same order. Use '' for a model that needs none.")
