import asyncio
import re
import threading

import httpx

from examples import web_service
from reflexion_agent.testing import ScriptedModel, answer
from tests.store.helpers import BadKey


def post(model, *questions):
    async def all_at_once():
        transport = httpx.ASGITransport(web_service.make_app(model))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:
            return await asyncio.gather(*(client.post("/answer", json=each) for each in questions))

    return asyncio.run(all_at_once())


def test_requests_run_at_once_and_keep_their_reflections_apart():
    everyone = threading.Barrier(5, timeout=120)

    def reply(prompt):
        (guest,) = set(re.findall(r"guest\d", prompt))
        if prompt.startswith("You review"):
            return f"Only name {guest}."
        if f"Only name {guest}." in prompt:
            return answer(guest)
        everyone.wait()
        return answer(f"Hello there, dear {guest}")

    responses = post(ScriptedModel(reply), *({"task": f"Greet guest{n}.", "max_words": 2} for n in range(5)))
    assert [each.json() for each in responses] == [
        {"success": True, "answer": f"guest{n}", "trials": 2, "error": None} for n in range(5)
    ]


def test_a_failure_is_never_served_as_a_success():
    (failed,) = post(ScriptedModel(answer("one two three")), {"task": "Count.", "max_words": 2})
    assert failed.json()["success"] is False and "At most 2 words" in failed.json()["error"]
    responses = post(ScriptedModel(BadKey("no")), {"task": "Count."}, {"task": " "})
    assert [each.status_code for each in responses] == [502, 422]
