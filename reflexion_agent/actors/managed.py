"""Managers and the agents that work for them."""

from smolagents import CodeAgent
from smolagents.agents import populate_template
from smolagents.utils import truncate_content

from reflexion_agent.core.results import ReflexionResult
from reflexion_agent.core.text import as_text
from reflexion_agent.models.chat import text_of
from reflexion_agent.prompts import render


def briefing(agent: CodeAgent, task: str) -> str:
    return populate_template(agent.prompt_templates["managed_agent"]["task"], {"name": agent.name, "task": task})


def report(agent: CodeAgent, result: ReflexionResult) -> str:
    template = agent.prompt_templates["managed_agent"]["report"]
    parts = [populate_template(template, {"name": agent.name, "final_answer": as_text(result.output)})]
    if not result.success:
        parts.append(
            render("actor.unjudged" if result.stop_reason == "unjudged" else "actor.unmet", error=result.error)
        )
    if agent.provide_run_summary:
        messages = agent.write_memory_to_messages(summary_mode=True)
        parts.append(render("actor.summary", messages=[truncate_content(text_of(each)) for each in messages]))
    return "\n\n".join(parts)
