"""The agent factory that `batch` sends to its workers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reflexion_agent import ReflexionAgent, choose_model
from reflexion_agent.cli import options
from reflexion_agent.cli.own_agent import Overrides, call_factory, find_factory
from reflexion_agent.cli.setup import name_to_choose_again
from reflexion_agent.experiments.factory import shared_model
from reflexion_agent.experiments.recognition import describe_factory
from reflexion_agent.faces import Agent
from reflexion_agent.support.redaction import redact


@dataclass(frozen=True)
class FlaggedAgents:
    """The agent factory of `batch`. It carries names and no key: each worker reads its own."""

    flags: Overrides
    lessons_file: Path

    def __call__(self) -> Agent:
        flags = self.flags
        model = shared_model(flags.model, flags.api_base, flags.seed) if flags.model else None
        # The address is for --model alone: the stronger model's key must not be sent to that server.
        stronger = shared_model(flags.escalate_to, None, flags.seed) if flags.escalate_to else None
        agent: Agent
        if model and not flags.agent:
            agent = ReflexionAgent([], model, max_steps=options.MAX_STEPS)
        else:
            agent = call_factory(flags.agent, None)
        flags.apply_to(agent, model, stronger)
        if flags.escalate_after and not agent.escalate_to:
            raise ValueError("--escalate-after needs --escalate-to.")
        if flags.criteria:  # They are templates. Each row brings its own, filled in.
            agent.success_criteria = None
        if flags.lessons and agent.lessons is None:
            agent.lessons = self.lessons_file
        return agent

    def describe(self) -> dict[str, Any]:
        flags = self.flags
        names = {"--model": flags.model, "--api-base": redact(flags.api_base or ""), "--seed": flags.seed}
        return names | (describe_factory(find_factory(flags.agent)) if flags.agent else {})


def announced_name(asked: str | None, api_base: str | None) -> str:
    """Chooses a model, and gives a name that stands for the same one in a worker."""
    return name_to_choose_again(asked, choose_model(asked, api_base=api_base))
