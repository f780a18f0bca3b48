"""The long job with smolagents' own `final_answer_checks`."""

import job
from smolagents import ChatMessage, CodeAgent, Model, tool

script = job.Script()


class Actor(Model):
    def generate(self, messages, *args, **kwargs):
        prompt = "\n\n".join("".join(part["text"] for part in message.content) for message in messages)
        return ChatMessage(role="assistant", content=script.act_in_code(prompt))


def meets_criteria(answer, memory, agent):
    if objection := script.judge(f"{job.JUDGE}\n\n{job.BRIEF}\n\n{script.evidence(of_all_trials=True)}\n\n{answer}"):
        raise ValueError(objection)
    return True


agent = CodeAgent(
    [tool(job.look_up)],
    Actor(),
    final_answer_checks=[meets_criteria],
    max_steps=job.TRIALS * job.STEPS,
    verbosity_level=-1,
)
script.report(agent.run(job.BRIEF))
