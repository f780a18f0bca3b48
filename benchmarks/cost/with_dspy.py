"""The long job with `dspy.Refine` over `dspy.ReAct`, in the format of its `ChatAdapter`."""

import json
import logging

import dspy
import job
from dspy.lm15 import Message, Response, Usage

script = job.Script()
logging.getLogger("dspy").setLevel(logging.ERROR)  # Refine warns about the types of its own fields.


def fields_for(prompt):
    """Each of dspy's calls is known by the output field that its closing line asks for."""
    wanted = prompt.rpartition("Respond with")[2]
    if "advice" in wanted:
        advice = script.reflect(prompt)
        return {"discussion": "See the advice.", "advice": json.dumps({"react": advice})}
    if "passed" in wanted:
        objection = script.judge(prompt)
        return {"passed": not objection, "objection": objection or "None."}
    topic = script.act(prompt)
    name, arguments = ("look_up", {"topic": topic}) if topic else ("submit", {"answer": job.answer(script.trial)})
    return {"next_thought": "Next.", "tool_calls": json.dumps({"tool_calls": [{"name": name, "args": arguments}]})}


class ScriptedEngine:
    def complete(self, request):
        turns = [part.text for message in request.messages for part in message.parts]
        fields = fields_for("\n\n".join([request.system, *turns]))
        text = "".join(f"[[ ## {name} ## ]]\n{value}\n\n" for name, value in fields.items()) + "[[ ## completed ## ]]"
        return Response(id=None, model="scripted", message=Message.assistant(text), finish_reason="stop", usage=Usage())


def reward(arguments, prediction):
    judge = dspy.Predict(dspy.Signature("task, evidence, text -> passed: bool, objection", job.JUDGE))
    evidence = script.evidence(of_all_trials=False)
    return float(judge(task=arguments["task"], evidence=evidence, text=prediction.answer).passed)


dspy.configure(lm=dspy.LM("scripted", engine=ScriptedEngine(), cache=False), adapter=dspy.ChatAdapter())
react = dspy.ReAct("task -> answer", tools=[job.look_up])
script.report(dspy.Refine(react, N=job.TRIALS, reward_fn=reward, threshold=1.0)(task=job.BRIEF).answer)
