"""A ReflexionAgent's settings as plain data, for `to_dict` and `from_dict`."""

from copy import copy
from dataclasses import asdict
from typing import Any

from smolagents import Tool
from smolagents.agents import AGENT_REGISTRY
from smolagents.models import MODEL_REGISTRY

from reflexion_agent.arguments import as_budget, as_lessons, as_store
from reflexion_agent.saving.strategies import export_strategy, import_strategy
from reflexion_agent.saving.wrappers import MODELS
from reflexion_agent.support.redaction import redact_data

_PLAIN = (
    "max_trials",
    "max_reflections",
    "reflection_prompt_template",
    "success_criteria",
    "track_metrics",
    "patience",
    "escalate_after",
    "reflect_on_success",
    "decoy_test",
    "fail_fast",
    "instructions",
    "provide_run_summary",
    "return_full_result",
    "stream_outputs",
)
_FROM_CODE_AGENT = (
    "prompt_templates",
    "max_steps",
    "verbosity_level",
    "planning_interval",
    "name",
    "description",
    "executor_type",
    "executor_kwargs",
    "max_print_outputs_length",
)


def export_settings(agent: Any, *, has_own_executor: bool, structured_outputs: bool) -> dict[str, Any]:
    saved: dict[str, Any] = redact_data({name: getattr(agent, name) for name in (*_PLAIN, "reflections")})
    saved["prompt_style"] = agent.chosen_prompt_style
    if not agent.chosen_prompt_style and _templates_follow_the_style(agent):
        saved["prompt_templates"] = None  # They follow the model, which may be another after loading.
    saved["strategy"] = export_strategy(agent.strategy)
    saved["budget"] = None if agent.budget is None else asdict(as_budget(agent.budget))
    saved["code_block_tags"] = list(agent.code_block_tags)
    saved["use_structured_outputs_internally"] = structured_outputs
    for name in MODELS[1:]:
        if model := getattr(agent, name):
            saved[name] = {"class": type(model).__name__, "data": model.to_dict()}
    for name, kept_in in (("store", as_store(agent.store)), ("lessons", as_lessons(agent.lessons))):
        if path := getattr(kept_in, "path", None):
            saved[name] = str(path)
    saved["workspace"] = agent.workspace and str(agent.workspace)
    # Code cannot be saved. Losing a check or a sandbox silently would be worse than refusing to load.
    saved["needs"] = [name for name in ("evaluators", "final_answer_checks") if getattr(agent, name)]
    if saved["strategy"] is None:
        saved["needs"].append("strategy")
    if has_own_executor:
        saved["needs"].append("executor")
    return saved


def import_arguments(saved: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """The constructor's arguments. Unlike CodeAgent's, the overrides are not passed on to managed agents."""
    if missing := [name for name in saved.get("needs", ()) if name not in overrides]:
        raise ValueError(f"This agent had {missing[0]}, which cannot be saved. Pass {missing[0]}= again to load it.")
    kept = {name: value for name, value in saved.items() if value is not None and name not in overrides}
    as_saved = (
        *_PLAIN,
        *_FROM_CODE_AGENT,
        "prompt_style",
        "budget",
        "store",
        "lessons",
        "workspace",
        "use_structured_outputs_internally",
    )
    arguments = {name: kept[name] for name in as_saved if name in kept}
    arguments |= {
        name: _registered(MODEL_REGISTRY, kept[name]).from_dict(kept[name]["data"]) for name in MODELS if name in kept
    }
    arguments["tools"] = [Tool.from_code(tool["code"]) for tool in kept.get("tools", ())]
    arguments["managed_agents"] = [
        _registered(AGENT_REGISTRY, each).from_dict(each) for each in kept.get("managed_agents", ())
    ]
    arguments["additional_authorized_imports"] = kept.get("authorized_imports")
    if "code_block_tags" in kept:
        arguments["code_block_tags"] = tuple(kept["code_block_tags"])
    if "strategy" in kept:
        arguments["strategy"] = import_strategy(kept["strategy"])
    return arguments | overrides


def _templates_follow_the_style(agent: Any) -> bool:
    """As the stock ones do, and the user's own do not."""
    twin = copy(agent)
    twin.prompt_style = "standard" if agent.prompt_style == "compact" else "compact"
    return bool(twin.prompt_templates != agent.prompt_templates)


def _registered(registry: dict[str, Any], saved: dict[str, Any]) -> Any:
    if saved["class"] not in registry:
        raise ValueError(f"A saved {saved['class']} cannot be rebuilt. Pass your own in its place, such as model=.")
    return registry[saved["class"]]
