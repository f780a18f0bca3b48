"""Put the loop round a plain function. It can call any client, and reports its own tokens."""

from smolagents import ChatMessage, MessageRole, Model

from reflexion_agent import Reflexion, ReflexionResult, choose_model, current_trial, show_result

TASK = "Write a slogan for a bicycle shop. Give the slogan alone."


def main(model: Model) -> ReflexionResult:
    def write(task: str, guidance: str) -> str:
        prompt = [{"type": "text", "text": f"{task}\n\n{guidance}"}]
        reply = model.generate([ChatMessage(MessageRole.USER, prompt)])
        if usage := reply.token_usage:
            current_trial().add_usage(usage.input_tokens, usage.output_tokens)
        return str(reply.content)

    result = Reflexion(write, model, success_criteria="At most 6 words.", max_trials=3).run(TASK)
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
