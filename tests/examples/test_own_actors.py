import json

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from examples import own_function, own_langgraph_graph, own_pydantic_ai_agent, own_tool_calling_agent
from reflexion_agent.testing import ScriptedModel

LONG, SHORT = "We sell the very best bicycles in town", "Ride on"


def spent(result):
    usage = result.metrics["usage"]["actor"]
    return usage["calls"], usage["input_tokens"], usage["output_tokens"]


def test_a_plain_function():
    model = ScriptedModel(LONG, "Say less.", SHORT)
    result = own_function.main(model)
    first, _, second = model.prompts
    assert (result.success, result.output) == (True, SHORT) and "Say less." in second
    assert spent(result) == (2, len(first) // 4 + len(second) // 4, len(LONG) // 4 + len(SHORT) // 4)


def test_a_tool_calling_agent():
    def calls(name, **arguments):
        return json.dumps({"name": name, "arguments": arguments})

    wordy, brief = calls("final_answer", answer="There are 12 bells in stock"), calls("final_answer", answer="12")
    model = ScriptedModel(calls("stock", item="bells"), wordy, "Say less.", brief)
    result = own_tool_calling_agent.main(model)
    assert (result.success, result.output) == (True, "12") and "Say less." in model.prompts[3]
    assert [(call["name"], call["result"]) for call in result.history[0]["tool_calls"]] == [("stock", 12)]
    assert spent(result)[:2] == (3, sum(len(model.prompts[n]) // 4 for n in (0, 1, 3)))


def test_a_pydantic_ai_agent_with_a_typed_output():
    def reply(messages, info):
        ann = 60 if "Ann pays 45 and Bob 45" in (info.instructions or "") else 45
        call = ToolCallPart(info.output_tools[0].name, {"ann": ann, "bob": 90 - ann})
        return ModelResponse([call], usage=RequestUsage(input_tokens=30, output_tokens=7))

    result = own_pydantic_ai_agent.main(FunctionModel(reply))
    assert (result.success, result.output) == (True, own_pydantic_ai_agent.Split(ann=60, bob=30))
    assert spent(result) == (2, 60, 14)


def test_a_langgraph_graph():
    prompts = []

    class Listener(BaseCallbackHandler):
        def on_chat_model_start(self, serialized, messages, **_):
            prompts.append(messages[0][0].text)

    usage = {"input_tokens": 30, "output_tokens": 7, "total_tokens": 37}
    replies = (AIMessage(text, usage_metadata=usage) for text in (LONG, LONG, LONG, SHORT))
    result = own_langgraph_graph.main(GenericFakeChatModel(messages=replies, callbacks=[Listener()]))
    assert (result.success, result.output, spent(result)) == (True, SHORT, (4, 120, 28))
    assert "found 8" not in prompts[0] and "found 8" in prompts[2]
