"""Put the loop round a LangGraph graph, and count the tokens of all its nodes.

It needs langgraph, langchain and your provider's package: python examples/own_langgraph_graph.py PROVIDER:MODEL
"""

import sys

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

from reflexion_agent import Reflexion, ReflexionResult, current_trial, show_result

TASK = "Write a slogan for a bicycle shop."


def main(model: BaseChatModel) -> ReflexionResult:
    def draft(state: MessagesState) -> MessagesState:
        return {"messages": [model.invoke(state["messages"])]}

    def polish(state: MessagesState) -> MessagesState:
        request = HumanMessage("Polish it, and give the slogan alone.")
        return {"messages": [request, model.invoke([*state["messages"], request])]}

    graph = StateGraph(MessagesState).add_sequence([draft, polish]).add_edge(START, "draft").compile()

    def write(task: str, guidance: str) -> str:
        messages = graph.invoke({"messages": [HumanMessage(f"{task}\n\n{guidance}")]})["messages"]
        for message in messages:
            if isinstance(message, AIMessage) and (usage := message.usage_metadata):
                current_trial().add_usage(usage["input_tokens"], usage["output_tokens"])
        return str(messages[-1].text)

    # "feedback" passes on what the check found, so the loop needs no model of its own.
    result = Reflexion(write, success_criteria="At most 6 words.", strategy="feedback", max_trials=3).run(TASK)
    show_result(result)
    return result


if __name__ == "__main__":
    from langchain.chat_models import init_chat_model

    main(init_chat_model(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__)))
