"""Scripted judges, shared by the tests of criteria, critics and judge-check."""

import json

from smolagents import ChatMessage

from reflexion_agent import LocalModel
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.prompts import load
from reflexion_agent.testing import ScriptedModel

DECOYS = load("judge")["decoys"]
PASS_FROM, FAIL_BELOW = LocalModel.profile.judge_marks.pass_from, LocalModel.profile.judge_marks.fail_below


def judged_by(model, task="Advertise a bicycle."):
    return Context(task, judge=lambda own: own or model)


def verdicts(*outcomes, reason="seen"):
    entries = [{"criterion": n, "reason": reason, "passed": passed} for n, passed in enumerate(outcomes, 1)]
    return json.dumps({"verdicts": entries})


def shows_a_decoy(prompt):
    return any(decoy in prompt for decoy in DECOYS)


def odds(log_odds):
    """A reply that says Yes, as the embedded model nearly always does, with these log-odds behind it."""
    candidates = [{"token": "Yes", "logprob": -10.0 + log_odds}, {"token": "No", "logprob": -10.0}]
    choice = {"finish_reason": "length", "logprobs": {"content": [{"top_logprobs": candidates}]}}
    return ChatMessage(role="assistant", content="Yes", raw={"choices": [choice]})


class ScriptedEmbedded(ScriptedModel):
    embedded = True
    profile = LocalModel.profile
