"""The long job with pydantic-ai: an output validator that raises `ModelRetry`."""

import json

import job
from pydantic_ai import Agent, ModelResponse, ModelRetry, RetryPromptPart, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

script = job.Script()


def text_of(part):
    if isinstance(part, ToolCallPart):
        return part.tool_name + part.args_as_json_str()
    return part.model_response() if isinstance(part, RetryPromptPart) else part.content


def prompt_of(messages, info):
    tools = [json.dumps([each.name, each.description, each.parameters_json_schema]) for each in info.function_tools]
    return "\n\n".join([*tools, *(text_of(part) for message in messages for part in message.parts)])


def act(messages, info):
    topic = script.act(prompt_of(messages, info))
    return ModelResponse([ToolCallPart("look_up", {"topic": topic}) if topic else TextPart(job.answer(script.trial))])


def rule(messages, info):
    return ModelResponse([TextPart(script.judge(prompt_of(messages, info)) or "PASS")])


judge = Agent(FunctionModel(rule), system_prompt=job.JUDGE)
agent = Agent(FunctionModel(act), tools=[job.look_up], retries=job.TRIALS)


@agent.output_validator
async def meets_criteria(answer: str) -> str:
    evidence = script.evidence(of_all_trials=True)
    if (verdict := (await judge.run(f"{job.BRIEF}\n\n{evidence}\n\n{answer}")).output) != "PASS":
        raise ModelRetry(verdict)
    return answer


script.report(agent.run_sync(job.BRIEF).output)
